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
			assignPorts(v, v.out, func(seg *segment) (int, *int) { return seg.to.Centre(), &seg.start })
		}
		if y += height; i+1 < len(b.layers) {
			for _, v := range b.layers[i+1] {
				assignPorts(v, v.in, func(seg *segment) (int, *int) { return seg.start, &seg.end })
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
	nets := netsOf(sorted)
	middle := (len(nets) - 1) / 2
	if i := slices.IndexFunc(sorted, func(seg *segment) bool { return seg.straight }); i >= 0 {
		middle = slices.Index(nets, sorted[i].net)
	}
	room, reach := max((v.Width-3)/2, 0), max(middle, len(nets)-1-middle, 1)
	step := min(max(room/reach, 1), 3)
	for _, seg := range sorted {
		_, column := side(seg)
		*column = v.Centre() + (slices.Index(nets, seg.net)-middle)*step
	}
}

// assignTracks gives each net below a layer a row for its horizontal run, and returns the number of rows used.
func (b *builder) assignTracks(layer []*vertex, top int) (rows int) {
	var tracks []*track
	for _, v := range layer {
		first := len(tracks)
		for _, seg := range v.out {
			i := slices.IndexFunc(tracks[first:], func(t *track) bool { return t.segments[0].net == seg.net })
			if i < 0 {
				i, tracks = len(tracks)-first, append(tracks, &track{start: seg.start, left: seg.start, right: seg.start})
			}
			t := tracks[first+i]
			t.segments, t.left, t.right = append(t.segments, seg), min(t.left, seg.end), max(t.right, seg.end)
		}
	}
	tracks = slices.DeleteFunc(tracks, func(t *track) bool { return t.left == t.right })
	// Among tracks that run in the same direction, the leading track gets the top row.
	lead := func(t *track) int { return t.start * cmp.Compare(t.start-t.left, t.right-t.start) }
	slices.SortStableFunc(tracks, func(x, y *track) int { return cmp.Compare(lead(x), lead(y)) })
	var placed []*track
	var place func(*track)
	place = func(t *track) {
		t.visited = true
		for _, other := range tracks {
			// A net that starts in a column must turn before another net ends in that column.
			if !other.visited && slices.ContainsFunc(t.segments, func(seg *segment) bool { return seg.end == other.start }) {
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
		for _, seg := range t.segments {
			seg.row = top + t.row
		}
	}
	return max(rows, b.spacing.Rows)
}

func (r edgeRoute) polyline() RoutedEdge {
	first, last := r.segments[0], r.segments[len(r.segments)-1]
	points := []Point{{first.start, first.from.Y + first.from.Height - 1}}
	for _, seg := range r.segments {
		if seg.start != seg.end {
			points = append(points, Point{seg.start, seg.row}, Point{seg.end, seg.row})
		}
	}
	return RoutedEdge{r.Edge, first.from.index, last.to.index, first.net, append(points, Point{last.end, last.to.Y})}
}
