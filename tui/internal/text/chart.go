package text

import (
	"math"
	"slices"

	"onnxtui/themes"
)

const blankBraille = '\u2800'

// Bar returns a bar that fills a share of width, and is never empty for a share above 0.
func Bar(role themes.Role, share float64, width int) Line {
	if !(share > 0) {
		return nil
	}
	return Repeat(role, '■', int(math.Ceil(min(share, 1)*float64(width))))
}

// Columns draws amounts as upright bars, one a cell, top row first.
func Columns(role themes.Role, amounts []float64, height int) []Line {
	return columns(role, amounts, slices.Max(amounts), height)
}

// Sparkline is like Columns in one row, whose bars stop short of the row above.
func Sparkline(role themes.Role, amounts []float64) Line {
	const share = 0.74
	return columns(role, amounts, slices.Max(amounts)/share, 1)[0]
}

func columns(role themes.Role, amounts []float64, most float64, height int) []Line {
	glyphs := []rune(" ▁▂▃▄▅▆▇█")
	lines := make([]Line, height)
	for y := range lines {
		row := make([]rune, len(amounts))
		for x, amount := range amounts {
			eighths := 0
			if amount > 0 {
				eighths = int(math.Ceil(amount / most * float64(8*height)))
			}
			row[x] = glyphs[min(max(eighths-8*(height-1-y), 0), 8)]
		}
		lines[y] = Line{{text: string(row), width: len(row), look: look{role: role}}}
	}
	return lines
}

// HeatCells returns cells of a heat map, each of which has two halves.
func HeatCells(upper, lower themes.Heat, width int) Line {
	return Repeat(themes.Plain, '▀', width).with(func(s *span) { s.heat = [2]themes.Heat{upper, lower} })
}

// Progress returns a bar of exactly width, which is empty if the total is not known.
func Progress(done, total int64, width int) (bar Line) {
	if total > 0 {
		bar = Bar(themes.Accent, float64(done)/float64(total), width)
	}
	return Join(bar, Repeat(themes.Border, '·', width-bar.Width()))
}
