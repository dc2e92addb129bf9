package drawing

import (
	"cmp"
	"slices"

	"onnxtui/themes"
	"onnxtui/tui/internal/layout"
	"onnxtui/tui/internal/text"
)

// The directions in which a connector leaves a cell.
const (
	up uint8 = 1 << iota
	down
	left
	right
)

var (
	thinWires = []rune(" │││─╯╮┤─╰╭├─┴┬┼")
	boldWires = []rune(" ┃┃┃━┛┓┫━┗┏┣━┻┳╋")

	// mixedWires holds junctions by their bold ways and their thin ones.
	mixedWires = map[[2]uint8]rune{
		{up | down, right}: '┠', {up | down, left}: '┨', {up | down, left | right}: '╂', {left | right, down}: '┯',
		{up | right, down}: '┡', {up | left, down}: '┩', {up | right, down | left}: '╄', {up | left, down | right}: '╃',
	}
)

type cell struct {
	ways  uint8
	lit   uint8 // those of the ways that are
	taken bool  // by text
	net   int32
}

// A canvas is a window's connectors, with pieces of text over them.
type canvas struct {
	width, height int
	cells         []cell
	pieces        [][]piece // by row
}

type piece struct {
	x    int
	line text.Line
}

func newCanvas(width, height int) *canvas {
	return &canvas{width, height, make([]cell, width*height), make([][]piece, height)}
}

func (c *canvas) at(x, y int) *cell {
	if x < 0 || y < 0 || x >= c.width || y >= c.height {
		return &cell{taken: true}
	}
	return &c.cells[y*c.width+x]
}

// mark adds ways to a cell. Where nets cross, the upright one passes over, so
// that a crossing does not look like a junction.
func (c *canvas) mark(x, y int, ways uint8, net int32, isLit bool) {
	lit := ifSo(isLit, ways)
	switch here := c.at(x, y); {
	case here.ways == 0 || here.net == net:
		*here = cell{ways: here.ways | ways, lit: here.lit | lit, net: net}
	case ways&(up|down) != 0:
		*here = cell{ways: ways, lit: lit, net: net}
	}
}

func (c *canvas) connector(points []layout.Point, origin layout.Point, net int32, lit bool) {
	for i := 1; i < len(points); i++ {
		x, y := points[i-1].X+origin.X, points[i-1].Y+origin.Y
		toX, toY := points[i].X+origin.X, points[i].Y+origin.Y
		for row := max(y, 0); x == toX && row <= min(toY, c.height-1); row++ {
			c.mark(x, row, ifSo(row > y, up)|ifSo(row < toY, down), net, lit)
		}
		first, last := min(x, toX), max(x, toX)
		for column := max(first, 0); y == toY && y >= 0 && y < c.height && column <= min(last, c.width-1); column++ {
			c.mark(column, y, ifSo(column > first, left)|ifSo(column < last, right), net, lit)
		}
	}
}

func ifSo(holds bool, way uint8) uint8 {
	if holds {
		return way
	}
	return 0
}

// write lays text over the connectors, as far as it is in the window.
func (c *canvas) write(x, y int, l text.Line) {
	if y < 0 || y >= c.height {
		return
	}
	if x < 0 || x+l.Width() > c.width {
		l, x = l.Cut(max(-x, 0), c.width-x), max(x, 0)
	}
	for column := x; column < x+l.Width(); column++ {
		c.at(column, y).taken = true
	}
	if l.Width() > 0 {
		c.pieces[y] = append(c.pieces[y], piece{x, l})
	}
}

// free counts the empty cells from one on, in a direction.
func (c *canvas) free(x, y, most int) (count int) {
	for count < most && *c.at(x+count, y) == (cell{}) {
		count++
	}
	return count
}

func (c *canvas) lines() []text.Line {
	lines := make([]text.Line, c.height)
	for y, pieces := range c.pieces {
		slices.SortFunc(pieces, func(a, b piece) int { return cmp.Compare(a.x, b.x) })
		x := 0
		for _, p := range append(pieces, piece{x: c.width}) {
			if p.x >= x {
				lines[y], x = append(c.appendWires(lines[y], y, x, p.x), p.line...), p.x+p.line.Width()
			}
		}
	}
	return lines
}

func (c *canvas) appendWires(l text.Line, y, from, to int) text.Line {
	for row := c.cells[y*c.width:][from:to]; len(row) > 0; {
		run := 1
		for run < len(row) && row[run].ways == row[0].ways && row[run].lit == row[0].lit {
			run++
		}
		switch {
		case row[0].lit != 0:
			glyph := cmp.Or(mixedWires[[2]uint8{row[0].lit, row[0].ways &^ row[0].lit}], boldWires[row[0].ways])
			l = append(l, text.Repeat(themes.Accent, glyph, run)...)
		case row[0].ways != 0:
			l = append(l, text.Repeat(themes.Muted, thinWires[row[0].ways], run)...)
		default:
			l = append(l, text.Space(run)...)
		}
		row = row[run:]
	}
	return l
}
