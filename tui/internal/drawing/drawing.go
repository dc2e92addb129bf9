package drawing

import (
	"math"
	"slices"

	"onnxtui/tui/internal/layout"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/tint"
)

// A Drawing is a view of a graph, with a cursor and a window onto it.
type Drawing struct {
	graph
	layout *layout.Layout

	// Cursor is the selected item. Clicked is told of the item under a click.
	Cursor  int
	Clicked func(item int)

	// Tint colours the boxes, and gives each a figure.
	Tint *tint.Tint

	came int // the item that the cursor came from, to which the opposite key returns

	// The window's top left cell, in the coordinates of a section.
	section       int
	corner        layout.Point
	width, height int

	following bool // the window is to move to the cursor
	placed    bool
	anchor    *layout.Point // where in the window the cursor's box is to be
}

// New returns a drawing with the cursor on an item. If it replaces another, the
// cursor keeps its place on the screen.
func New(v *outline.View, zoom Zoom, cursor int, replaces *Drawing) *Drawing {
	g := graph{v, zoom}
	d := &Drawing{graph: g, layout: layout.New(g, zoom.spacing()), Cursor: cursor, came: layout.Nowhere, following: true}
	if replaces != nil && replaces.placed && replaces.Len() > 0 {
		if box, ok := replaces.inWindow(replaces.Cursor); ok {
			d.anchor = &layout.Point{X: box.Centre(), Y: box.Y}
		}
	}
	return d
}

// Zoom returns the drawing's zoom.
func (d *Drawing) Zoom() Zoom { return d.zoom }

// Select moves the cursor, and has the window follow.
func (d *Drawing) Select(item int) { d.came, d.Cursor, d.following = d.Cursor, item, true }

// Pan moves the window.
func (d *Drawing) Pan(columns, rows int) {
	d.corner.X += columns
	d.corner.Y += rows
}

// A sheet is a section, and where its origin lies in the window.
type sheet struct {
	*layout.Section
	number int
	origin layout.Point
}

// normalise makes the window's section the one that its top row is in, and keeps
// the window near the drawing.
func (d *Drawing) normalise() {
	for d.corner.Y < 0 && d.section > 0 {
		entry, exit := d.layout.Section(d.section).Entry, d.layout.Section(d.section-1).Exit
		d.section, d.corner = d.section-1, layout.Point{X: d.corner.X - entry.X + exit.X, Y: d.corner.Y - entry.Y + exit.Y}
	}
	for d.section+1 < d.layout.Sections() && d.corner.Y >= d.layout.Section(d.section).Exit.Y {
		exit, entry := d.layout.Section(d.section).Exit, d.layout.Section(d.section+1).Entry
		d.section, d.corner = d.section+1, layout.Point{X: d.corner.X - exit.X + entry.X, Y: d.corner.Y - exit.Y + entry.Y}
	}
	if d.section == d.layout.Sections()-1 {
		d.corner.Y = min(d.corner.Y, max(d.layout.Section(d.section).Exit.Y-d.height, 0))
	}
	if d.section == 0 {
		d.corner.Y = max(d.corner.Y, 0)
	}
}

// sheets returns the sections that reach into the window.
func (d *Drawing) sheets() (sheets []sheet) {
	origin := layout.Point{X: -d.corner.X, Y: -d.corner.Y}
	for k := d.section; k < d.layout.Sections() && (k == d.section || origin.Y < d.height); k++ {
		s := d.layout.Section(k)
		if k > d.section {
			origin = layout.Point{X: origin.X - s.Entry.X, Y: origin.Y - s.Entry.Y}
		}
		sheets = append(sheets, sheet{s, k, origin})
		origin = layout.Point{X: origin.X + s.Exit.X, Y: origin.Y + s.Exit.Y}
	}
	return sheets
}

func (s sheet) moved(b layout.Box) layout.Box {
	b.X, b.Y = b.X+s.origin.X, b.Y+s.origin.Y
	return b
}

