package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// How many rows the text report shows.
const (
	shownClasses  = 5
	shownTimings  = 10
	shownElements = 8  // of a small output
	shownPorts    = 12 // a decoder has dozens of caches
)

func printRun(cmd *cobra.Command, path string, run runResult) error {
	out := newPrinter(cmd)
	out.line("%s: %s", path, run.headline())
	out.section("Inputs", run.truncateRows(mapSlice(run.inputSet.Inputs, func(in feed.Input) []string {
		return []string{in.Name, in.Value.Type().String(), in.Source}
	}), nil))
	out.valueTable("Values", run.Values, nil)
	out.valueTable("Outputs", run.Outputs, run.truncateRows)
	run.printPredictions(out)
	printProfile(out, run.Timings)
	notes := run.notes
	if run.NonFinite != nil {
		out.section("Cause", out.paragraph(run.NonFinite.Message+"."))
	}
	if run.MayBlameInputs(run.inputSet) {
		notes = append(notes, "The generated inputs may be the reason. Give real ones with --inputs or --input.")
	} else if note := run.inputSet.SuspectDimsNote(); note != "" && run.Failure != nil {
		notes = append(notes, note)
	}
	out.notes(notes)
	if run.Failure != nil {
		out.line("")
	}
	return out.Flush()
}

func (r runResult) headline() string {
	switch {
	case r.Failure == nil:
	case errors.Is(r.Failure, runner.ErrRefused):
		return "was not run"
	case r.Failure.Node == model.Node{}:
		return "stopped after " + display.Duration(r.Duration)
	default:
		return fmt.Sprintf("stopped after %s, at %s", display.Duration(r.Duration), runner.Label(r.Failure.Node, nil))
	}
	text := "ran in " + display.Duration(r.Duration)
	if r.Repeat > 0 {
		text += fmt.Sprintf(" (the median of %s)", display.Plural(r.Repeat, "run"))
	}
	return strings.Join(append([]string{text}, r.NonFiniteOutputs()...), " · ")
}

// truncateRows omits the later rows of a long table, except for the important ones.
func (r runResult) truncateRows(rows [][]string, isImportant func(row int) bool) (kept [][]string) {
	if r.All || len(rows) <= shownPorts {
		return rows
	}
	for i, row := range rows {
		if i < shownPorts/2 || len(kept) < shownPorts && isImportant != nil && isImportant(i) {
			kept = append(kept, row)
		}
	}
	return append(kept, []string{fmt.Sprintf("%d more", len(rows)-len(kept)), "see --all"})
}

// valueTable prints statistics. shorten, if not nil, omits rows as truncateRows does. The NAN and INF columns appear only if a value is not
// finite.
func (out printer) valueTable(title string, values []runner.Value, shorten func([][]string, func(int) bool) [][]string) {
	if len(values) == 0 {
		return
	}
	header := []string{title, "", "MIN", "MAX", "MEAN", "STD", "ZEROS"}
	isFinite := !slices.ContainsFunc(values, func(v runner.Value) bool { return !v.IsFinite() })
	if !isFinite {
		header = append(header, "NAN", "INF")
	}
	rows := mapSlice(values, func(v runner.Value) []string {
		row := []string{"  " + v.Name, v.Type.String(), "", "", "", "", ""}
		if v.Count > 0 {
			row = append(row[:2], cmp.Or(v.ExactMin, display.Approx(v.Min)), cmp.Or(v.ExactMax, display.Approx(v.Max)))
			zeros := display.Percent(float64(v.Zeros), float64(v.Count+v.NaN+v.Inf))
			row = append(row, display.Approx(v.Mean), display.Approx(v.Std()), zeros)
		}
		if !isFinite {
			row = append(row, display.Count(v.NaN), display.Count(v.Inf))
		}
		return row
	})
	if shorten != nil {
		rows = shorten(rows, func(i int) bool { return !values[i].IsFinite() })
		rows[len(rows)-1][0] = "  " + strings.TrimPrefix(rows[len(rows)-1][0], "  ")
	}
	out.line("")
	out.wideTable(append([][]string{header}, rows...), 0)
}

// printPredictions shows a classifier's top classes, and the elements of small outputs.
func (r runResult) printPredictions(out printer) {
	var small [][]string
	for _, v := range r.Outputs[:min(len(r.Outputs), shownPorts)] {
		classes := runner.TopClasses(r.model, v, shownClasses)
		title := "Top classes in " + v.Name
		a, isArray := v.Data.(*array.Array)
		if isArray && classes == nil && a.Len() > 0 && (a.Len() <= shownElements || a.Elem == model.String) {
			texts := runner.Texts(a.Range(0, min(a.Len(), shownElements)))
			if a.Elem == model.String {
				texts = mapSlice(texts, func(text string) string { return strconv.Quote(display.Truncate(text, 40)) })
			}
			if a.Len() > shownElements {
				texts = append(texts, "…")
			}
			small = append(small, []string{v.Name, strings.Join(texts, ", ")})
		} else if s, _ := v.Data.(array.Sequence); len(s.Items) > 1 || isArray && a.Rank() > 0 && a.Shape[0] > 1 {
			title += ", first of the batch"
		}
		out.section(title, mapSlice(classes, func(c runner.Class) []string {
			return []string{fmt.Sprint("#", c.Index), display.Approx(c.Score), display.Truncate(c.Label, 60)}
		}))
	}
	out.section("Elements", small)
}

func printProfile(out printer, profile []runner.Timing) {
	var total time.Duration
	for _, t := range profile {
		total += t.Duration
	}
	timed := func(d time.Duration, rest ...string) []string {
		return append([]string{display.Duration(d), display.Percent(float64(d), float64(total))}, rest...)
	}
	operators := runner.SumBy(profile, model.Node.OpType)
	out.section("Slowest operators", mapSlice(operators[:min(len(operators), shownTimings)], func(t runner.Total) []string {
		return timed(t.Duration, t.Name, display.Plural(t.Nodes, "node"))
	}))
	modules := runner.SumByModule(profile)
	out.section("Slowest modules", mapSlice(modules[:min(len(modules), shownTimings)], func(t runner.Total) []string {
		return timed(t.Duration, t.Name, display.Plural(t.Nodes, "node"))
	}))
	nodes := slices.SortedStableFunc(slices.Values(profile), func(a, b runner.Timing) int { return cmp.Compare(b.Duration, a.Duration) })
	out.section("Slowest nodes", mapSlice(nodes[:min(len(nodes), shownTimings)], func(t runner.Timing) []string {
		row := timed(t.Duration, t.Node.OpType(), runner.Reference(t.Node))
		if t.Calls > 1 {
			row = append(row, display.Plural(t.Calls, "call"))
		}
		return row
	}))
}
