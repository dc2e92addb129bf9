// Package pane holds the screens that the digits choose.
package pane

import (
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/summary"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// nodes lists one graph: its inputs, its nodes and its outputs.
type nodes struct {
	app     ui.App
	browser *widget.Browser
	at      ui.Place

	inputs  []model.Port
	prefix  string // which all names share
	opWidth int
}

// NewNodes returns the Nodes pane.
func NewNodes(app ui.App) ui.Pane {
	p := &nodes{app: app}
	p.browser = widget.NewBrowser(app, func(row int, page *widget.Page) { describe.Page{Page: page, App: app}.Place(p.place(row)) }, func(row int) {
		p.at = p.place(row)
		app.State().Selected = p.at
	})
	p.browser.Header = p.header
	return p
}

func (p *nodes) Refresh() {
	at := p.at.In(p.app.State().Model())
	if at.Graph != p.at.Graph {
		p.enter(at.Graph)
	}
	p.at = at
	p.browser.SetRows(p.rows(), p.row(at))
	if row, ok := p.browser.Selected(); ok {
		p.at = p.place(row)
	}
}

func (p *nodes) enter(g *model.Graph) {
	p.inputs, p.prefix, p.opWidth = g.Inputs(), "", len("operator")
	for n := range g.Nodes() {
		name := describe.ShortName(n)
		if p.opWidth = max(p.opWidth, len(n.OpType())); n.Index() == 0 {
			p.prefix = name
		}
		for p.prefix != "" && (!strings.HasSuffix(p.prefix, "/") || !strings.HasPrefix(name, p.prefix)) {
			p.prefix = p.prefix[:strings.LastIndex(p.prefix[:len(p.prefix)-1], "/")+1]
		}
	}
	p.browser.Title = text.New(themes.Heading, describe.GraphPath(g))
	if p.prefix != "" {
		p.browser.Title = text.Join(p.browser.Title, text.Muted("  "+p.prefix))
	}
}

func (p *nodes) Show(place ui.Place) bool {
	if _, isWeight := place.Weight(); isWeight {
		return false
	}
	if place.IsValue() {
		place = ui.Source(place.Value)
	}
	if place.Graph != p.at.Graph {
		p.enter(place.Graph)
		p.at = place
		p.browser.SetRows(p.rows(), 0)
		p.browser.SetFilter("")
	}
	p.browser.Select(p.row(place))
	return true
}

func (p *nodes) row(place ui.Place) int {
	switch {
	case place.IsNode():
		return len(p.inputs) + place.Node.Index()
	case place.IsValue():
		return max(slices.IndexFunc(p.inputs, func(in model.Port) bool { return in.Name == place.Value.Name() }), 0)
	case place.Output > 0:
		return len(p.inputs) + place.Graph.NumNodes() + place.Output - 1
	}
	return 0
}

func (p *nodes) place(row int) ui.Place {
	g := p.at.Graph
	switch index := row - len(p.inputs); {
	case index >= g.NumNodes():
		return ui.AtOutput(g, index-g.NumNodes())
	case index >= 0:
		return ui.AtNode(g.Node(index))
	}
	if v, ok := g.Value(p.inputs[row].Name); ok {
		return ui.AtValue(v)
	}
	return ui.AtGraph(g)
}

func (p *nodes) rows() widget.Rows {
	return widget.Rows{
		Len: len(p.inputs) + p.at.Graph.NumNodes() + p.at.Graph.NumOutputs(), Draw: p.draw, Empty: "This graph is empty.",
		Match: func(row int, f widget.Filter) bool {
			place := p.place(row)
			if place.IsNode() {
				return f.Matches(place.Node.OpType(), describe.Name(place.Node))
			}
			return f.Matches(describe.Kind(place).String(), describe.PlaceName(place))
		},
	}
}

func (p *nodes) kindWidth(width int) int { return min(p.opWidth+2, max(width/5, 10)) }

// columns lays out a row. The name is given the width that is left for it.
func (p *nodes) columns(width int, index, op text.Line, name func(width int) text.Line, t, macs text.Line) text.Line {
	indexWidth, opWidth := len(strconv.Itoa(p.at.Graph.NumNodes())), p.kindWidth(width)
	l := text.Join(index.Right(indexWidth), text.Space(2), op.Fit(opWidth), text.Space(1))
	if macs = macs.Right(8); width < 76 {
		macs = nil
	}
	room := width - l.Width() - macs.Width()
	nameWidth := room / 2
	return text.Join(l, name(nameWidth-1).Fit(nameWidth), t.Squeeze(room-nameWidth).Fit(room-nameWidth), macs)
}

func (p *nodes) header(width int) text.Line {
	name := func(int) text.Line { return text.Muted("name") }
	return p.columns(width, nil, text.Muted("operator"), name, text.Muted("output ("+describe.InferredMark+" inferred)"), text.Muted("MACs"))
}

func (p *nodes) draw(row, width int) text.Line {
	s, place := p.app.State(), p.place(row)
	name, role := describe.PlaceName(place), themes.Plain
	var index, macs text.Line
	if n := place.Node; place.IsNode() {
		index, name = text.Muted(strconv.Itoa(n.Index())), strings.TrimPrefix(describe.ShortName(n), p.prefix)
		if n.Name() == "" {
			role = themes.Muted
		}
		if s.Analysed() {
			macs = text.New(themes.Number, summary.MACs(s.Types.Cost(n)))
		}
	}
	return p.columns(width, index, describe.Marked(s, place, describe.Kind(place), p.kindWidth(width)), func(width int) text.Line { return text.Name(role, name, width) }, describe.PlaceType(s, place), macs)
}

func (p *nodes) Actions() []ui.Action {
	toProducer, toConsumer := describe.EdgeActions(p.app, p.at)
	own := slices.Concat([]ui.Action{toProducer, toConsumer}, describe.NestingActions(p.app, p.at))
	return append(p.browser.Actions(own...), describe.CopyAction(p.app, p.at), metadataAction(p.app, p.at), sizesAction(p.app))
}

func (p *nodes) View(width, height int) []text.Line { return p.browser.View(width, height) }
