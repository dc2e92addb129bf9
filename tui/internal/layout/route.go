package layout

import (
	"cmp"
	"slices"
)

// A track is the horizontal run of one net between two layers.
type track struct {
	segments    []*segment
	start       int
	left, right int
	row         int
	visited     bool
}

// routeEdges gives every vertex its Y coordinate, and routes the edges.
func (b *builder) routeEdges() *Section {
	y := 0
	for i, layer := range b.layers {
		height := 0
		for _, v := range layer {
			v.Y, height = y, max(height, v.Height)
			assignPorts(v, v.out, func(l *segment) (int, *int) { return l.to.Centre(), &l.start })
		}
		if y += height; i+1 < len(b.layers) {
			for _, v := range b.layers[i+1] {
				assignPorts(v, v.in, func(l *segment) (int, *int) { return l.start, &l.end })
			}
			y += b.assignTracks(layer, y)
		}
	}
	s := &Section{Exit: Point{Y: y}}
	for _, v := range b.vertices {
		if !v.isDummy {
			s.Boxes = append(s.Boxes, v.Box)
		}
	}
	if b.sharesFirst {
		s.Entry = Point{b.item(b.first).Centre(), b.item(b.first).Y}
	}
	if b.sharesLast {
		s.Exit = Point{b.item(b.last).Centre(), b.item(b.last).Y}
	}
	for _, r := range b.routes {
		s.Edges = append(s.Edges, r.polyline())
	}
	return s
}

// assignPorts gives each net a column on the border of a box, in the order of the segments' other ends. A straight segment gets the centre.
func assignPorts(v *vertex, segments []*segment, side func(*segment) (other int, column *int)) {
	sorted := slices.Clone(segments)
	slices.SortStableFunc(sorted, func(x, y *segment) int {
		a, _ := side(x)
		b, _ := side(y)
		return cmp.Compare(a, b)
	})
	var nets []int
	for _, l := range sorted {
		if !slices.Contains(nets, l.net) {
			nets = append(nets, l.net)
		}
	}
	middle := (len(nets) - 1) / 2
	if i := slices.IndexFunc(sorted, func(l *segment) bool { return l.straight }); i >= 0 {
		middle = slices.Index(nets, sorted[i].net)
	}
	room, reach := max((v.Width-3)/2, 0), max(middle, len(nets)-1-middle, 1)
	step := min(max(room/reach, 1), 3)
	for _, l := range sorted {
		_, column := side(l)
		*column = v.Centre() + (slices.Index(nets, l.net)-middle)*step
	}
}

// assignTracks gives each net below a layer a row for its horizontal run, and returns the number of rows used.
func (b *builder) assignTracks(layer []*vertex, top int) (rows int) {
	var tracks []*track
	for _, v := range layer {
		first := len(tracks)
		for _, l := range v.out {
			i := slices.IndexFunc(tracks[first:], func(t *track) bool { return t.segments[0].net == l.net })
			if i < 0 {
				i, tracks = len(tracks)-first, append(tracks, &track{start: l.start, left: l.start, right: l.start})
			}
			t := tracks[first+i]
			t.segments, t.left, t.right = append(t.segments, l), min(t.left, l.end), max(t.right, l.end)
		}
	}
	tracks = slices.DeleteFunc(tracks, func(t *track) bool { return t.left == t.right })
	// Of those that head the same way, the one in front turns first.
	lead := func(t *track) int { return t.start * cmp.Compare(t.start-t.left, t.right-t.start) }
	slices.SortStableFunc(tracks, func(x, y *track) int { return cmp.Compare(lead(x), lead(y)) })
	var placed []*track
	var place func(*track)
	place = func(t *track) {
		t.visited = true
		for _, other := range tracks {
			// What comes down in a column must leave it before another goes on in it.
			if !other.visited && slices.ContainsFunc(t.segments, func(l *segment) bool { return l.end == other.start }) {
				place(other)
			}
		}
		for _, other := range placed {
			if other.left <= t.right+1 && t.left <= other.right+1 {
				t.row = max(t.row, other.row+1)
			}
		}
		placed, rows = append(placed, t), max(rows, t.row+1)
	}
	for _, t := range tracks {
		if !t.visited {
			place(t)
		}
		for _, l := range t.segments {
			l.row = top + t.row
		}
	}
	return max(rows, b.spacing.Rows)
}

func (r edgeRoute) polyline() RoutedEdge {
	first, last := r.segments[0], r.segments[len(r.segments)-1]
	points := []Point{{first.start, first.from.Y + first.from.Height - 1}}
	for _, l := range r.segments {
		if l.start != l.end {
			points = append(points, Point{l.start, l.row}, Point{l.end, l.row})
		}
	}
	return RoutedEdge{r.Edge, first.from.index, last.to.index, first.net, append(points, Point{last.end, last.to.Y})}
}
