package drawing

import (
	"cmp"
	"slices"

	"onnxtui/themes"
	"onnxtui/tui/internal/layout"
	"onnxtui/tui/internal/text"
)

// The directions in which an edge leaves a cell.
const (
	up uint8 = 1 << iota
	down
	left
	right
)

var (
	thinGlyphs = []rune(" │││─╯╮┤─╰╭├─┴┬┼")
	boldGlyphs = []rune(" ┃┃┃━┛┓┫━┗┏┣━┻┳╋")

	// mixedGlyphs holds the junction glyphs by their bold directions and their thin directions.
	mixedGlyphs = map[[2]uint8]rune{
		{up | down, right}: '┠', {up | down, left}: '┨', {up | down, left | right}: '╂', {left | right, down}: '┯',
		{up | right, down}: '┡', {up | left, down}: '┩', {up | right, down | left}: '╄', {up | left, down | right}: '╃',
	}
)

type cell struct {
	directions  uint8
	highlighted uint8 // a subset of directions
	hasText     bool  // text covers the cell
	net         int32 // see [layout.RoutedEdge]
}

// A canvas holds the edges in the viewport, and the text that is drawn over them.
type canvas struct {
	width, height int
	cells         []cell
	labels        [][]placedText // by row
}

type placedText struct {
	x    int
	line text.Line
}

func newCanvas(width, height int) *canvas {
	return &canvas{width, height, make([]cell, width*height), make([][]placedText, height)}
}

func (c *canvas) at(x, y int) *cell {
	if x < 0 || y < 0 || x >= c.width || y >= c.height {
		return &cell{hasText: true}
	}
	return &c.cells[y*c.width+x]
}

// addDirections adds line directions to a cell. Where two nets cross, only the vertical one is drawn, so that a crossing does not look like
// a junction.
func (c *canvas) addDirections(x, y int, directions uint8, net int32, isHighlighted bool) {
	highlighted := directionIf(isHighlighted, directions)
	switch here := c.at(x, y); {
	case here.directions == 0 || here.net == net:
		*here = cell{directions: here.directions | directions, highlighted: here.highlighted | highlighted, net: net}
	case directions&(up|down) != 0:
		*here = cell{directions: directions, highlighted: highlighted, net: net}
	}
}

func (c *canvas) drawEdge(points []layout.Point, origin layout.Point, net int32, highlighted bool) {
	for i := 1; i < len(points); i++ {
		x, y := points[i-1].X+origin.X, points[i-1].Y+origin.Y
		toX, toY := points[i].X+origin.X, points[i].Y+origin.Y
		for row := max(y, 0); x == toX && row <= min(toY, c.height-1); row++ {
			c.addDirections(x, row, directionIf(row > y, up)|directionIf(row < toY, down), net, highlighted)
		}
		first, last := min(x, toX), max(x, toX)
		for column := max(first, 0); y == toY && y >= 0 && y < c.height && column <= min(last, c.width-1); column++ {
			c.addDirections(column, y, directionIf(column > first, left)|directionIf(column < last, right), net, highlighted)
		}
	}
}

func directionIf(condition bool, direction uint8) uint8 {
	if condition {
		return direction
	}
	return 0
}

// write draws text over the edges, clipped to the viewport.
func (c *canvas) write(x, y int, l text.Line) {
	if y < 0 || y >= c.height {
		return
	}
	if x < 0 || x+l.Width() > c.width {
		l, x = l.Cut(max(-x, 0), c.width-x), max(x, 0)
	}
	for column := x; column < x+l.Width(); column++ {
		c.at(column, y).hasText = true
	}
	if l.Width() > 0 {
		c.labels[y] = append(c.labels[y], placedText{x, l})
	}
}

// emptyCells counts the empty cells from (x, y) to the right, up to limit.
func (c *canvas) emptyCells(x, y, limit int) (count int) {
	for count < limit && *c.at(x+count, y) == (cell{}) {
		count++
	}
	return count
}

func (c *canvas) lines() []text.Line {
	lines := make([]text.Line, c.height)
	for y, labels := range c.labels {
		slices.SortFunc(labels, func(a, b placedText) int { return cmp.Compare(a.x, b.x) })
		x := 0
		for _, p := range append(labels, placedText{x: c.width}) {
			if p.x >= x {
				lines[y], x = append(c.appendEdges(lines[y], y, x, p.x), p.line...), p.x+p.line.Width()
			}
		}
	}
	return lines
}

func (c *canvas) appendEdges(l text.Line, y, from, to int) text.Line {
	for row := c.cells[y*c.width:][from:to]; len(row) > 0; {
		length := 1
		for length < len(row) && row[length].directions == row[0].directions && row[length].highlighted == row[0].highlighted {
			length++
		}
		switch {
		case row[0].highlighted != 0:
			bold, thin := row[0].highlighted, row[0].directions&^row[0].highlighted
			glyph := cmp.Or(mixedGlyphs[[2]uint8{bold, thin}], boldGlyphs[row[0].directions])
			l = append(l, text.Repeat(themes.Accent, glyph, length)...)
		case row[0].directions != 0:
			l = append(l, text.Repeat(themes.Muted, thinGlyphs[row[0].directions], length)...)
		default:
			l = append(l, text.Space(length)...)
		}
		row = row[length:]
	}
	return l
}
