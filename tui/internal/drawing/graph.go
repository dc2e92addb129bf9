// Package drawing renders a graph with collapsible modules, and moves a cursor through it.
package drawing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/train"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/layout"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A Zoom sets the size of boxes and the space between them.
type Zoom struct {
	Compact bool // boxes are labels without borders
	Tall    bool // boxes may have two lines, with a blank row between layers
	Wide    bool // boxes have room on their right for the output type
}

func (z Zoom) spacing() layout.Spacing {
	var s layout.Spacing
	if z.Compact || z.Tall {
		s.Rows = 1
	}
	if z.Wide && !z.Compact {
		s.Label = 20
	}
	return s
}

// graph adapts an [outline.View] to [layout.Graph].
type graph struct {
	*outline.View
	zoom Zoom
}

// edge returns the edge that brings a value to an item. It reports false if the edge is not drawn: the value is a constant, its producer is
// hidden, or omitsEdge applies.
func (g graph) edge(v model.Value, to int) (layout.Edge, bool) {
	e := layout.Edge{From: layout.NoItem, To: to, Value: v.Name()}
	if _, isConstant := outline.ConstantTensor(v); v.Graph() != g.Graph {
		return e, !isConstant
	}
	var shown bool
	e.From, shown = g.Find(ui.ProducerPlace(v))
	return e, shown && !g.omitsEdge(v, to)
}

// omitsEdge hides the edges into a collapsed backward pass, which reads nearly every value. Edges from other training nodes, such as the
// loss, stay.
func (g graph) omitsEdge(v model.Value, to int) bool {
	group := g.Item(to).Group
	return group != nil && group.Path == model.TrainingDomain+"/backward" &&
		(!ui.ProducerPlace(v).IsNode() || !train.Added(ui.ProducerPlace(v).Node))
}

func (g graph) InEdges(i int) (edges []layout.Edge) {
	seen := map[layout.Edge]bool{}
	add := func(e layout.Edge, drawn bool) {
		key := layout.Edge{From: e.From}
		if e.From == layout.NoItem {
			key.Value = e.Value
		}
		if drawn && !seen[key] && (e.From != i || g.Item(i).Group == nil) {
			edges, seen[key] = append(edges, e), true
		}
	}
	read := func(name string, v model.Value, defined bool) {
		if defined {
			add(g.edge(v, i))
		} else {
			add(layout.Edge{From: layout.NoItem, To: i, Value: name}, name != "")
		}
	}
	if at := g.Item(i).Place; at.Output > 0 {
		v, defined := g.Graph.Value(describe.PlaceName(at))
		read(describe.PlaceName(at), v, defined)
	}
	for _, n := range g.Nodes(i) {
		for slot, name := range n.Inputs() {
			v, defined := n.Input(slot)
			read(name, v, defined)
		}
		for _, v := range n.Captures() {
			add(g.edge(v, i))
		}
	}
	return edges
}

// outputs returns the values that an item defines.
func (g graph) outputs(i int) (values []model.Value) {
	if at := g.Item(i).Place; at.IsValue() {
		return []model.Value{at.Value}
	}
	for _, n := range g.Nodes(i) {
		hasOtherProducer := func(v model.Value) bool { return ui.ProducerPlace(v).Node != n }
		values = append(values, slices.DeleteFunc(describe.Values(ui.AtNode(n)), hasOtherProducer)...)
	}
	return values
}

func (g graph) OutEdges(i int) (edges []layout.Edge) {
	seen := map[int]bool{i: g.Item(i).Group != nil}
	for _, v := range g.outputs(i) {
		for _, at := range describe.Consumers(v) {
			if at.IsNode() {
				n, within := at.Node.Within(g.Graph)
				if !within {
					continue
				}
				at = ui.AtNode(n)
			}
			if to, shown := g.Find(at); shown && !seen[to] && !g.omitsEdge(v, to) {
				edges, seen[to] = append(edges, layout.Edge{From: i, To: to, Value: v.Name()}), true
			}
		}
	}
	return edges
}