// inWindow returns an item's box in the window's coordinates, if it is on a sheet.
func (d *Drawing) inWindow(item int) (layout.Box, bool) {
	for _, s := range d.sheets() {
		if box, ok := s.Box(item); ok {
			return s.moved(box), true
		}
	}
	return layout.Box{}, false
}

const labelWidth = 24

// follow scrolls as little as it can to a box that is near, and else centres it.
func (d *Drawing) follow() {
	box, near := d.inWindow(d.Cursor)
	if near = near && d.placed && box.Y > -d.height && box.Y < 2*d.height; !near {
		d.section = d.layout.SectionOf(d.Cursor)
		s := d.layout.Section(d.section)
		box, _ = s.Box(d.Cursor)
		at := layout.Point{X: d.width/2 - labelWidth/4, Y: (d.height - box.Height) / 3}
		if d.anchor != nil {
			at = *d.anchor
		}
		d.corner = layout.Point{X: box.Centre() - at.X, Y: box.Y - at.Y}
		box.Point = layout.Point{X: at.X - box.Width/2, Y: at.Y}
	}
	side, end := min(4, (d.width-box.Width)/2), min(d.height/4, (d.height-box.Height)/2)
	right := min(labelWidth, d.width-box.Width-side)
	d.Pan(min(max(box.X+box.Width+right-d.width, 0), box.X-side), min(max(box.Y+box.Height+end-d.height, 0), box.Y-end))
	d.useMargins()
	d.following, d.placed, d.anchor = false, true, nil
}

// reach returns the columns that the boxes in the window's rows lie between.
func (d *Drawing) reach() (left, right int) {
	left, right = math.MaxInt, math.MinInt
	for _, s := range d.sheets() {
		for _, b := range s.Boxes {
			if b = s.moved(b); b.Y+b.Height > 0 && b.Y < d.height {
				left, right = min(left, b.X), max(right, b.X+b.Width)
			}
		}
	}
	return left, right
}

// Overflows reports on which sides there are boxes outside the window.
func (d *Drawing) Overflows() (left, right bool) {
	first, end := d.reach()
	return first < 0, end > d.width
}

// useMargins moves the window sideways if one side has room for what is cut off on the other.
func (d *Drawing) useMargins() {
	const margin = 3
	d.normalise()
	if left, right := d.reach(); right > d.width && left > margin {
		d.Pan(min(right-d.width+margin, left-margin), 0)
	} else if left < 0 && right < d.width-margin {
		d.Pan(-min(margin-left, d.width-margin-right), 0)
	}
}

// Along moves the cursor down an edge, or up one. Of several it takes the one that
// it came by, or else the shortest.
func (d *Drawing) Along(down bool) {
	var ends []int
	if down {
		for _, e := range d.Outs(d.Cursor) {
			ends = append(ends, e.To)
		}
	} else {
		for _, e := range d.layout.Ins(d.Cursor) {
			ends = append(ends, e.From)
		}
	}
	ends = slices.DeleteFunc(ends, func(item int) bool { return item == layout.Nowhere || item == d.Cursor })
	next := d.Cursor - 1
	if down {
		next = d.Cursor + 1
	}
	switch {
	case slices.Contains(ends, d.came):
		d.Select(d.came)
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

// Across moves the cursor to the nearest box on the right, or on the left if step is -1.
func (d *Drawing) Across(step int) {
	s := d.layout.Section(d.layout.SectionOf(d.Cursor))
	from, _ := s.Box(d.Cursor)
	best, least := d.Cursor, 1<<30
	for _, b := range s.Boxes {
		sideways := (b.Centre() - from.Centre()) * step
		if distance := 1000*abs(b.Layer-from.Layer) + sideways; b.Item != layout.Nowhere && sideways > 0 && abs(b.Layer-from.Layer) <= 6 && distance < least {
			best, least = b.Item, distance
		}
	}
	d.Select(best)
}

func abs(n int) int { return max(n, -n) }
