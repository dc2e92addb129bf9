// Package chart draws line charts with axes, using Braille characters with 2×4 dots per cell.
package chart

import (
	"math"
	"slices"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// A Point that is not finite breaks its curve.
type Point struct{ X, Y float64 }

// A LineStyle distinguishes curves on a terminal without colour.
type LineStyle int

// The line styles.
const (
	Solid LineStyle = iota
	Dotted
	Markers // a marker at each point, without a line
)

// LegendKey returns a sample of the line style.
func (s LineStyle) LegendKey(role themes.Role) text.Line {
	return text.New(role, [...]string{"━━", "··", " " + string(marker)}[s])
}

const marker = '○'

// A Curve is a list of points, sorted by X. Its Label is drawn at its last point.
type Curve struct {
	Points []Point
	Role   themes.Role
	Style  LineStyle
	Label  rune
}

// A Chart draws curves over one range of X. Later curves cover earlier ones, except for markers and labels.
type Chart struct {
	Curves   []Curve
	From, To float64
	Scale    Scale

	// Left and Right label the ends of the X axis. The axis is omitted if both are "".
	Left, Right string
}

// Draw returns exactly height lines.
func (c Chart) Draw(width, height int) []text.Line {
	rows := height
	hasAxis := c.Left+c.Right != "" && height >= 4
	if hasAxis {
		rows--
	}
	labels, margin := c.Scale.labels(rows), 0
	for _, label := range labels {
		margin = max(margin, len(label))
	}
	if width-margin < 4 || rows < 1 {
		return text.Block(nil, width, height)
	}
	area := canvas{cells: make([]cell, (width-margin-1)*rows), width: width - margin - 1, height: rows}
	for _, curve := range c.Curves {
		area.draw(curve, c)
	}
	lines := area.lines()
	for y := range lines {
		axis := '│'
		if labels[y] != "" {
			axis = '┤'
		}
		lines[y] = text.Join(text.Muted(labels[y]).AlignRight(margin), text.Repeat(themes.Border, axis, 1), lines[y])
	}
	if hasAxis {
		left, right := text.Muted(c.Left+" "), text.Muted(" "+c.Right)
		rule := text.Repeat(themes.Border, '─', area.width-left.Width()-right.Width()-1)
		lines = append(lines, text.Join(text.Space(margin), text.New(themes.Border, "╰ "), left, rule, right).Clip(width))
	}
	return lines
}

// Downsample reduces a series to at most count points. The values are at X = first, first + 1 and so on. Each point is the mean of a
// bounded sample of neighbours, so the cost does not grow with the series.
func Downsample(values []float64, first float64, count int) []Point {
	const maxSamples = 32
	group := (len(values) + count - 1) / max(count, 1)
	var points []Point
	for start := 0; group > 0 && start < len(values); start += group {
		end, sum, read := min(start+group, len(values)), 0.0, 0.0
		for i := start; i < end; i += (group + maxSamples - 1) / maxSamples {
			sum, read = sum+values[i], read+1
		}
		points = append(points, Point{first + float64(start+end-1)/2, sum / read})
	}
	return points
}

// YRange returns the minimum and maximum finite Y of the curves, or 0 and 1 if there is none.
func YRange(curves []Curve) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, c := range curves {
		for _, p := range c.Points {
			if p.isFinite() {
				low, high = min(low, p.Y), max(high, p.Y)
			}
		}
	}
	if low > high {
		return 0, 1
	}
	return low, high
}

func (p Point) isFinite() bool { return !math.IsNaN(p.Y) && !math.IsInf(p.Y, 0) }

// A cell shows one curve: its marker or label if there is one, and otherwise its dots.
type cell struct {
	role         themes.Role
	dots, symbol rune
}

type canvas struct {
	cells         []cell
	width, height int
}

func (c *canvas) draw(curve Curve, chart Chart) {
	place := func(p Point) (x, y int) {
		across := min(max((p.X-chart.From)/max(chart.To-chart.From, 1), 0), 1)
		return int(math.Round(across * float64(2*c.width-1))), chart.Scale.dotRow(p.Y, c.height)
	}
	for i, p := range curve.Points {
		if !p.isFinite() {
			continue
		}
		x, y := place(p)
		fromX, fromY := x, y
		if i > 0 && curve.Points[i-1].isFinite() {
			fromX, fromY = place(curve.Points[i-1])
		}
		if curve.Style != Markers {
			c.line(fromX, fromY, x, y, curve)
		}
		switch target := &c.cells[y/4*c.width+x/2]; {
		case target.symbol != 0:
		case curve.Style == Markers:
			*target = cell{role: curve.Role, symbol: marker}
		case i == len(curve.Points)-1 && curve.Label != 0:
			*target = cell{role: curve.Role, symbol: curve.Label}
		}
	}
}

func (c *canvas) line(fromX, fromY, toX, toY int, curve Curve) {
	bits := [4][2]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}
	length := max(toX-fromX, toY-fromY, fromY-toY, 1)
	for i := range length + 1 {
		along := float64(i) / float64(length)
		x, y := fromX+int(math.Round(along*float64(toX-fromX))), fromY+int(math.Round(along*float64(toY-fromY)))
		current := &c.cells[y/4*c.width+x/2]
		if current.symbol != 0 {
			continue
		}
		if current.role != curve.Role {
			*current = cell{role: curve.Role}
		}
		if curve.Style != Dotted || current.dots == 0 {
			current.dots |= bits[y%4][x%2]
		}
	}
}

func (c *canvas) lines() (lines []text.Line) {
	const blankBraille = '\u2800'
	for row := range slices.Chunk(c.cells, c.width) {
		var l text.Line
		var glyphs []rune
		role := themes.Plain
		for _, current := range row {
			glyph := ' '
			if current.symbol != 0 {
				glyph = current.symbol
			} else if current.dots != 0 {
				glyph = blankBraille + current.dots
			}
			if glyph != ' ' && current.role != role {
				l, glyphs, role = append(l, text.New(role, string(glyphs))...), nil, current.role
			}
			glyphs = append(glyphs, glyph)
		}
		lines = append(lines, append(l, text.New(role, string(glyphs))...))
	}
	return lines
}
