package summary

import (
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model/diff"
)

// Changes counts differences in words, as in "changes to 3 weights, 1 node; 40 cosmetic changes".
func Changes(changes []diff.Change) string {
	var parts []diff.Part
	counts, cosmetic := map[diff.Part]int{}, 0
	for _, c := range changes {
		if c.Cosmetic {
			cosmetic++
		} else if counts[c.Part]++; counts[c.Part] == 1 {
			parts = append(parts, c.Part)
		}
	}
	var words []string
	for _, part := range parts {
		if slices.Contains([]diff.Part{diff.Header, diff.Training, diff.Devices}, part) {
			words = append(words, "the "+string(part))
		} else {
			words = append(words, display.Plural(counts[part], string(part)))
		}
	}
	switch {
	case len(changes) == 0:
		return "no differences"
	case len(parts) == 0:
		return "only " + display.Plural(cosmetic, "cosmetic change")
	case cosmetic == 0:
		return "changes to " + strings.Join(words, ", ")
	}
	return "changes to " + strings.Join(words, ", ") + "; " + display.Plural(cosmetic, "cosmetic change")
}

// ChangeName returns the name of what changed, with its module, and with its graph unless that is the main graph.
func ChangeName(c diff.Change) string {
	name := module.Join(c.Name, c.Module)
	if c.Graph == nil || c.Graph == c.Graph.Model().Graph() || c.Part == diff.Graph || c.Part == diff.Function {
		return name
	}
	return name + " in " + c.Graph.Path()
}
