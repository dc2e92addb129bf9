package train

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
)

// A Candidate is a floating-point weight of the main graph: an initializer, or the tensor of a Constant node.
type Candidate struct {
	Name string
	Data model.Tensor

	// Excluded says why the weight is not trained by default, or is empty.
	Excluded string

	// Never is set if the weight cannot be trained even when it is selected by its exact name.
	Never bool
}

// Candidates returns the model's floating-point weights, in order.
func Candidates(m *model.Model) []Candidate {
	g := m.Graph()
	setup, _ := Read(m) // unreadable training nodes count as ordinary nodes
	auxiliary, trainedAs := setup.Auxiliary(), map[string]string{}
	for _, p := range setup.Parameters {
		trainedAs[p.Input] = p.Weight
	}
	var list []Candidate
	seen := map[string]bool{}
	for _, t := range g.Initializers() {
		name, trained := trainedAs[t.Name()]
		if !trained {
			name = t.Name()
		}
		v, defined := g.Value(name)
		if !defined || !t.Elem().IsFloat() || auxiliary[name] || seen[name] {
			continue
		}
		seen[name] = true
		excluded := usageOf(v).exclusion(v, t)
		list = append(list, Candidate{name, t, excluded.reason, excluded.isStrict})
	}
	hasInitializers := slices.ContainsFunc(list, func(c Candidate) bool { return c.Excluded == "" })
	return append(list, constantCandidates(m, hasInitializers)...)
}

// Select returns the weights that match the patterns, in model order. A pattern is an exact name, or a glob in which * also matches
// slashes. Globs skip excluded candidates. Without patterns, Select returns all candidates that are not excluded.
func Select(m *model.Model, patterns ...string) ([]string, error) {
	candidates := Candidates(m)
	byName := make(map[string]int, len(candidates))
	for i, c := range candidates {
		byName[c.Name] = i
	}
	chosen := make([]bool, len(candidates))
	for _, pattern := range patterns {
		i, exact := byName[pattern]
		switch {
		case exact && candidates[i].Never:
			return nil, fmt.Errorf("%q cannot be trained: it is %s; leave it out", pattern, candidates[i].Excluded)
		case exact:
			chosen[i] = true
		case !selectMatches(candidates, pattern, chosen):
			return nil, fmt.Errorf("params=%q matches no weight that can be trained%s", pattern, spell.Hint(pattern, maps.Keys(byName)))
		}
	}
	var names []string
	for i, c := range candidates {
		if !chosen[i] && (len(patterns) > 0 || c.Excluded != "") {
			continue
		}
		// The float32 master weight is computed from this weight, so the data must be complete.
		if isHalf(c.Data.Elem()) {
			if err := c.Data.CheckData(); err != nil {
				return nil, fmt.Errorf("weight %q cannot be copied to float32: %w", c.Name, err)
			}
		}
		names = append(names, c.Name)
	}
	if len(names) == 0 {
		return nil, errNothingToTrain(candidates)
	}
	return names, nil
}

func selectMatches(candidates []Candidate, pattern string, chosen []bool) (found bool) {
	hideSlashes := strings.NewReplacer("/", "\x00").Replace
	for i, c := range candidates {
		if matches, _ := path.Match(hideSlashes(pattern), hideSlashes(c.Name)); matches && c.Excluded == "" {
			chosen[i], found = true, true
		}
	}
	return found
}

func errNothingToTrain(candidates []Candidate) error {
	if len(candidates) == 0 {
		return errors.New("the model has nothing to train: its main graph has no floating-point weights; " +
			"if they are inside functions, run `function inline` first")
	}
	var reasons []string
	for _, c := range candidates {
		reasons = append(reasons, c.Excluded)
	}
	slices.Sort(reasons)
	return fmt.Errorf("the model has nothing to train: each of its floating-point weights is %s; "+
		"use the model from before quantization, or name a constant exactly in params=",
		strings.ReplaceAll(display.List(slices.Compact(reasons), 3), ", ", " or "))
}
