package text

import (
	"math"
	"slices"

	"onnxtui/themes"
)

const blankBraille = '\u2800'

// Bar returns a bar that fills a fraction of width. Any fraction above 0 gets at least one cell.
func Bar(role themes.Role, fraction float64, width int) Line {
	if !(fraction > 0) {
		return nil
	}
	return Repeat(role, '■', int(math.Ceil(min(fraction, 1)*float64(width))))
}

// VerticalBars draws one bar per cell, and returns the top row first.
func VerticalBars(role themes.Role, amounts []float64, height int) []Line {
	return verticalBars(role, amounts, slices.Max(amounts), height)
}

// Sparkline is like [VerticalBars] in one row. Its bars do not touch the row above.
func Sparkline(role themes.Role, amounts []float64) Line {
	const fraction = 0.74
	return verticalBars(role, amounts, slices.Max(amounts)/fraction, 1)[0]
}

func verticalBars(role themes.Role, amounts []float64, maxAmount float64, height int) []Line {
	glyphs := []rune(" ▁▂▃▄▅▆▇█")
	lines := make([]Line, height)
	for y := range lines {
		row := make([]rune, len(amounts))
		for x, amount := range amounts {
			eighths := 0
			if amount > 0 {
				eighths = int(math.Ceil(amount / maxAmount * float64(8*height)))
			}
			row[x] = glyphs[min(max(eighths-8*(height-1-y), 0), 8)]
		}
		lines[y] = Line{{text: string(row), width: len(row), spanStyle: spanStyle{role: role}}}
	}
	return lines
}

// HeatCells returns cells of a heat map, each of which has two halves.
func HeatCells(upper, lower themes.Heat, width int) Line {
	return Repeat(themes.Plain, '▀', width).mapSpans(func(s *span) { s.heat = [2]themes.Heat{upper, lower} })
}

// ProgressBar returns a bar of exactly width, which is empty if the total is not known.
func ProgressBar(done, total int64, width int) (bar Line) {
	if total > 0 {
		bar = Bar(themes.Accent, float64(done)/float64(total), width)
	}
	return Join(bar, Repeat(themes.Border, '·', width-bar.Width()))
}
