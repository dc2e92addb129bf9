package op

import (
	"fmt"
	"slices"
	"strings"
)

// A Label names an axis in an Einsum equation: a letter, or for the axes of an ellipsis, -1 for the last, -2 before it, and so on.
type Label rune

// An Equation gives the label of every axis of an Einsum's inputs and output.
type Equation struct {
	Inputs [][]Label
	Output []Label
}

// SplitEquation returns the text for each input, and that for the output if the equation has an arrow.
func SplitEquation(text string) (terms []string, output string, explicit bool) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(text, " ", ""), "->")
	return strings.Split(left, ","), right, explicit
}

// ParseEquation reads an equation for inputs of these ranks.
func ParseEquation(text string, ranks []int) (Equation, error) {
	terms, right, explicit := SplitEquation(text)
	if len(terms) != len(ranks) {
		return Equation{}, fmt.Errorf("the equation %q has %d terms for %d inputs", text, len(terms), len(ranks))
	}
	var e Equation
	uses, ellipsisRank := map[Label]int{}, 0
	for i, term := range terms {
		ellipsisAxes := ranks[i] - len(strings.Replace(term, "...", "", 1))
		labels, ok := termLabels(term, ellipsisAxes)
		if !ok || ellipsisAxes < 0 || len(labels) != ranks[i] {
			return Equation{}, fmt.Errorf("the term %q of the equation %q does not fit an input of rank %d", term, text, ranks[i])
		}
		for _, label := range labels {
			uses[label]++
		}
		e.Inputs, ellipsisRank = append(e.Inputs, labels), max(ellipsisRank, ellipsisAxes)
	}
	if !explicit {
		for label, count := range uses {
			if count == 1 || label < 0 {
				e.Output = append(e.Output, label)
			}
		}
		slices.Sort(e.Output)
		return e, nil
	}
	var ok bool
	e.Output, ok = termLabels(right, ellipsisRank)
	for i, label := range e.Output {
		ok = ok && uses[label] > 0 && slices.Index(e.Output, label) == i
	}
	if !ok {
		return Equation{}, fmt.Errorf("the output of the equation %q must name labels of the inputs, each once", text)
	}
	return e, nil
}

func termLabels(term string, ellipsisRank int) (labels []Label, ok bool) {
	before, after, hasEllipsis := strings.Cut(term, "...")
	labels = []Label(before)
	for axis := -ellipsisRank; axis < 0 && hasEllipsis; axis++ {
		labels = append(labels, Label(axis))
	}
	isLetter := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }
	return append(labels, []Label(after)...), strings.TrimFunc(before+after, isLetter) == ""
}