// maxLabelWidth bounds each name or shape inside a box.
const maxLabelWidth = 28

// content returns the lines inside an item's box, and the colour of its border.
func (g graph) content(i int) ([]text.Line, themes.Role) {
	it := g.Item(i)
	var title, detail text.Line
	role := themes.Good
	switch {
	case it.Group != nil:
		role, title = themes.Heading, text.Join(text.New(themes.Heading, "▸ "), text.Name(themes.Heading, it.Group.Name, maxLabelWidth))
		detail = describe.GroupSize(it.Group)
	case it.IsNode():
		role, title, detail = describe.Family(it.Node), describe.Op(it.Node).ClipMiddle(maxLabelWidth).Bold(), constantLabel(it.Node)
		if len(describe.NestedGraphs(it.Node)) > 0 {
			title = text.Join(title, text.Muted(" ▸"))
		}
	default:
		icon := text.New(themes.Good, ui.IfElse(it.Output > 0, "◇ ", "◆ "))
		title = text.Join(icon, text.Name(themes.Good, describe.PlaceName(it.Place), maxLabelWidth))
	}
	switch {
	case g.zoom.Compact || detail.Width() == 0:
		return []text.Line{title}, role
	case g.zoom.Tall:
		return []text.Line{title, detail}, role
	}
	return []text.Line{text.Join(title, text.Space(1), detail)}, role
}

// constantLabel returns the shape of a node's largest weight, or else its scalar constant operand.
func constantLabel(n model.Node) (shown text.Line) {
	var largest int64
	for slot := range min(n.NumInputs(), 16) {
		v, ok := n.Input(slot)
		if !ok {
			continue
		}
		switch t, isConstant := outline.ConstantTensor(v); {
		case !isConstant || t.Len() <= largest:
		case summary.IsWeightTensor(t):
			largest, shown = t.Len(), text.New(themes.Weight, "["+strings.ReplaceAll(fmt.Sprint(t.Dims())[1:], " ", "×"))
			if len(t.Dims()) > 1 {
				shown = shown.Cut(1, shown.Width()-1)
			}
		case t.Elem().IsFloat() && t.InMemory() && shown == nil && n.NumInputs() == 2:
			if values, err := t.Floats(1); err == nil {
				shown = text.Newf(themes.Number, []string{"(%s, x)", "(x, %s)"}[min(slot, 1)], display.Approx(values[0]))
			}
		}
	}
	return shown.Clip(maxLabelWidth)
}

func (g graph) Size(i int) (width, height int) {
	lines, _ := g.content(i)
	for _, l := range lines {
		width = max(width, l.Width())
	}
	if g.zoom.Compact {
		return (width + 2) | 1, 1
	}
	return max(width+4, 9) | 1, len(lines) + 2
}

func (g graph) stubLabel(edges []layout.Edge, incoming bool) text.Line {
	name, role := edges[0].Value, themes.Muted
	v, defined := g.Graph.Value(name)
	if defined && ui.ProducerPlace(v).IsNode() && strings.Contains(name, "/") {
		name = cmp.Or(describe.ShortName(ui.ProducerPlace(v).Node), name)
	}
	label := "↑ "
	if !incoming {
		label = "↓ "
	} else if !defined {
		label, role = "✗ ", themes.Error
	}
	l := text.Join(text.New(role, label), text.Name(role, name, 18))
	if len(edges) > 1 && incoming {
		return text.Join(l, text.Muted(" +"+display.Count(len(edges)-1)))
	} else if len(edges) > 1 {
		return text.Join(l, text.Muted(" ×"+display.Count(len(edges))))
	}
	return l
}

func (g graph) StubWidth(edges []layout.Edge, incoming bool) int {
	return g.stubLabel(edges, incoming).Width()
}
