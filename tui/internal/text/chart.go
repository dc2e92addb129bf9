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

// Curve draws a function from [0, 1] to [0, 1] in dots, eight to a cell.
func Curve(role themes.Role, f func(x float64) float64, width, height int) []Line {
	if width < 1 || height < 1 {
		return nil
	}
	dots := [4][2]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}
	cells := make([]rune, width*height)
	previous := 0
	for x := range 2 * width {
		value := f(float64(x) / float64(2*width-1))
		if math.IsNaN(value) {
			continue
		}
		y := int(math.Round((1 - min(max(value, 0), 1)) * float64(4*height-1)))
		if x == 0 {
			previous = y
		}
		for between := min(y, previous+1); between <= max(y, previous-1); between++ {
			cells[between/4*width+x/2] |= dots[between%4][x%2]
		}
		previous = y
	}
	var lines []Line
	for row := range slices.Chunk(cells, width) {
		for x := range row {
			if row[x] += blankBraille; row[x] == blankBraille {
				row[x] = ' '
			}
		}
		lines = append(lines, New(role, string(row)))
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
