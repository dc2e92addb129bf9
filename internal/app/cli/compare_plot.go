package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/base/display"
)

const plotWidth, plotHeight = 64, 3

// printPlot draws the largest error in each range of B's nodes on a log scale, and marks the cause.
func (c compareResult) printPlot(out printer, ascii bool) {
	paired := fmt.Sprintf("%s of B's %s paired", display.Count(len(c.Values)), display.Plural(c.Computed, "value"))
	out.line("")
	if !slices.ContainsFunc(c.Values, func(p compare.Pair) bool { return p.Error > 0 }) {
		out.line("%s, and none differs.", paired)
		return
	}
	columns, marked := c.plotColumns()
	bottom, top := exponentRange(columns)
	glyphs := []rune(" ▁▂▃▄▅▆▇█")
	if ascii {
		glyphs = []rune(" __..--##")
	}
	out.line("Error along the model (log scale; %s)", paired)
	labels := [plotHeight]string{0: compare.Percent(math.Pow(10, top)), plotHeight - 1: compare.Percent(math.Pow(10, bottom))}
	for y, label := range labels {
		var row strings.Builder
		for _, e := range columns {
			eighths := 0
			if e > 0 {
				eighths = max(int(math.Round(min((math.Log10(e)-bottom)/(top-bottom), 1)*8*plotHeight)), 1)
			}
			row.WriteRune(glyphs[min(max(eighths-8*(plotHeight-1-y), 0), 8)])
		}
		out.line("  %7s  %s", label, row.String())
	}
	if marked >= 0 {
		out.line("  %7s  %s^ cause", "", strings.Repeat(" ", marked))
	}
}

// plotColumns returns the error of each column, and the column of the cause or -1. A model with few values gets wide columns.
func (c compareResult) plotColumns() (columns []float64, marked int) {
	n := len(c.Values)
	columns, marked = make([]float64, min(plotWidth, 4*n)), -1
	for i, p := range c.Values {
		from := i * len(columns) / n
		for x := from; x < max((i+1)*len(columns)/n, from+1); x++ {
			columns[x] = max(columns[x], p.Error)
		}
		if c.Cause != nil && p.B == c.Cause.Pair.B {
			marked = from
		}
	}
	return columns, marked
}

// exponentRange returns the exponents of the plot's log scale. The scale ends at 1000 or below, and spans at most maxDecades.
func exponentRange(errors []float64) (bottom, top float64) {
	const maxDecades = 9
	bottom, top = math.Inf(1), math.Inf(-1)
	for _, e := range errors {
		if e > 0 {
			decade := min(math.Log10(e), 3)
			bottom, top = min(bottom, math.Floor(decade)), max(top, math.Ceil(decade))
		}
	}
	return min(max(bottom, top-maxDecades), top-1), top
}
