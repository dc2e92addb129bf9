// Package pane holds the screens of the tab bar, except for the Run pane.
package pane

import (
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/surgery"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// nodesPane lists one graph: its inputs, its nodes and its outputs.
type nodesPane struct {
	moduleTree
	list  *widget.ListDetail
	at    ui.Place
	items itemList

	graph   *model.Graph // the graph that items lists
	prefix  string       // the common prefix of all node names
	opWidth int
}

// itemList is an [outline.View], or a flat list that needs no outline.
type itemList interface {
	Len() int
	Item(i int) outline.Item
	Find(ui.Place) (int, bool)
}

type flatList struct {
	graph  *model.Graph
	inputs []model.Port
}

func (f flatList) Len() int { return len(f.inputs) + f.graph.NumNodes() + f.graph.NumOutputs() }

func (f flatList) Item(row int) outline.Item {
	switch index := row - len(f.inputs); {
	case index >= f.graph.NumNodes():
		return outline.Item{Place: ui.AtOutput(f.graph, index-f.graph.NumNodes())}
	case index >= 0:
		return outline.Item{Place: ui.AtNode(f.graph.Node(index))}
	}
	return outline.Item{Place: ui.AtName(f.graph, f.inputs[row].Name)}
}

func (f flatList) Find(at ui.Place) (int, bool) {
	switch {
	case at.IsNode():
		return len(f.inputs) + at.Node.Index(), true
	case at.IsValue():
		return max(slices.IndexFunc(f.inputs, func(in model.Port) bool { return in.Name == at.Value.Name() }), 0), true
	case at.Output > 0:
		return len(f.inputs) + f.graph.NumNodes() + at.Output - 1, true
	}
	return 0, true
}

// NewNodes returns the Nodes pane.
func NewNodes(app ui.App) ui.Pane {
	p := &nodesPane{moduleTree: moduleTree{app: app}}
	p.list = widget.NewListDetail(app, func(row int, page *widget.Page) { p.describe(p.items.Item(row), page) }, func(row int) {
		p.at = p.items.Item(row).Place
		app.State().Selected = p.at
	})
	p.list.Header = p.header
	p.rebuild = func(find func(*outline.View) int) {
		row := p.rebuildRows()
		if view, isOutline := p.items.(*outline.View); isOutline {
			row = find(view)
		}
		p.list.Select(row)
	}
	return p
}

func (p *nodesPane) Refresh() {
	p.at = p.at.In(p.app.State().Model())
	if p.at.Graph != p.graph {
		p.rebuildRows()
	} else {
		row, _ := p.list.Selected()
		p.list.SetRows(p.rows(), row)
	}
	if row, ok := p.list.Selected(); ok {
		p.at = p.items.Item(row).Place
	}
}

// rebuildRows rebuilds the rows, and returns the row of the selected place.
func (p *nodesPane) rebuildRows() int {
	g := p.at.Graph
	if g != p.graph {
		p.measure(g)
	}
	if (p.ByModule || p.HideShapeNodes) && p.ensureOutline(g, func() { p.rebuild(findPlace(p.at)) }) {
		p.items = p.outline.View(&p.ViewState)
	} else {
		p.items = flatList{g, g.Inputs()}
	}
	row, _ := p.items.Find(p.at)
	p.list.SetRows(p.rows(), row)
	return row
}

// measure finds the operator column's width and the common name prefix, from a sample if the graph is large.
func (p *nodesPane) measure(g *model.Graph) {
	const sample = 2000
	p.graph, p.prefix, p.opWidth = g, "", len("operator")
	for i := 0; i < g.NumNodes(); i += 1 + g.NumNodes()/sample {
		name := describe.ShortName(g.Node(i))
		p.opWidth = max(p.opWidth, len(g.Node(i).OpType()))
		if i == 0 {
			p.prefix = name
		}
		for p.prefix != "" && (!strings.HasSuffix(p.prefix, "/") || !strings.HasPrefix(name, p.prefix)) {
			p.prefix = p.prefix[:strings.LastIndex(p.prefix[:len(p.prefix)-1], "/")+1]
		}
	}
	p.list.Title = text.JoinWith(text.Space(2), text.New(themes.Heading, describe.GraphPath(g)), text.Muted(p.prefix))
}

func (p *nodesPane) Show(place ui.Place) bool {
	if _, isWeight := place.Initializer(); isWeight {
		return false
	}
	if place.IsValue() {
		place = ui.ProducerPlace(place.Value)
	}
	if place == p.at {
		p.app.State().Selected = place
		return true
	}
	p.at = place
	if place.Graph != p.graph {
		p.rebuildRows()
		p.list.SetFilter("")
		p.at = place
	}
	if view, isOutline := p.items.(*outline.View); isOutline {
		if _, needsRebuild := p.reveal(view, place); needsRebuild {
			p.rebuildRows()
		}
	}
	row, _ := p.items.Find(place)
	p.list.Select(row)
	return true
}

func (p *nodesPane) rows() widget.Rows {
	return widget.Rows{
		Len: p.items.Len(), Draw: p.draw, Empty: "This graph is empty.",
		Match: func(row int, f widget.Filter) bool {
			it := p.items.Item(row)
			if it.IsNode() {
				return f.Matches(it.Node.OpType(), describe.Name(it.Node))
			}
			return f.Matches(describe.Kind(it.Place).String(), describe.PlaceName(it.Place))
		},
	}
}

func (p *nodesPane) Actions() []ui.Action {
	var actions []ui.Action
	row, ok := p.list.Selected()
	if !ok && p.items.Len() > 0 { // the filter hides the selection
		return p.list.Actions()
	}
	var it outline.Item
	if ok {
		it = p.items.Item(row)
	}
	if _, isOutline := p.items.(*outline.View); isOutline && p.ByModule {
		actions = p.itemActions(it)
	}
	marked, marking := surgery.MarkedActions(p.app), p.markingActions(it)
	if p.list.Filter() != "" {
		marking[1].Label = "mark all"
	}
	if len(marked) > 0 || p.list.Filter() != "" {
		marked, marking = append(marked, marking...), nil
	}
	if it.Group != nil {
		return p.ungroupBeforeFilter(slices.Concat(p.list.Actions(append(marked, actions...)...), marking, p.viewActions(p.at)))
	}
	toProducer, toConsumer := describe.EdgeActions(p.app, p.at)
	actions = slices.Concat(marked, []ui.Action{toProducer, toConsumer}, describe.NestingActions(p.app, p.at), actions)
	return p.ungroupBeforeFilter(slices.Concat(p.list.Actions(actions...), placeActions(p.app, p.at), marking, p.viewActions(p.at)))
}

func (p *nodesPane) markingActions(it outline.Item) []ui.Action {
	all := ui.Bind("V", "", "Mark or unmark all the nodes that the filter shows", func() {
		var shown []model.Node
		for position := range p.list.Len() {
			if it := p.items.Item(p.list.Row(position)); !it.Expanded {
				shown = append(shown, p.nodesOf(it)...)
			}
		}
		p.app.State().ToggleMarks(shown...)
	})
	return []ui.Action{p.markAction(it, func() { p.list.Move(1) }), all}
}

// ungroupBeforeFilter makes the filter key turn off the grouping by module first, so that the filter sees every node.
func (p *nodesPane) ungroupBeforeFilter(actions []ui.Action) []ui.Action {
	if filter, ok := ui.FindAction(actions, "/"); ok && p.ByModule {
		actions[slices.IndexFunc(actions, func(a ui.Action) bool { return a.Keys[0] == "/" })].Run = func() {
			p.ByModule = false
			p.rebuildRows()
			filter.Run()
		}
	}
	return actions
}

func (p *nodesPane) View(width, height int) []text.Line {
	p.list.Footer = markCount(p.app.State())
	return p.list.View(width, height)
}
