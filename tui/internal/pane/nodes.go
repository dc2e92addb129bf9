// Package pane holds the screens that the digits choose.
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

// nodes lists one graph: its inputs, its nodes and its outputs.
type nodes struct {
	foldable
	browser *widget.Browser
	at      ui.Place
	items   items

	of      *model.Graph // which these are about
	prefix  string       // which all names share
	opWidth int
}

// items is an [outline.View], or a flat list that needs no outline.
type items interface {
	Len() int
	Item(i int) outline.Item
	Find(ui.Place) (int, bool)
}

type flat struct {
	graph  *model.Graph
	inputs []model.Port
}

func (f flat) Len() int { return len(f.inputs) + f.graph.NumNodes() + f.graph.NumOutputs() }

func (f flat) Item(row int) outline.Item {
	switch index := row - len(f.inputs); {
	case index >= f.graph.NumNodes():
		return outline.Item{Place: ui.AtOutput(f.graph, index-f.graph.NumNodes())}
	case index >= 0:
		return outline.Item{Place: ui.AtNode(f.graph.Node(index))}
	}
	if v, ok := f.graph.Value(f.inputs[row].Name); ok {
		return outline.Item{Place: ui.AtValue(v)}
	}
	return outline.Item{Place: ui.AtGraph(f.graph)}
}

func (f flat) Find(at ui.Place) (int, bool) {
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
	p := &nodes{foldable: foldable{app: app}}
	p.browser = widget.NewBrowser(app, func(row int, page *widget.Page) { p.describe(p.items.Item(row), page) }, func(row int) {
		p.at = p.items.Item(row).Place
		app.State().Selected = p.at
	})
	p.browser.Header = p.header
	p.refold = func(find func(*outline.View) int) {
		row := p.list()
		if view, folded := p.items.(*outline.View); folded {
			row = find(view)
		}
		p.browser.Select(row)
	}
	return p
}

func (p *nodes) Refresh() {
	p.at = p.at.In(p.app.State().Model())
	if p.at.Graph != p.of {
		p.list()
	} else {
		row, _ := p.browser.Selected()
		p.browser.SetRows(p.rows(), row)
	}
	if row, ok := p.browser.Selected(); ok {
		p.at = p.items.Item(row).Place
	}
}

// list makes the rows anew, and returns that of the selected place.
func (p *nodes) list() int {
	g := p.at.Graph
	if g != p.of {
		p.measure(g)
	}
	if (p.Folds || p.HideShapes) && p.has(g, func() { p.refold(finding(p.at)) }) {
		p.items = p.outline.View(&p.Folding)
	} else {
		p.items = flat{g, g.Inputs()}
	}
	row, _ := p.items.Find(p.at)
	p.browser.SetRows(p.rows(), row)
	return row
}

// measure looks at a sample of a large graph.
func (p *nodes) measure(g *model.Graph) {
	const sample = 2000
	p.of, p.prefix, p.opWidth = g, "", len("operator")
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
	p.browser.Title = text.Separated(text.Space(2), text.New(themes.Heading, describe.GraphPath(g)), text.Muted(p.prefix))
}

func (p *nodes) Show(place ui.Place) bool {
	if _, isWeight := place.Weight(); isWeight {
		return false
	}
	if place.IsValue() {
		place = ui.Source(place.Value)
	}
	if place == p.at {
		p.app.State().Selected = place
		return true
	}
	p.at = place
	if place.Graph != p.of {
		p.list()
		p.browser.SetFilter("")
		p.at = place
	}
	if view, folded := p.items.(*outline.View); folded {
		if _, refolded := p.reveal(view, place); refolded {
			p.list()
		}
	}
	row, _ := p.items.Find(place)
	p.browser.Select(row)
	return true
}

func (p *nodes) rows() widget.Rows {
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

func (p *nodes) Actions() []ui.Action {
	var own []ui.Action
	row, ok := p.browser.Selected()
	if !ok && p.items.Len() > 0 { // the filter hides the selection
		return p.browser.Actions()
	}
	var it outline.Item
	if ok {
		it = p.items.Item(row)
	}
	if _, folded := p.items.(*outline.View); folded && p.Folds {
		own = p.itemActions(it)
	}
	marked, marking := surgery.MarkedActions(p.app), p.markingActions(it)
	if p.browser.Filter() != "" {
		marking[1].Label = "mark all"
	}
	if len(marked) > 0 || p.browser.Filter() != "" {
		marked, marking = append(marked, marking...), nil
	}
	if it.Group != nil {
		return p.unfoldingToFilter(slices.Concat(p.browser.Actions(append(marked, own...)...), marking, p.viewActions(p.at)))
	}
	toProducer, toConsumer := describe.EdgeActions(p.app, p.at)
	own = slices.Concat(marked, []ui.Action{toProducer, toConsumer}, describe.NestingActions(p.app, p.at), own)
	return p.unfoldingToFilter(slices.Concat(p.browser.Actions(own...), placeActions(p.app, p.at), marking, p.viewActions(p.at)))
}

func (p *nodes) markingActions(it outline.Item) []ui.Action {
	all := ui.Do("V", "", "Mark or unmark all the nodes that the filter shows", func() {
		var shown []model.Node
		for position := range p.browser.Len() {
			if it := p.items.Item(p.browser.Row(position)); !it.Open {
				shown = append(shown, p.nodesOf(it)...)
			}
		}
		p.app.State().ToggleMarks(shown...)
	})
	return []ui.Action{p.markAction(it, func() { p.browser.Move(1) }), all}
}

// unfoldingToFilter makes the filter see every node.
func (p *nodes) unfoldingToFilter(actions []ui.Action) []ui.Action {
	if filter, ok := ui.Find(actions, "/"); ok && p.Folds {
		actions[slices.IndexFunc(actions, func(a ui.Action) bool { return a.Keys[0] == "/" })].Run = func() {
			p.Folds = false
			p.list()
			filter.Run()
		}
	}
	return actions
}

func (p *nodes) View(width, height int) []text.Line {
	p.browser.Foot = markCount(p.app.State())
	return p.browser.View(width, height)
}
