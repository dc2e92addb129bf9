package drawing

import (
	"math"
	"slices"

	"onnxtui/tui/internal/layout"
	"onnxtui/tui/internal/metric"
	"onnxtui/tui/internal/outline"
)

// A Drawing is a laid-out graph with a cursor and a viewport.
type Drawing struct {
	graph
	layout *layout.Layout

	// Cursor is the selected item. OnClick is called with the item that the user clicks.
	Cursor  int
	OnClick func(item int)

	// Colouring colours the boxes by a metric, and labels each box with its value.
	Colouring *metric.Colouring

	previous int // the item that the cursor came from; the opposite arrow key returns to it

	// The viewport's top left cell, in the coordinates of one section.
	section       int
	topLeft       layout.Point
	width, height int

	needsScroll bool // the viewport must move to the cursor
	positioned  bool
	anchor      *layout.Point // where in the viewport the cursor's box should appear
}

// New returns a drawing with the cursor on an item. If it replaces another drawing, the cursor keeps its position on the screen.
func New(v *outline.View, zoom Zoom, cursor int, replaces *Drawing) *Drawing {
	g := graph{v, zoom}
	d := &Drawing{graph: g, layout: layout.New(g, zoom.spacing()), Cursor: cursor, previous: layout.NoItem, needsScroll: true}
	if replaces != nil && replaces.positioned && replaces.Len() > 0 {
		if box, ok := replaces.boxInViewport(replaces.Cursor); ok {
			d.anchor = &layout.Point{X: box.Centre(), Y: box.Y}
		}
	}
	return d
}

// Zoom returns the drawing's zoom.
func (d *Drawing) Zoom() Zoom { return d.zoom }

// Select moves the cursor, and scrolls to it.
func (d *Drawing) Select(item int) { d.previous, d.Cursor, d.needsScroll = d.Cursor, item, true }

// Pan moves the viewport.
func (d *Drawing) Pan(columns, rows int) {
	d.topLeft.X += columns
	d.topLeft.Y += rows
}

// A visibleSection is a section of the layout, and the position of its origin in the viewport.
type visibleSection struct {
	*layout.Section
	number int
	origin layout.Point
}

// clampViewport makes d.section the section that contains the viewport's top row, and keeps the viewport within the drawing vertically.
func (d *Drawing) clampViewport() {
	for d.topLeft.Y < 0 && d.section > 0 {
		entry, exit := d.layout.Section(d.section).Entry, d.layout.Section(d.section-1).Exit
		d.section, d.topLeft = d.section-1, layout.Point{X: d.topLeft.X - entry.X + exit.X, Y: d.topLeft.Y - entry.Y + exit.Y}
	}
	for d.section+1 < d.layout.NumSections() && d.topLeft.Y >= d.layout.Section(d.section).Exit.Y {
		exit, entry := d.layout.Section(d.section).Exit, d.layout.Section(d.section+1).Entry
		d.section, d.topLeft = d.section+1, layout.Point{X: d.topLeft.X - exit.X + entry.X, Y: d.topLeft.Y - exit.Y + entry.Y}
	}
	if d.section == d.layout.NumSections()-1 {
		d.topLeft.Y = min(d.topLeft.Y, max(d.layout.Section(d.section).Exit.Y-d.height, 0))
	}
	if d.section == 0 {
		d.topLeft.Y = max(d.topLeft.Y, 0)
	}
}

// visibleSections returns the sections that overlap the viewport.
func (d *Drawing) visibleSections() (sections []visibleSection) {
	origin := layout.Point{X: -d.topLeft.X, Y: -d.topLeft.Y}
	for k := d.section; k < d.layout.NumSections() && (k == d.section || origin.Y < d.height); k++ {
		s := d.layout.Section(k)
		if k > d.section {
			origin = layout.Point{X: origin.X - s.Entry.X, Y: origin.Y - s.Entry.Y}
		}
		sections = append(sections, visibleSection{s, k, origin})
		origin = layout.Point{X: origin.X + s.Exit.X, Y: origin.Y + s.Exit.Y}
	}
	return sections
}

func (s visibleSection) toViewport(b layout.Box) layout.Box {
	b.X, b.Y = b.X+s.origin.X, b.Y+s.origin.Y
	return b
}

// boxInViewport returns an item's box in viewport coordinates, if its section is visible.
func (d *Drawing) boxInViewport(item int) (layout.Box, bool) {
	for _, s := range d.visibleSections() {
		if box, ok := s.Box(item); ok {
			return s.toViewport(box), true
		}
	}
	return layout.Box{}, false
}

// labelWidth is the room that scrolling leaves to the right of the cursor's box, for its type and its module.
const labelWidth = 24

