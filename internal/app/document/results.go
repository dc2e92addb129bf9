package document

import (
	"cmp"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// mergeResults combines the results of consecutive commands, which produced m, into the result of one step.
func mergeResults(m *model.Model, lines []command.Line, results []command.Result) command.Result {
	const maxSummaries = 4
	total := command.Result{Model: m}
	if len(results) > 0 {
		total.Summary, total.Matches = results[len(results)-1].Summary, results[0].Matches
	}
	var summaries []string
	noted := map[string]bool{}
	for i, result := range results {
		if result.Changed && !isSuperseded(lines[i], lines[i+1:]) {
			summaries = append(summaries, result.Summary)
		}
		for _, note := range result.NotesFor(total.Model) {
			if !noted[note] {
				noted[note], total.Notes = true, append(total.Notes, note)
			}
		}
	}
	if more := len(summaries) - maxSummaries; more > 0 {
		summaries = append(summaries[:maxSummaries], "and "+display.Count(more)+" more")
	}
	total.Summary = cmp.Or(strings.Join(summaries, "; "), total.Summary)
	return total
}

// isSuperseded reports whether a later command's summary replaces l's. The summary of `dim set` gives the input's whole shape.
func isSuperseded(l command.Line, later []command.Line) bool {
	return l.Command.Name == "dim set" &&
		slices.ContainsFunc(later, func(next command.Line) bool { return next.Command.Name == l.Command.Name && next.Args[0] == l.Args[0] })
}
