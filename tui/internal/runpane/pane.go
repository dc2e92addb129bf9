// Package runpane is the Run pane. It shows the results of a run as findings (sentences above the table), as a plot over the nodes, and as
// a table.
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
	app    ui.App
	list   *widget.ListDetail
	table  *table
	layout tableLayout
	image  inputImage

	// shownKey identifies the table on screen, and wantedKey the table that is being built.
	shownKey, wantedKey tableKey

	orders     map[ui.RunView]sortOrder
	grouping   grouping
	hideDetail bool // the table gets the whole width

	showsShapeNodes bool
	isQuantized     bool

	// selected is the selection that this pane last saw, to detect a change by another pane.
	selected ui.Place
}

// New returns the Run pane.
func New(app ui.App) ui.Pane {
	p := &pane{app: app, table: &table{}, orders: map[ui.RunView]sortOrder{}}
	p.list = widget.NewListDetail(app, p.describe, func(i int) {
		if at, exists := p.currentPlace(&p.table.rows[i]); exists {
			p.selected, app.State().Selected = at, at
		}
	})
	p.list.Header = func(width int) text.Line {
		return p.layOut(width).header(p.table.sortBy, p.shownKey.order.reversed, p.sortBy)
	}
	return p
}

// currentTab returns the view to show. Before the first run, the static profile replaces the values.
func (p *pane) currentTab() ui.RunView {
	run := &p.app.State().Run
	if run.View == ui.ValuesView && run.Recording == nil {
		return ui.ProfileView
	}
	return run.View
}

func (p *pane) layOut(width int) tableLayout {
	if p.layout.width != width {
		p.layout = p.table.layOut(width)
	}
	return p.layout
}

// backgroundTableNodes is the node count from which a table is built in the background.
const backgroundTableNodes = 4000

func (p *pane) Refresh() {
	s := p.app.State()
	run := s.Run
	p.isQuantized = running.HasQuantization(s)
	key := tableKey{view: p.currentTab(), order: p.orders[p.currentTab()], profile: run.Profile}
	switch key.view {
	case ui.ValuesView:
		key.showsShapeNodes = p.showsShapeNodes
	case ui.ProfileView:
		if key.grouping = p.grouping; run.Profile == nil {
			key.types = s.Types
		}
	case ui.CompareView:
		key.comparison = run.Comparison
	case ui.QuantizationView:
		key.quantization = run.Quantization
	}
	isNew := key != p.wantedKey
	switch p.wantedKey = key; {
	case key == p.shownKey:
		i, _ := p.list.Selected()
		p.list.SetRows(p.rows(), i)
		p.syncSelection()
	case key.view == ui.ProfileView && key.profile == nil && key.types == nil:
		p.setTable(key, &table{empty: "Computing the costs…"})
	case s.Summary.Nodes+s.Summary.NestedNodes < backgroundTableNodes:
		p.setTable(key, tableSource{&run, key}.build())
	case isNew:
		p.app.Background(func(context.Context) func() {
			built := tableSource{&run, key}.build()
			return func() {
				if p.wantedKey == key {
					p.setTable(key, built)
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

// setTable shows a table. The cursor goes to the cause of a new result, to the top of a sorted table, or else to the selected place.
func (p *pane) setTable(key tableKey, t *table) {
	isOtherIterationOrCall := p.app.State().Run.Focus != nil && key.view == p.shownKey.view
	isResorted := (key.order != p.shownKey.order || key.showsShapeNodes != p.shownKey.showsShapeNodes) && key.view == p.shownKey.view
	if key.view != p.shownKey.view || key.grouping != p.shownKey.grouping {
		p.list.SetFilter("")
	}
	p.table, p.shownKey, p.layout = t, key, tableLayout{}
	p.list.SetRows(p.rows(), 0)
	switch {
	case len(t.rows) == 0:
	case !isOtherIterationOrCall && !isResorted && p.selectPlace(t.cause):
	case (isOtherIterationOrCall || t.sortBy == modelOrder) && p.selectPlace(p.app.State().Selected):
	case p.list.Filter() == "": // the user has not chosen this row, so keep the shared selection
		selected := p.app.State().Selected
		p.list.Select(0)
		p.selected, p.app.State().Selected = selected, selected
	}
}

// syncSelection moves to the place that the user has selected in another pane.
func (p *pane) syncSelection() {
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
		p.list.Select(i)
	}
	return i >= 0
}

// selectPosition selects the smallest row that covers a position in model order.
func (p *pane) selectPosition(position int) {
	best := -1
	for i, r := range p.table.rows {
		covers := r.position <= position && position <= r.last
		if covers && (best < 0 || r.last-r.position < p.table.rows[best].last-p.table.rows[best].position) {
			best = i
		}
	}
	if best >= 0 {
		p.list.Select(best)
	}
}

func (p *pane) selectedRow() *row {
	if i, ok := p.list.Selected(); ok {
		return &p.table.rows[i]
	}
	return nil
}
