package layout_test

import (
	"fmt"
	"image"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/tui/internal/layout"
)

type graph struct {
	sizes []image.Point
	edges []layout.Edge
}

func (g graph) Len() int { return len(g.sizes) }

func (g graph) InEdges(item int) []layout.Edge {
	return slices.DeleteFunc(slices.Clone(g.edges), func(e layout.Edge) bool { return e.To != item })
}

func (g graph) OutEdges(item int) []layout.Edge {
	return slices.DeleteFunc(slices.Clone(g.edges), func(e layout.Edge) bool { return e.From != item })
}

func (g graph) Size(item int) (width, height int) { return g.sizes[item].X, g.sizes[item].Y }
func (g graph) StubWidth([]layout.Edge, bool) int { return 6 }

// anyGraph has mostly short edges, and some that are long, shared, backward or dangling.
func anyGraph(t *rapid.T) graph {
	var g graph
	count, seen := rapid.OneOf(rapid.IntRange(0, 20), rapid.IntRange(100, 330)).Draw(t, "items"), map[[2]int]bool{}
	for to := range count {
		g.sizes = append(g.sizes, image.Pt(2*rapid.IntRange(1, 9).Draw(t, "width")+1, rapid.IntRange(1, 4).Draw(t, "height")))
		near := rapid.IntRange(max(to-4, -1), to-1)
		for _, from := range rapid.SliceOfN(rapid.OneOf(near, near, near, rapid.IntRange(-1, count-1)), 0, 11).Draw(t, "from") {
			if !seen[[2]int{from, to}] {
				seen[[2]int{from, to}] = true
				g.edges = append(g.edges, layout.Edge{From: from, To: to, Value: fmt.Sprint(from, rapid.IntRange(0, 1).Draw(t, "slot"))})
			}
		}
	}
	return g
}

func area(b layout.Box) image.Rectangle { return image.Rect(b.X, b.Y, b.X+b.Width, b.Y+b.Height) }

func checkEdge(t *rapid.T, s *layout.Section, w layout.RoutedEdge) {
	source, target := area(s.Boxes[w.Source]), area(s.Boxes[w.Target])
	first, last := image.Point(w.Points[0]), image.Point(w.Points[len(w.Points)-1])
	if !first.In(source) || first.Y != source.Max.Y-1 || !last.In(target) || last.Y != target.Min.Y {
		t.Fatalf("%v does not join %v and %v", w, source, target)
	}
	for i, to := range w.Points[1:] {
		from := w.Points[i]
		if from.X != to.X && from.Y != to.Y || to.Y < from.Y {
			t.Fatalf("%v slants or climbs", w)
		}
		cells := image.Rect(min(from.X, to.X), from.Y, max(from.X, to.X)+1, to.Y+1)
		for j, b := range s.Boxes {
			if j != w.Source && j != w.Target && cells.Overlaps(area(b)) {
				t.Fatalf("%v runs through %v", w, b)
			}
		}
	}
}

func TestBoxesNeverOverlapAndEveryEdgeIsDrawnOrStubbed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t)
		l := layout.New(g, layout.Spacing{Rows: rapid.IntRange(0, 1).Draw(t, "rows"), Label: rapid.IntRange(0, 9).Draw(t, "label")})
		arrives, leaves := map[layout.Edge]int{}, map[layout.Edge]int{}
		var whole []image.Rectangle // the boxes of all sections
		var origin image.Point
		for k := range l.NumSections() {
			s := l.Section(k)
			origin = origin.Sub(image.Point(s.Entry))
			for i, b := range s.Boxes {
				isShared := k > 0 && i == 0
				Equal(t, slices.ContainsFunc(whole, area(b).Add(origin).Overlaps), isShared)
				whole = append(whole, area(b).Add(origin))
				for _, e := range b.Edges {
					map[bool]map[layout.Edge]int{true: arrives, false: leaves}[b.Incoming][e]++
				}
			}
			for _, w := range s.Edges {
				if checkEdge(t, s, w); s.Boxes[w.Source].Item != layout.NoItem && s.Boxes[w.Target].Item != layout.NoItem {
					arrives[w.Edge]++
					leaves[w.Edge]++
				}
			}
			origin = origin.Add(image.Point(s.Exit))
		}
		for _, e := range g.edges {
			if arrives[e] != 1 || e.From != layout.NoItem && leaves[e] != 1 {
				t.Fatalf("%v arrives %d times and leaves %d", e, arrives[e], leaves[e])
			}
		}
		for item := range g.Len() {
			_, ok := l.Section(l.SectionOf(item)).Box(item)
			Equal(t, ok, true)
		}
	})
}

func TestASectionDoesNotDependOnTheOrderOfVisits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t)
		walked, jumped := layout.New(g, layout.Spacing{}), layout.New(g, layout.Spacing{})
		for k := range walked.NumSections() {
			walked.Section(k)
		}
		last := walked.NumSections() - 1
		Equal(t, jumped.Section(last), walked.Section(last))
	})
}
