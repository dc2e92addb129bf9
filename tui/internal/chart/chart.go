// Package chart draws curves with axes, in dots that are eight to a cell.
package chart

import (
	"math"
	"slices"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// A Point that is not finite breaks its curve.
type Point struct{ X, Y float64 }

// A Stroke tells curves apart where there is no colour.
type Stroke int

// The strokes.
const (
	Solid Stroke = iota
	Dotted
	Marks // a sign at each point, and no line
)

// Key returns a sample of the stroke, for a legend.
func (s Stroke) Key(role themes.Role) text.Line {
	return text.New(role, [...]string{"━━", "··", " " + string(mark)}[s])
}

const mark = '○'

// A Curve is points in the order of X. Its Label stands at its end.
type Curve struct {
	Points []Point
	Role   themes.Role
	Stroke Stroke
	Label  rune
}

// A Chart is curves over one range of X. The later ones lie on top, but never hide a sign.
type Chart struct {
	Curves   []Curve
	From, To float64
	Scale    Scale

	// Left and Right stand under the ends of the X axis, which is left out if both are "".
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
		lines[y] = text.Join(text.Muted(labels[y]).Right(margin), text.Repeat(themes.Border, axis, 1), lines[y])
	}
	if hasAxis {
		left, right := text.Muted(c.Left+" "), text.Muted(" "+c.Right)
		rule := text.Repeat(themes.Border, '─', area.width-left.Width()-right.Width()-1)
		lines = append(lines, text.Join(text.Space(margin), text.New(themes.Border, "╰ "), left, rule, right).Clip(width))
	}
	return lines
}

// Sampled returns the points of a series of values, which stand at first, first + 1 and on. Each of at most count points is the mean
// of some neighbours, so the cost does not grow with the series.
func Sampled(values []float64, first float64, count int) []Point {
	const mostRead = 32
	group := (len(values) + count - 1) / max(count, 1)
	var points []Point
	for start := 0; group > 0 && start < len(values); start += group {
		end, sum, read := min(start+group, len(values)), 0.0, 0.0
		for i := start; i < end; i += (group + mostRead - 1) / mostRead {
			sum, read = sum+values[i], read+1
		}
		points = append(points, Point{first + float64(start+end-1)/2, sum / read})
	}
	return points
}

// Extremes returns the least and the greatest finite Y of some curves, which are 0 and 1 if there is none.
func Extremes(curves []Curve) (low, high float64) {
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

// A cell shows one curve: its sign if it has one there, and else its dots.
type cell struct {
	role       themes.Role
	dots, sign rune
}

type canvas struct {
	cells         []cell
	width, height int
}

func (a *canvas) draw(curve Curve, c Chart) {
	place := func(p Point) (x, y int) {
		across := min(max((p.X-c.From)/max(c.To-c.From, 1), 0), 1)
		return int(math.Round(across * float64(2*a.width-1))), c.Scale.dot(p.Y, a.height)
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
		if curve.Stroke != Marks {
			a.line(fromX, fromY, x, y, curve)
		}
		switch own := &a.cells[y/4*a.width+x/2]; {
		case own.sign != 0:
		case curve.Stroke == Marks:
			*own = cell{role: curve.Role, sign: mark}
		case i == len(curve.Points)-1 && curve.Label != 0:
			*own = cell{role: curve.Role, sign: curve.Label}
		}
	}
}

func (a *canvas) line(fromX, fromY, toX, toY int, curve Curve) {
	bits := [4][2]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}
	length := max(toX-fromX, toY-fromY, fromY-toY, 1)
	for i := range length + 1 {
		along := float64(i) / float64(length)
		x, y := fromX+int(math.Round(along*float64(toX-fromX))), fromY+int(math.Round(along*float64(toY-fromY)))
		c := &a.cells[y/4*a.width+x/2]
		if c.sign != 0 {
			continue
		}
		if c.role != curve.Role {
			*c = cell{role: curve.Role}
		}
		if curve.Stroke != Dotted || c.dots == 0 {
			c.dots |= bits[y%4][x%2]
		}
	}
}

func (a *canvas) lines() (lines []text.Line) {
	const blankBraille = '\u2800'
	for row := range slices.Chunk(a.cells, a.width) {
		var l text.Line
		var glyphs []rune
		role := themes.Plain
		for _, c := range row {
			glyph := ' '
			if c.sign != 0 {
				glyph = c.sign
			} else if c.dots != 0 {
				glyph = blankBraille + c.dots
			}
			if glyph != ' ' && c.role != role {
				l, glyphs, role = append(l, text.New(role, string(glyphs))...), nil, c.role
			}
			glyphs = append(glyphs, glyph)
		}
		lines = append(lines, append(l, text.New(role, string(glyphs))...))
	}
	return lines
}
