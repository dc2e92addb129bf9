// Package layout computes a layered (Sugiyama) layout of a graph, top down, on a grid of cells.
//
// A large graph is cut into sections, and each section is laid out on first use. The position of a cut depends only on the items near it,
// so a section's layout does not depend on the order in which sections are visited. Neighbouring sections share one item: the last box of
// one section is the first box of the next. Other edges between sections end in stubs, which are labels that name the other end. So do back
// edges, long edges and edges of values with many consumers.
package layout

import "slices"

// A Graph is a list of items, which should be in topological order.
type Graph interface {
	Len() int

	// InEdges and OutEdges return an item's edges, at most one for each other item.
	InEdges(item int) []Edge
	OutEdges(item int) []Edge

	Size(item int) (width, height int)
	StubWidth(edges []Edge, incoming bool) int
}

// An Edge carries a value. From is [NoItem] if no item produces the value.
type Edge struct {
	From, To int
	Value    string
}

// NoItem is the index of a missing item.
const NoItem = -1

// Spacing is the room that is left around boxes.
type Spacing struct {
	Rows  int // between layers, at least
	Label int // cells to the right of a box
}

// A Point is a cell.
type Point struct{ X, Y int }

// A Box is an item or a stub.
type Box struct {
	Item int // NoItem for a stub
	Point
	Width, Height int
	Layer         int

	// A stub represents these edges. Incoming is set if they lead from the stub to an item.
	Edges    []Edge
	Incoming bool
}

// Centre returns the column in the middle of the box.
func (b Box) Centre() int { return b.X + b.Width/2 }

// A RoutedEdge is a polyline from the bottom row of one box to the top row of another. The edges of one Net carry the same value, and may
// share cells.
type RoutedEdge struct {
	Edge
	Source, Target int // indexes into the section's Boxes
	Net            int
	Points         []Point
}

// A Section is part of the drawing, in coordinates of its own.
type Section struct {
	Boxes []Box
	Edges []RoutedEdge

	// Entry and Exit are the top centres of the boxes that are shared with the previous and the next section. The last section's Exit is
	// below all its boxes.
	Entry, Exit Point
}

// Box returns the box of an item, if the section has it.
func (s *Section) Box(item int) (Box, bool) {
	i := slices.IndexFunc(s.Boxes, func(b Box) bool { return b.Item == item })
	if i < 0 {
		return Box{}, false
	}
	return s.Boxes[i], true
}

// A Layout lays out sections on demand, and caches recent ones.
type Layout struct {
	graph       Graph
	spacing     Spacing
	cuts        map[int]int
	inEdgeCache map[int][]Edge
	sections    map[int]*Section
}

// New returns the layout of a graph.
func New(g Graph, spacing Spacing) *Layout {
	return &Layout{g, spacing, map[int]int{}, map[int][]Edge{}, map[int]*Section{}}
}

const (
	sectionSize    = 96
	maxCutShift    = 24 // how far a cut may move to a position that fewer edges cross
	maxCachedItems = 32 * sectionSize
)

// NumSections returns the number of sections.
func (l *Layout) NumSections() int { return max((l.graph.Len()-2*maxCutShift)/sectionSize, 0) + 1 }

// SectionOf returns the section that contains an item. A shared item belongs to the later section.
func (l *Layout) SectionOf(item int) int {
	k := min((item+maxCutShift)/sectionSize, l.NumSections()-1)
	if k > 0 && item < l.cut(k) {
		k--
	}
	return k
}

// InEdges is a cached [Graph.InEdges].
func (l *Layout) InEdges(item int) []Edge {
	edges, known := l.inEdgeCache[item]
	if !known {
		edges = l.graph.InEdges(item)
		l.inEdgeCache[item] = edges
	}
	return edges
}

// cut returns the item that section k shares with the one before.
func (l *Layout) cut(k int) int {
	if cut, known := l.cuts[k]; known {
		return cut
	}
	first := k*sectionSize - maxCutShift
	var crossing [2 * maxCutShift]int
	for item := first; item < min(first+3*maxCutShift, l.graph.Len()); item++ {
		for _, e := range l.InEdges(item) {
			for over := max(e.From+1, first); e.From >= 0 && item-e.From <= 3*maxCutShift && over < min(item, first+len(crossing)); over++ {
				crossing[over-first]++
			}
		}
	}
	l.cuts[k] = first + slices.Index(crossing[:], slices.Min(crossing[:]))
	return l.cuts[k]
}

// Section returns section k.
func (l *Layout) Section(k int) *Section {
	if s := l.sections[k]; s != nil {
		return s
	}
	if len(l.inEdgeCache) > maxCachedItems {
		clear(l.inEdgeCache)
		clear(l.sections)
	}
	b := builder{Layout: l, last: l.graph.Len() - 1, sharesFirst: k > 0, sharesLast: k < l.NumSections()-1}
	if b.sharesFirst {
		b.first = l.cut(k)
	}
	if b.sharesLast {
		b.last = l.cut(k + 1)
	}
	l.sections[k] = b.build()
	return l.sections[k]
}
