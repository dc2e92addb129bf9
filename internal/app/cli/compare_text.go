package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model"
)

// How many rows the text report shows without --all.
const (
	shownOutputs      = 8
	shownErrorSources = 5
	shownQuantized    = 5
)

func (c compareResult) print(cmd *cobra.Command) error {
	out := newPrinter(cmd)
	out.line("%s", c.headline())
	out.table("  ", [][]string{
		{"A", c.describeSide(c.paths[0], c.a)}, {"B", c.describeSide(c.paths[len(c.paths)-1], c.b)},
		{"inputs", c.describeInputs()}, {"tolerance", c.Tolerance.String()},
	})
	c.printOutputs(out)
	c.printPlot(out, drawsASCII(cmd))
	if c.Cause != nil {
		out.section("Cause", out.paragraph(c.Cause.Message+"."))
	}
	if c.all {
		out.titledTable([]string{"Values", "IN A", "ERROR", "ADDED", "MAX ABS"}, mapSlice(c.Values, func(p compare.Pair) []string {
			return []string{
				module.Label(p.B), nameInA(p), compare.Percent(p.Error),
				compare.Percent(p.Added), cmp.Or(p.Mismatch, display.Approx(p.MaxAbs)),
			}
		}))
	}
	c.printErrorSources(out)
	c.printQuantized(out)
	out.notes(c.Notes)
	return out.Flush()
}

func (c compareResult) headline() string {
	outputs := c.AllOutputs()
	disagreeing := len(slices.DeleteFunc(slices.Clone(c.Outputs), func(p compare.Pair) bool { return p.Agree }))
	switch {
	case c.FailureA != nil && c.FailureB != nil:
		return "A and B both fail."
	case c.FailureA != nil:
		return "A fails."
	case c.FailureB != nil:
		return "B fails."
	case len(outputs) == 0:
		return "A and B have no outputs to compare."
	case disagreeing > 0 && len(outputs) > 1:
		return fmt.Sprintf("A and B disagree in %d of %s.", disagreeing, display.Plural(len(outputs), "output"))
	case disagreeing > 0:
		return "A and B disagree."
	case !c.Agree:
		return fmt.Sprintf("A and B disagree: only one of them has %s.", display.Plural(len(outputs)-len(c.Outputs), "output"))
	case !slices.ContainsFunc(outputs, func(p compare.Pair) bool { return p.Error > 0 }):
		return "A and B agree exactly" + c.warningSuffix()
	}
	return "A and B agree" + c.warningSuffix()
}

func (c compareResult) describeSide(path string, s compare.Side) string {
	if c.engines.engine == (runner.Builtin{}).Name() {
		return path
	}
	return path + " on " + s.Engine.Name()
}

func (c compareResult) describeInputs() string {
	describe := func(in feed.Input) string { return fmt.Sprintf("%s %s (%s)", in.Name, in.Value.Type(), in.Source) }
	return cmp.Or(display.List(mapSlice(c.inputSet.Inputs, describe), 2), "none")
}

func nameInA(p compare.Pair) string {
	if p.A == (model.Value{}) || p.B == (model.Value{}) || p.A.Name() == p.B.Name() {
		return ""
	}
	return p.A.Name()
}

// titledTable prints rows under a header whose first cell is the title.
func (out printer) titledTable(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	for _, row := range rows {
		row[0] = "  " + row[0]
	}
	out.line("")
	out.wideTable(append([][]string{header}, rows...), 0)
}

// printOutputs lists the outputs. If there are many, it lists those with the largest error.
func (c compareResult) printOutputs(out printer) {
	outputs, hidden := c.AllOutputs(), 0
	if len(outputs) > shownOutputs && !c.all {
		slices.SortStableFunc(outputs, func(x, y compare.Pair) int {
			return cmp.Or(cmp.Compare(verdictOf(y), verdictOf(x)), cmp.Compare(y.Error, x.Error))
		})
		outputs, hidden = outputs[:shownOutputs-1], len(outputs)-shownOutputs+1
	}
	header := []string{"Outputs", ""}
	out.titledTable(append(header, "ERROR", "MAX ABS", "COSINE", "SNR"), mapSlice(outputs, func(p compare.Pair) []string {
		name := cmp.Or(p.B, p.A).Name()
		if other := nameInA(p); other != "" {
			name += " (A: " + other + ")"
		}
		if p.Mismatch != "" {
			return []string{name, verdictOf(p) + ": " + p.Mismatch}
		}
		cosine := fmt.Sprintf("%.6f", p.Cosine)
		return []string{name, verdictOf(p), compare.Percent(p.Error), display.Approx(p.MaxAbs), cosine, compare.Decibels(p.SNR)}
	}))
	if hidden > 0 {
		out.line("  and %d more, which --all lists", hidden)
	}
}

func verdictOf(p compare.Pair) string {
	if p.Agree {
		return "agrees"
	}
	return "differs"
}

// printErrorSources lists the nodes that add the most error. It omits rounding errors, and errors far below the largest.
func (c compareResult) printErrorSources(out printer) {
	const negligible = 1e-3
	worst := c.Worst(shownErrorSources)
	if len(worst) == 0 || c.Agree && worst[0].Added < compare.RoundingError {
		return
	}
	least := negligible * min(worst[0].Added, 1)
	worst = slices.DeleteFunc(worst, func(p compare.Pair) bool { return p.Added < least })
	out.section("Nodes that add the most error", mapSlice(worst, func(p compare.Pair) []string {
		return []string{compare.Percent(p.Added), p.Node().OpType(), runner.Reference(p.Node())}
	}))
}
