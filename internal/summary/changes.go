package summary

import (
	"cmp"
	"strings"

	"onnxtui/internal/display"
	"onnxtui/model/diff"
)

// Changes counts differences in words, as in "2 added, 1 renamed".
func Changes(changes []diff.Change) string {
	counts := map[diff.Kind]int{}
	for _, c := range changes {
		counts[c.Kind]++
	}
	var parts []string
	for _, kind := range []diff.Kind{diff.Added, diff.Removed, diff.Changed, diff.Renamed} {
		if counts[kind] > 0 {
			parts = append(parts, display.Count(counts[kind])+" "+string(kind))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no differences")
}

// ChangeName returns the name of a part, and its graph unless that is the main one.
func ChangeName(c diff.Change) string {
	if c.Graph == nil || c.Graph == c.Graph.Model().Graph() || c.Part == "graph" || c.Part == "function" {
		return c.Name
	}
	return c.Name + " in " + c.Graph.Path()
}
