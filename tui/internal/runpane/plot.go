package runpane

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// A plot draws one amount along the model. Where there are more points than cells, a cell has their largest, or their mean.
type plot struct {
	title         string
	points        []point
	format        func(float64) string
	isLog, isMean bool

	// alarm, if it is set, is the amount above which a cell is a warning.
	alarm float64

	drawn canvas
}

// A point is the amount at a row's position. An amount that is not finite is drawn as a cross.
type point struct {
	position int
	amount   float64
}

// A canvas is a plot at one size.
type canvas struct {
	width     int
	glyphs    [][]rune
	roles     []themes.Role // by cell
	low, high float64
}

// mostCellsPerPoint keeps the bars of a small model narrow.
const mostCellsPerPoint = 6

// pointsOf returns the range of the points in a cell.
func (p *plot) pointsOf(cell, cells int) (first, end int) {
	first = cell * len(p.points) / cells
	return first, max((cell+1)*len(p.points)/cells, first+1)
}

func (p *plot) draw(width, height int) canvas {
	amounts := make([]float64, min(width, mostCellsPerPoint*len(p.points)))
	c := canvas{width: width, roles: make([]themes.Role, len(amounts)), low: math.Inf(1)}
	for cell := range amounts {
		first, end := p.pointsOf(cell, len(amounts))
		for _, pt := range p.points[first:end] {
			if p.isMean {
				amounts[cell] += pt.amount / float64(end-first) // cells differ by one point, which must not show
			} else {
				amounts[cell] = max(amounts[cell], pt.amount)
			}
		}
		switch amount := amounts[cell]; {
		case math.IsNaN(amount) || math.IsInf(amount, 0):
			amounts[cell], c.roles[cell] = 0, themes.Error
		case p.alarm > 0 && amount > p.alarm:
			c.roles[cell] = themes.Warning
		default:
			c.roles[cell] = themes.Accent
		}
		if amounts[cell] > 0 {
			c.low, c.high = min(c.low, amounts[cell]), max(c.high, amounts[cell])
		}
	}
	if p.isLog {
		const mostDecades = 12
		c.low = min(max(c.low, c.high/math.Pow10(mostDecades)), c.high/10)
		for cell, amount := range amounts {
			if amount > 0 { // the least amount still has a bar
				amounts[cell] = math.Log(max(amount, c.low)/c.low) + math.Log(c.high/c.low)/float64(8*height)
			}
		}
	} else {
		c.low = 0
	}
	for _, l := range text.Columns(themes.Plain, amounts, height) {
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

// view returns height lines. The cells of the positions from first to last stand out, and a click chooses a position.
func (p *plot) view(width, height, first, last int, choose func(position int)) []text.Line {
	const margin = 16
	if p.drawn.width != width-margin || len(p.drawn.glyphs) != height {
		p.drawn = p.draw(width-margin, height)
	}
	labels := make([]text.Line, height)
	if labels[height/2] = text.Muted(p.title); height >= 3 && p.drawn.high > 0 {
		labels[0] = text.Muted(p.format(p.drawn.high)).Right(margin - 1)
		if labels[height/2] = labels[height/2].Right(margin - 1); p.isLog {
			labels[height-1] = text.Muted("log  " + p.format(p.drawn.low)).Right(margin - 1)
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

// line joins cells of one look into a span, since a span for each would slow every frame. Only the bottom line takes clicks.
func (p *plot) line(y, from, to int, choose func(position int)) (l text.Line) {
	glyphs, isBottom := p.drawn.glyphs[y], y == len(p.drawn.glyphs)-1
	isChosen := func(cell int) bool {
		first, end := p.pointsOf(cell, len(glyphs))
		return first < to && end > from
	}
	const clickWidth = 3
	for start, end := 0, 0; start < len(glyphs); start = end {
		for end = start + 1; end < len(glyphs) && p.drawn.roles[end] == p.drawn.roles[start] && isChosen(end) == isChosen(start); end++ {
			if isBottom && end-start == clickWidth {
				break
			}
		}
		span := text.New(p.drawn.roles[start], string(glyphs[start:end]))
		if isChosen(start) {
			if p.drawn.roles[start] == themes.Accent {
				span = span.As(themes.Plain)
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
