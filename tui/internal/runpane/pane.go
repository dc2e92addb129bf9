// Package runpane is the Run pane: what a run has found, in words, as a plot along the model, and as a table.
package runpane

import (
	"context"
	"slices"

	"onnxtui/internal/base/module"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type pane struct {
	app     ui.App
	browser *widget.Browser
	table   *table
	layout  layout
	picture picture

	// shown is the table's key, and wanted that of a table that is being made.
	shown, wanted tableKey

	orders   map[ui.RunView]order
	grouping grouping
	isWide   bool // the table has the width of the detail too

	showsShapes bool
	isQuantized bool

	// selected is the place that this pane last knew of.
	selected ui.Place
}

// New returns the Run pane.
func New(app ui.App) ui.Pane {
	p := &pane{app: app, table: &table{}, orders: map[ui.RunView]order{}}
	p.browser = widget.NewBrowser(app, p.describe, func(i int) {
		if at, exists := p.current(&p.table.rows[i]); exists {
			p.selected, app.State().Selected = at, at
		}
	})
	p.browser.Header = func(width int) text.Line {
		return p.layOut(width).header(p.table.sortBy, p.shown.order.reversed, p.sortBy)
	}
	return p
}

// view returns the one that is shown. Until there are values, the costs that need no run stand in for them.
func (p *pane) view() ui.RunView {
	run := &p.app.State().Run
	if run.View == ui.ValuesView && run.Recording == nil {
		return ui.ProfileView
	}
	return run.View
}

func (p *pane) layOut(width int) layout {
	if p.layout.width != width {
		p.layout = p.table.layOut(width)
	}
	return p.layout
}

// slowTable is the count of nodes from which a table is made in the background.
const slowTable = 4000

func (p *pane) Refresh() {
	s := p.app.State()
	run := s.Run
	p.isQuantized = running.HasQuantization(s)
	key := tableKey{view: p.view(), order: p.orders[p.view()], measured: run.Profile}
	switch key.view {
	case ui.ValuesView:
		key.showsShapes = p.showsShapes
	case ui.ProfileView:
		if key.grouping = p.grouping; run.Profile == nil {
			key.types = s.Types
		}
	case ui.CompareView:
		key.comparison = run.Comparison
	case ui.QuantizationView:
		key.quantization = run.Quantization
	}
	isNew := key != p.wanted
	switch p.wanted = key; {
	case key == p.shown:
		i, _ := p.browser.Selected()
		p.browser.SetRows(p.rows(), i)
		p.follow()
	case key.view == ui.ProfileView && key.measured == nil && key.types == nil:
		p.show(key, &table{empty: "Working out the costs…"})
	case s.Summary.Nodes < slowTable:
		p.show(key, source{&run, key}.build())
	case isNew:
		p.app.Background(func(context.Context) func() {
			made := source{&run, key}.build()
			return func() {
				if p.wanted == key {
					p.show(key, made)
				}
			}
		})
	}
}

func (p *pane) rows() widget.Rows {
	t := p.table
	return widget.Rows{
		Len: len(t.rows), Empty: t.empty,
		Draw: func(i, width int) text.Line { return p.layOut(width).row(&t.rows[i]) },
		Match: func(i int, f widget.Filter) bool {
			r := &t.rows[i]
			if r.group != nil {
				return f.Matches(r.name())
			}
			return f.Matches(r.name(), describe.PlaceName(r.at), describe.Kind(r.at).String(), module.OfWeight(r.value))
		},
	}
}

// show puts the cursor on the cause of what is new, at the top of a sorted table, or else where it was.
func (p *pane) show(key tableKey, t *table) {
	isRefocused := p.app.State().Run.Focus != nil && key.view == p.shown.view
	isResorted := (key.order != p.shown.order || key.showsShapes != p.shown.showsShapes) && key.view == p.shown.view
	if key.view != p.shown.view || key.grouping != p.shown.grouping {
		p.browser.SetFilter("")
	}
	p.table, p.shown, p.layout = t, key, layout{}
	p.browser.SetRows(p.rows(), 0)
	switch {
	case len(t.rows) == 0:
	case !isRefocused && !isResorted && p.selectPlace(t.cause):
	case (isRefocused || t.sortBy == modelOrder) && p.selectPlace(p.app.State().Selected):
	case p.browser.Filter() == "": // the person has not chosen this row, so other panes do not follow
		selected := p.app.State().Selected
		p.browser.Select(0)
		p.selected, p.app.State().Selected = selected, selected
	}
}

// follow moves to what the person has selected in another pane.
func (p *pane) follow() {
	if at := p.app.State().Selected; at != p.selected {
		p.selected = at
		p.selectPlace(at)
	}
}

// selectPlace moves to the first row of a place in any snapshot, if there is one.
func (p *pane) selectPlace(at ui.Place) bool {
	if at.Graph == nil || len(p.table.rows) == 0 || p.table.rows[0].group != nil {
		return false
	}
	at = at.In(p.table.rows[0].at.Graph.Model())
	i := slices.IndexFunc(p.table.rows, func(r row) bool { return r.at == at })
	if i >= 0 {
		p.browser.Select(i)
	}
	return i >= 0
}

// selectPosition moves to the smallest row that holds a position along the model.
func (p *pane) selectPosition(position int) {
	best := -1
	for i, r := range p.table.rows {
		if r.position <= position && position <= r.last && (best < 0 || r.last-r.position < p.table.rows[best].last-p.table.rows[best].position) {
			best = i
		}
	}
	if best >= 0 {
		p.browser.Select(best)
	}
}

func (p *pane) selectedRow() *row {
	if i, ok := p.browser.Selected(); ok {
		return &p.table.rows[i]
	}
	return nil
}
