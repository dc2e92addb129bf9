package runpane

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// A plot draws one metric in model order. If there are more points than cells, a cell shows their maximum, or their mean if isMean is set.
type plot struct {
	title         string
	points        []point
	format        func(float64) string
	isLog, isMean bool

	// warnAbove, if set, is the value above which a cell is drawn as a warning.
	warnAbove float64

	cached canvas
}

// A point is the metric at a row's position. A non-finite value is drawn as a cross.
type point struct {
	position int
	value    float64
}

// A canvas is a plot at one size.
type canvas struct {
	width     int
	glyphs    [][]rune
	roles     []themes.Role // by cell
	low, high float64
}

// maxCellsPerPoint keeps the bars of a small model narrow.
const maxCellsPerPoint = 6

// pointsOf returns the range of the points in a cell.
func (p *plot) pointsOf(cell, cells int) (first, end int) {
	first = cell * len(p.points) / cells
	return first, max((cell+1)*len(p.points)/cells, first+1)
}

func (p *plot) draw(width, height int) canvas {
	amounts := make([]float64, min(width, maxCellsPerPoint*len(p.points)))
	c := canvas{width: width, roles: make([]themes.Role, len(amounts)), low: math.Inf(1)}
	for cell := range amounts {
		first, end := p.pointsOf(cell, len(amounts))
		for _, pt := range p.points[first:end] {
			if p.isMean {
				amounts[cell] += pt.value / float64(end-first) // cells hold unequal numbers of points, so a sum would show false steps
			} else {
				amounts[cell] = max(amounts[cell], pt.value)
			}
		}
		switch amount := amounts[cell]; {
		case math.IsNaN(amount) || math.IsInf(amount, 0):
			amounts[cell], c.roles[cell] = 0, themes.Error
		case p.warnAbove > 0 && amount > p.warnAbove:
			c.roles[cell] = themes.Warning
		default:
			c.roles[cell] = themes.Accent
		}
		if amounts[cell] > 0 {
			c.low, c.high = min(c.low, amounts[cell]), max(c.high, amounts[cell])
		}
	}
	if p.isLog {
		const maxDecades = 12
		c.low = min(max(c.low, c.high/math.Pow10(maxDecades)), c.high/10)
		for cell, amount := range amounts {
			if amount > 0 { // the smallest value still has a bar
				amounts[cell] = math.Log(max(amount, c.low)/c.low) + math.Log(c.high/c.low)/float64(8*height)
			}
		}
	} else {
		c.low = 0
	}
	for _, l := range text.VerticalBars(themes.Plain, amounts, height) {
		c.glyphs = append(c.glyphs, []rune(l.String()))
	}
	for cell, role := range c.roles {
		if bottom := c.glyphs[height-1]; role == themes.Error {
			bottom[cell] = '✗'
		} else if bottom[cell] == ' ' {
			bottom[cell], c.roles[cell] = '·', themes.Border
		}
	}
	return c
}

// view returns height lines. The positions from first to last are highlighted, and a click calls choose with a position.
func (p *plot) view(width, height, first, last int, choose func(position int)) []text.Line {
	const margin = 16
	if p.cached.width != width-margin || len(p.cached.glyphs) != height {
		p.cached = p.draw(width-margin, height)
	}
	labels := make([]text.Line, height)
	if labels[height/2] = text.Muted(p.title); height >= 3 && p.cached.high > 0 {
		labels[0] = text.Muted(p.format(p.cached.high)).AlignRight(margin - 1)
		if labels[height/2] = labels[height/2].AlignRight(margin - 1); p.isLog {
			labels[height-1] = text.Muted("log  " + p.format(p.cached.low)).AlignRight(margin - 1)
		}
	}
	byPosition := func(pt point, position int) int { return cmp.Compare(pt.position, position) }
	from, _ := slices.BinarySearchFunc(p.points, first, byPosition)
	to, _ := slices.BinarySearchFunc(p.points, last+1, byPosition)
	from = min(from, len(p.points)-1)
	lines := make([]text.Line, height)
	for y := range lines {
		lines[y] = text.Join(labels[y].Fit(margin), p.line(y, from, max(to, from+1), choose))
	}
	return lines
}

// line merges cells of the same style into one span, because a span per cell would slow every frame. Only the bottom line is clickable.
func (p *plot) line(y, from, to int, choose func(position int)) (l text.Line) {
	glyphs, isBottom := p.cached.glyphs[y], y == len(p.cached.glyphs)-1
	isChosen := func(cell int) bool {
		first, end := p.pointsOf(cell, len(glyphs))
		return first < to && end > from
	}
	const clickWidth = 3
	for start, end := 0, 0; start < len(glyphs); start = end {
		for end = start + 1; end < len(glyphs) && p.cached.roles[end] == p.cached.roles[start] && isChosen(end) == isChosen(start); end++ {
			if isBottom && end-start == clickWidth {
				break
			}
		}
		span := text.New(p.cached.roles[start], string(glyphs[start:end]))
		if isChosen(start) {
			if p.cached.roles[start] == themes.Accent {
				span = span.WithRole(themes.Plain)
			}
			span = span.Selected()
		}
		if first, _ := p.pointsOf(start, len(glyphs)); isBottom {
			span = span.OnClick(func() { choose(p.points[first].position) })
		}
		l = append(l, span...)
	}
	return l
}
