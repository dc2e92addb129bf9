package runpane

import (
	"slices"

	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/inspector"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A viewTab is one entry of the table's own tab bar.
type viewTab struct {
	view             ui.RunView
	key, title, help string
}

var viewTabs = []viewTab{
	{ui.ValuesView, "v", "Values", "Show the range of each value"},
	{ui.ProfileView, "p", "Profile", "Show time, multiply-accumulates, weights and memory"},
	{ui.CompareView, "c", "Compare", "Show each value's error against another model or engine; press again to choose which"},
	{ui.QuantizationView, "b", "Quantization", "Show the scale, range and levels used of each quantized tensor"},
}

func (p *pane) tabs() []viewTab {
	if p.isQuantized {
		return viewTabs
	}
	return viewTabs[:ui.QuantizationView]
}

func (p *pane) switchView(view ui.RunView) {
	run := &p.app.State().Run
	if view == ui.CompareView && (run.Reference == nil || run.View == view) {
		running.ChooseReference(p.app)
		return
	}
	if run.View = view; view == ui.CompareView || view == ui.QuantizationView || view == ui.ValuesView && run.Recording == nil {
		running.UpdateView(p.app)
	}
	running.RefineTimings(p.app)
	p.Refresh()
}

func (p *pane) Actions() []ui.Action {
	run := &p.app.State().Run
	var first, later []ui.Action
	if run.Recording == nil || p.app.State().RunIsOutdated() {
		first = append(first, running.RunAction(p.app))
	}
	first = slices.Concat(first, float32Action(p.app), running.SampleAction(p.app))
	switchEngine := ui.Bind("o", "", "Run on the other engine: onnxruntime, or the built-in one", func() { running.SwitchEngine(p.app) })
	if hasUnsupportedOperator(run.Recording) || run.Err != nil && run.Settings.UseRuntime {
		switchEngine.Label = ui.IfElse(run.Settings.UseRuntime, "built-in engine", "onnxruntime")
	}
	first = append(first, switchEngine)
	r := p.selectedRow()
	if p.table.cause.Graph != nil && (r == nil || r.at != p.table.cause) {
		first = append(first, ui.Bind("n", "cause", "Select the node that caused the problem described above the table", p.selectCause))
	}
	if r != nil {
		rowFirst, others := p.rowActions(r)
		first, later = append(first, rowFirst...), others
	}
	if p.currentTab() == ui.ProfileView {
		next := (p.grouping + 1) % groupingCount
		first = append(first, ui.Bind("z", "by "+next.String(), "Group the profile by module, by operator or by node", func() {
			p.grouping = next
			p.Refresh()
		}))
	}
	first = append(first, ui.Bind("e", "inputs", "Choose the inputs, their sizes, the seed and the engine", func() {
		running.EditSettings(p.app)
	}))
	if len(p.table.rows) > 0 {
		first = append(first, ui.Bind("s", "sort", "Choose the sort column; choose it again to reverse the order", p.chooseOrder))
	}
	later = append(later,
		ui.Bind("a", "report", "Show the run's full report, with its inputs and outputs", p.showReport),
		ui.Bind("w", "", "Give the table the whole width, or show the detail again", func() { p.hideDetail = !p.hideDetail }))
	if p.currentTab() == ui.ValuesView {
		later = append(later, ui.Bind("H", "", "Hide or show the nodes that only compute shapes", func() {
			p.showsShapeNodes = !p.showsShapeNodes
			p.Refresh()
		}))
	}
	for _, tab := range p.tabs() {
		later = append(later, ui.Bind(tab.key, "", tab.help, func() { p.switchView(tab.view) }))
	}
	return append(p.list.Actions(first...), later...)
}

// selectCause selects the row of the cause, or jumps to another pane if the cause has no row.
func (p *pane) selectCause() {
	if !p.selectPlace(p.table.cause) {
		p.app.JumpTo(p.table.cause)
	}
}

// rowActions returns the keys that come first in the footer, and the others.
func (p *pane) rowActions(r *row) (first, later []ui.Action) {
	if r.group != nil {
		return []ui.Action{ui.Bind("right", "list nodes", "List the nodes of this module or operator", func() {
			p.listNodes(r.group)
		}).Or("l")}, nil
	}
	at, exists := p.currentPlace(r)
	if !exists {
		return nil, nil
	}
	first = append(first, ui.Bind("right", "go there", "Go to the node", func() { p.app.JumpTo(at) }).Or("l"))
	value := r.value
	if values := describe.Values(r.at); value == (model.Value{}) && len(values) > 0 {
		value = values[0]
	}
	if value != (model.Value{}) && (value.IsWeight() || p.app.State().Run.Recording.Value(value) != nil) {
		first = append(first, ui.Bind("i", "inspect", "See the value's statistics, heat map and numbers", func() {
			inspector.OpenValue(p.app, value)
		}))
	}
	first = append(first, running.ScopeActions(p.app, at)...)
	around := at
	if !at.IsNode() { // a weight or an input
		around = append(describe.Consumers(at.Value), at)[0]
	}
	if reproducer := running.ReproducerAction(p.app, around); r.severity == themes.Error {
		first = append(first, reproducer...)
	} else {
		later = reproducer
	}
	return first, append(later, describe.CopyAction(p.app, at))
}

// listNodes lets the user jump to one of a group's nodes, which are sorted like the table.
func (p *pane) listNodes(g *group) {
	t := &table{columns: p.table.columns, sortBy: p.table.sortBy}
	for i, n := range g.nodes {
		t.rows = append(t.rows, row{at: ui.AtNode(n), position: i})
	}
	t.sort()
	dialog.Choose(p.app, g.name, widget.Rows{
		Len: len(t.rows), Draw: func(i, width int) text.Line { return t.layOut(width).row(&t.rows[i]) },
		Match: func(i int, f widget.Filter) bool {
			return f.Matches(t.rows[i].at.Node.OpType(), describe.Name(t.rows[i].at.Node))
		},
	}, func(i int) { p.app.JumpTo(t.rows[i].at) })
}

func (p *pane) chooseOrder() {
	dialog.ChooseByLabel(p.app, "Sort by", p.table.sortChoices(), func(column string) string { return column }, p.sortBy)
}

func (p *pane) sortBy(column string) {
	p.orders[p.currentTab()] = sortOrder{column, column == p.table.sortBy && !p.shownKey.order.reversed}
	p.Refresh()
}
