package summary

import (
	"strings"

	"onnxtui/internal/display"
	"onnxtui/model/diff"
)

// Changes counts differences in words, as in "3 weights changed, 1 node added; 40 cosmetic".
func Changes(changes []diff.Change) string {
	type sort struct {
		part diff.Part
		kind diff.Kind
	}
	var sorts []sort
	counts, cosmetic := map[sort]int{}, 0
	for _, c := range changes {
		s := sort{c.Part, c.Kind}
		if c.Cosmetic {
			cosmetic++
		} else if counts[s]++; counts[s] == 1 {
			sorts = append(sorts, s)
		}
	}
	var parts []string
	for _, s := range sorts {
		noun := string(s.part)
		if s.part == diff.Header || s.part == diff.Training || s.part == diff.Devices {
			noun += " field"
		}
		parts = append(parts, display.Plural(counts[s], noun)+" "+string(s.kind))
	}
	switch {
	case len(changes) == 0:
		return "no differences"
	case cosmetic == 0:
		return strings.Join(parts, ", ")
	case len(parts) == 0:
		return "only " + display.Plural(cosmetic, "cosmetic change")
	}
	return strings.Join(parts, ", ") + "; " + display.Plural(cosmetic, "cosmetic change")
}

// ChangeName returns the name of a part, and its graph unless that is the main one.
func ChangeName(c diff.Change) string {
	if c.Graph == nil || c.Graph == c.Graph.Model().Graph() || c.Part == diff.Graph || c.Part == diff.Function {
		return c.Name
	}
	return c.Name + " in " + c.Graph.Path()
}
