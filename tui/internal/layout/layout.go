// Package layout arranges a graph in layers, top down, on a grid of cells.
//
// A large graph is cut into sections, each of which is laid out when it is first
// asked for. Where the cuts fall depends only on what is near them, so a section
// looks the same however one arrives at it. Neighbouring sections share one item,
// the last box of one and the first of the next. Other edges between them, and
// those that are long, widely shared or lead backwards, end in stubs.
package layout

import "slices"

// A Graph is a list of items, which should be in topological order.
type Graph interface {
	Len() int

	// Ins and Outs return an item's edges, at most one for each other item.
	Ins(item int) []Edge
	Outs(item int) []Edge

	Size(item int) (width, height int)
	StubWidth(edges []Edge, incoming bool) int
}

// An Edge carries a value. From is [Nowhere] if no item gives that.
type Edge struct {
	From, To int
	Value    string
}

// Nowhere stands in for an item.
const Nowhere = -1

// Spacing is the room that is left around boxes.
type Spacing struct {
	Rows  int // between layers, at least
	Label int // cells to the right of a box
}

// A Point is a cell.
type Point struct{ X, Y int }

// A Box is an item or a stub.
type Box struct {
	Item int // Nowhere for a stub
	Point
	Width, Height int
	Layer         int

	// A stub stands for these edges, which arrive from it or leave into it.
	Edges    []Edge
	Incoming bool
}

// Centre returns the column in the middle of the box.
func (b Box) Centre() int { return b.X + b.Width/2 }

// A Connector leads from the bottom row of one box to the top row of another, through
// corners. Connectors of one Net carry the same value, and share cells.
type Connector struct {
	Edge
	Source, Target int // boxes
	Net            int
	Points         []Point
}

// A Section is part of the drawing, in coordinates of its own.
type Section struct {
	Boxes      []Box
	Connectors []Connector

	// Entry and Exit are the centres of the top rows of the boxes that it shares
	// with the sections before and after it. The last one's Exit is below all.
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

// A Layout lays out sections on demand, and keeps those that were used last.
type Layout struct {
	graph    Graph
	spacing  Spacing
	cuts     map[int]int
	ins      map[int][]Edge
	sections map[int]*Section
}

// New returns the layout of a graph.
func New(g Graph, spacing Spacing) *Layout {
	return &Layout{g, spacing, map[int]int{}, map[int][]Edge{}, map[int]*Section{}}
}

const (
	sectionSize = 96
	leeway      = 24 // how far a cut may move to where few edges cross
	keptItems   = 32 * sectionSize
)

// Sections returns how many there are.
func (l *Layout) Sections() int { return max((l.graph.Len()-2*leeway)/sectionSize, 0) + 1 }

// SectionOf returns the last section that has an item.
func (l *Layout) SectionOf(item int) int {
	k := min((item+leeway)/sectionSize, l.Sections()-1)
	if k > 0 && item < l.cut(k) {
		k--
	}
	return k
}

// Ins is [Graph.Ins], remembered.
func (l *Layout) Ins(item int) []Edge {
	edges, known := l.ins[item]
	if !known {
		edges = l.graph.Ins(item)
		l.ins[item] = edges
	}
	return edges
}

// cut returns the item that section k shares with the one before.
func (l *Layout) cut(k int) int {
	if cut, known := l.cuts[k]; known {
		return cut
	}
	first := k*sectionSize - leeway
	var crossing [2 * leeway]int
	for item := first; item < min(first+3*leeway, l.graph.Len()); item++ {
		for _, e := range l.Ins(item) {
			for over := max(e.From+1, first); e.From >= 0 && item-e.From <= 3*leeway && over < min(item, first+len(crossing)); over++ {
				crossing[over-first]++
			}
		}
	}
	l.cuts[k] = first + slices.Index(crossing[:], slices.Min(crossing[:]))
	return l.cuts[k]
}

// Section returns one of them.
func (l *Layout) Section(k int) *Section {
	if s := l.sections[k]; s != nil {
		return s
	}
	if len(l.ins) > keptItems {
		clear(l.ins)
		clear(l.sections)
	}
	b := builder{Layout: l, last: l.graph.Len() - 1, sharesFirst: k > 0, sharesLast: k < l.Sections()-1}
	if b.sharesFirst {
		b.first = l.cut(k)
	}
	if b.sharesLast {
		b.last = l.cut(k + 1)
	}
	l.sections[k] = b.build()
	return l.sections[k]
}