// scrollToCursor scrolls as little as possible if the cursor's box is near, and otherwise centres the box.
func (d *Drawing) scrollToCursor() {
	box, near := d.boxInViewport(d.Cursor)
	if near = near && d.positioned && box.Y > -d.height && box.Y < 2*d.height; !near {
		d.section = d.layout.SectionOf(d.Cursor)
		s := d.layout.Section(d.section)
		box, _ = s.Box(d.Cursor)
		at := layout.Point{X: d.width/2 - labelWidth/4, Y: (d.height - box.Height) / 3}
		if d.anchor != nil {
			at = *d.anchor
		}
		d.topLeft = layout.Point{X: box.Centre() - at.X, Y: box.Y - at.Y}
		box.Point = layout.Point{X: at.X - box.Width/2, Y: at.Y}
	}
	marginX, marginY := min(4, (d.width-box.Width)/2), min(d.height/4, (d.height-box.Height)/2)
	right := min(labelWidth, d.width-box.Width-marginX)
	d.Pan(min(max(box.X+box.Width+right-d.width, 0), box.X-marginX), min(max(box.Y+box.Height+marginY-d.height, 0), box.Y-marginY))
	d.balanceMargins()
	d.needsScroll, d.positioned, d.anchor = false, true, nil
}

// horizontalExtent returns the range of columns that the boxes in the viewport's rows cover.
func (d *Drawing) horizontalExtent() (left, right int) {
	left, right = math.MaxInt, math.MinInt
	for _, s := range d.visibleSections() {
		for _, b := range s.Boxes {
			if b = s.toViewport(b); b.Y+b.Height > 0 && b.Y < d.height {
				left, right = min(left, b.X), max(right, b.X+b.Width)
			}
		}
	}
	return left, right
}

// Overflows reports on which sides there are boxes outside the viewport.
func (d *Drawing) Overflows() (left, right bool) {
	first, end := d.horizontalExtent()
	return first < 0, end > d.width
}

// balanceMargins pans sideways if one side has empty space while boxes are cut off on the other side.
func (d *Drawing) balanceMargins() {
	const margin = 3
	d.clampViewport()
	if left, right := d.horizontalExtent(); right > d.width && left > margin {
		d.Pan(min(right-d.width+margin, left-margin), 0)
	} else if left < 0 && right < d.width-margin {
		d.Pan(-min(margin-left, d.width-margin-right), 0)
	}
}

// FollowEdge moves the cursor to a consumer or a producer. Among several, it prefers the item that the cursor came from, and then the
// nearest. If there is none, it moves to the next or the previous item.
func (d *Drawing) FollowEdge(down bool) {
	var ends []int
	if down {
		for _, e := range d.OutEdges(d.Cursor) {
			ends = append(ends, e.To)
		}
	} else {
		for _, e := range d.layout.InEdges(d.Cursor) {
			ends = append(ends, e.From)
		}
	}
	ends = slices.DeleteFunc(ends, func(item int) bool { return item == layout.NoItem || item == d.Cursor })
	next := d.Cursor - 1
	if down {
		next = d.Cursor + 1
	}
	switch {
	case slices.Contains(ends, d.previous):
		d.Select(d.previous)
	case len(ends) > 0:
		d.Select(d.nearest(ends, down))
	case next >= 0 && next < d.Len():
		d.Select(next)
	}
}

func (d *Drawing) nearest(items []int, down bool) int {
	k := d.layout.SectionOf(d.Cursor)
	if !down && d.Cursor > 0 {
		k = d.layout.SectionOf(d.Cursor - 1)
	}
	s := d.layout.Section(k)
	from, _ := s.Box(d.Cursor)
	distance := func(item int) int {
		if to, ok := s.Box(item); ok {
			return 1000*abs(to.Layer-from.Layer) + abs(to.Centre()-from.Centre())
		}
		return 1<<20 + abs(item-d.Cursor)
	}
	return slices.MinFunc(items[:min(len(items), 64)], func(a, b int) int { return distance(a) - distance(b) })
}

// MoveSideways moves the cursor to the nearest box on the right, or on the left if step is -1.
func (d *Drawing) MoveSideways(step int) {
	s := d.layout.Section(d.layout.SectionOf(d.Cursor))
	from, _ := s.Box(d.Cursor)
	best, bestDistance := d.Cursor, 1<<30
	for _, b := range s.Boxes {
		sideways := (b.Centre() - from.Centre()) * step
		layers := abs(b.Layer - from.Layer)
		if distance := 1000*layers + sideways; b.Item != layout.NoItem && sideways > 0 && layers <= 6 && distance < bestDistance {
			best, bestDistance = b.Item, distance
		}
	}
	d.Select(best)
}

func abs(n int) int { return max(n, -n) }
