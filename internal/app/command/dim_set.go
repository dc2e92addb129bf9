package command

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/train"
)

// ParseDim parses a size, a symbolic name, or ? for an unknown dimension.
func ParseDim(text string) (model.Dim, error) {
	text = strings.TrimSpace(text)
	size, err := strconv.ParseInt(text, 10, 64)
	switch _, notNumber := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64); {
	case text == "?":
		return model.Dim{}, nil
	case err == nil && size > 0:
		return model.Fixed(size), nil
	case text == "" || notNumber == nil && !strings.ContainsAny(text, "nN") || mistypedSize.MatchString(text):
		return model.Dim{}, errors.New("a dim is a whole number from 1, a name such as batch, or ? for a dynamic one without a name")
	}
	return model.Named(text), nil
}

var mistypedSize = regexp.MustCompile(`^\d+(\pL|[\d\s]+$)`)

func setDim(in model.Value, l Line) (Result, error) {
	axis, err := strconv.Atoi(strings.TrimSpace(l.Args[1]))
	if err != nil {
		return Result{}, fmt.Errorf("AXIS is a whole number, not %q", l.Args[1])
	}
	if rank := len(in.Type().Shape); axis < 0 && axis >= -rank {
		axis += rank
	}
	d, err := ParseDim(l.Args[2])
	if err != nil {
		return Result{}, err
	}
	edited, report, err := edit.SetDim(in, axis, d)
	if err != nil {
		return Result{}, err
	}
	result, old := portChanged(in, edited), in.Type().Shape[axis]
	othersHaveOldDim := old != d && old != (model.Dim{}) && len(inputsWithDim(edited, axis, old)) > 0
	waiting := report.Waiting
	if othersHaveOldDim {
		report.Waiting = nil // the reminder below lists these nodes instead
	}
	result.Notes = dimNotes(report)
	if same := inputsWithDim(in.Graph().Model(), axis, d); len(same) > 0 && isFixed(d) && isFixed(old) && old != d {
		note := fmt.Sprintf("Assumed that the %s on that axis of %s is the same dim.", d, display.List(same, 6))
		result.Notes = append(result.Notes, note)
	}
	if othersHaveOldDim {
		result.addReminder(func(m *model.Model) string { return remainingInputsNote(m, axis, old, waiting) })
	} else if size, fixed := old.Size(); fixed && size > 0 && len(report.Unproven)+len(waiting) == 0 {
		updated, _ := edited.Graph().Value(in.Name())
		result.Notes = append(result.Notes, fixedSizeWarnings(in.Graph().Model(), updated, axis, size)...)
	}
	return result, nil
}

func isFixed(d model.Dim) bool {
	_, fixed := d.Size()
	return fixed
}

func remainingInputsNote(m *model.Model, axis int, old model.Dim, waiting []model.Node) string {
	remaining := inputsWithDim(m, axis, old)
	if len(remaining) == 0 {
		return ""
	}
	note := fmt.Sprintf("These inputs still have %s on that axis: %s.", old, display.List(remaining, 6))
	if len(waiting) > 0 {
		note += " Until they have the new dim, these nodes may fail: " + nodeList(waiting) + "."
	}
	return note
}

func dimNotes(report edit.DimReport) (notes []string) {
	if len(report.Rewritten) > 0 {
		notes = append(notes, "Rewrote the targets of "+display.Plural(len(report.Rewritten), "Reshape")+".")
	}
	for _, list := range []struct {
		nodes []model.Node
		text  string
	}{
		{report.Adapted, "Made the constant inputs of these nodes follow the dim"},
		{report.Unproven, "Warning: Could not prove where the dim goes, so these nodes are unchanged and may fail or mix samples"},
		{report.Assumed, "Warning: Guessed which of several places holds the dim (of several 1s, the first), so check these nodes"},
		{report.Mixing, "Warning: These nodes work across the dim or use its size, so if it is a batch, they mix its samples"},
		{report.Unchecked, "Warning: Could not prove that these nodes take another size and keep samples apart"},
		{report.Waiting, "Warning: These nodes also read an input that has the old size, so run `dim set` on that input too"},
		{report.Interleaved, "Warning: These nodes merge the dim into another axis as its inner part, so samples are interleaved"},
	} {
		if len(list.nodes) > 0 {
			notes = append(notes, list.text+": "+nodeList(list.nodes)+".")
		}
	}
	return notes
}

// inputsWithDim returns the inputs that have d on an axis. It omits the inputs of a training loop, such as a loss's target.
func inputsWithDim(m *model.Model, axis int, d model.Dim) (names []string) {
	setup, _ := train.Read(m)
	isTrainingName := trainingNames(setup)
	for _, in := range m.Graph().Inputs() {
		if shape := in.Type.Shape; axis < len(shape) && shape[axis] == d && !isTrainingName(in.Name) && !isTrainingInput(setup, in.Name) {
			names = append(names, in.Name)
		}
	}
	return names
}

// fixedSizeWarnings infers shapes with a new size on an input's axis, and describes the nodes that still need the old size.
func fixedSizeWarnings(before *model.Model, in model.Value, axis int, old int64) (notes []string) {
	if _, trains := before.Opsets().Version(model.TrainingDomain); trains {
		return nil // the gradient nodes are not updated yet
	}
	tried, d := in.Graph().Model(), in.Type().Shape[axis]
	size, fixed := d.Size()
	if !fixed {
		size = 7 * old // a size that other axes are unlikely to have
		for _, name := range inputsWithDim(tried, axis, d) {
			v, _ := tried.Graph().Value(name)
			if sized, _, err := edit.SetDim(v, axis, model.Fixed(size)); err == nil {
				tried = sized
			}
		}
	}
	types := infer.Run(tried)
	if truncating := truncatingNodes(types, old, size); len(truncating) > 0 {
		const format = "Warning: These nodes output size %d on that axis even for an input of size %d, and may drop data: %s."
		notes = append(notes, fmt.Sprintf(format, old, size, nodeList(truncating)))
	}
	problems, _ := checker.Options{Types: types}.Check(context.Background(), tried) // only a context or an option can fail it
	problems = slices.DeleteFunc(problems, func(p checker.Problem) bool {
		return !slices.Contains([]string{"shape-mismatch", "stale-shape", "operand"}, p.Rule)
	})
	if len(problems) > 0 {
		known := map[string]bool{}
		for _, p := range checker.Check(before) {
			known[p.Message] = true
		}
		problems = slices.DeleteFunc(problems, func(p checker.Problem) bool { return known[p.Message] })
	}
	for _, p := range problems[:min(len(problems), 3)] {
		notes = append(notes, fmt.Sprintf("Warning: At a size of %d, %s.", size, p.Message))
	}
	return notes
}

// truncatingNodes returns the Resize and Slice nodes that turn the new size of an axis back into the old size.
func truncatingNodes(types *infer.Result, old, size int64) (nodes []model.Node) {
	for g := range types.Model().Graphs() {
		for n := range g.Nodes() {
			if n.OpType() != "Resize" && n.OpType() != "Slice" || n.NumInputs() == 0 || n.NumOutputs() == 0 || size == old {
				continue
			}
			in, hasInput := n.Input(0)
			out, hasOutput := n.Output(0)
			if !hasInput || !hasOutput || !types.Elem(in).IsFloat() {
				continue
			}
			from, to := types.Type(in).Shape, types.Type(out).Shape
			if axis := slices.Index(from, model.Fixed(size)); axis >= 0 && axis < len(to) && to[axis] == model.Fixed(old) {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}
