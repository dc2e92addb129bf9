package pane

import (
	"cmp"
	"slices"

	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/stats"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/inspector"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type weightRow struct {
	summary.Weight
	fileIndex int // the position in the file
	stats     *stats.Stats
}

func (w weightRow) place() ui.Place { return ui.AtName(w.Graph, w.Name) }

func (w weightRow) useCount() int {
	if at := w.place(); at.IsValue() {
		return len(at.Value.Uses())
	}
	return 0
}

// A sortOrder is one way to sort the initializers.
type sortOrder struct {
	name    string
	compare func(a, b weightRow) int
}

func sortOrders() []sortOrder {
	return []sortOrder{
		{"file order", func(a, b weightRow) int { return cmp.Compare(a.fileIndex, b.fileIndex) }},
		{"size", func(a, b weightRow) int { return cmp.Compare(b.Size(), a.Size()) }},
		{"name", func(a, b weightRow) int { return cmp.Compare(a.Name, b.Name) }},
		{"type", func(a, b weightRow) int { return cmp.Compare(a.Elem().String(), b.Elem().String()) }},
		{"uses", func(a, b weightRow) int { return cmp.Compare(a.useCount(), b.useCount()) }},
	}
}

type initializersPane struct {
	app       ui.App
	list      *widget.ListDetail
	snapshot  *model.Model
	weights   []weightRow
	at        ui.Place
	order     sortOrder
	showStats bool
	reversed  bool
}

// NewInitializers returns the Initializers pane.
func NewInitializers(app ui.App) ui.Pane {
	p := &initializersPane{app: app, order: sortOrders()[0]}
	p.list = widget.NewListDetail(app, p.describe, func(row int) {
		p.at = p.weights[row].place()
		app.State().Selected = p.at
	})
	p.list.Header = func(width int) text.Line {
		if p.showStats {
			name := func(int) text.Line { return text.Muted("name") }
			return p.statColumns(width, name, func(st statistic) text.Line { return text.Muted(st.name) })
		}
		return weightColumns(width, text.Muted("name"), text.Muted("type"), text.Muted("size"), text.Muted("stored"), text.Muted("used by"))
	}
	return p
}

func (p *initializersPane) describe(row int, page *widget.Page) {
	w, detail := p.weights[row], describe.Page{Page: page, App: p.app}
	if t, _ := w.place().Initializer(); t == w.Tensor {
		detail.Place(w.place())
	} else if v := w.place().Value; w.place().IsValue() && ui.ProducerPlace(v).IsNode() {
		detail.Place(ui.ProducerPlace(v))
	} else {
		detail.AmbiguousInitializer(w.Tensor)
	}
	if w.Graph != p.snapshot.Graph() {
		page.TopRight = text.Muted(describe.GraphPath(w.Graph))
	}
}

func (p *initializersPane) Refresh() {
	if m := p.app.State().Model(); m != p.snapshot {
		all := summary.Weights(m)
		p.snapshot, p.weights, p.at, p.showStats = m, make([]weightRow, len(all)), p.at.In(m), false
		for i, w := range all {
			p.weights[i] = weightRow{w, i, nil}
		}
		if slices.ContainsFunc(statistics(), func(st statistic) bool { return st.name == p.order.name }) { // the statistics are gone
			p.order, p.reversed = sortOrders()[0], false
		}
		p.sort()
		p.setRows(p.rowOf(p.at))
	} else {
		row, _ := p.list.Selected()
		p.setRows(row)
	}
}

func (p *initializersPane) rowOf(at ui.Place) int {
	isAt := func(w weightRow) bool { return at.IsValue() && w.Graph == at.Graph && w.Name == at.Value.Name() }
	return max(slices.IndexFunc(p.weights, isAt), 0)
}

func (p *initializersPane) sort() {
	by := p.order
	slices.SortFunc(p.weights, func(a, b weightRow) int {
		if p.reversed {
			a, b = b, a
		}
		return cmp.Or(by.compare(a, b), cmp.Compare(a.fileIndex, b.fileIndex))
	})
	if p.list.Title = text.New(themes.Heading, "Initializers"); by.name != sortOrders()[0].name || p.reversed {
		p.list.Title = text.Join(p.list.Title, text.Muted("  by "+by.name))
	}
	if p.reversed {
		p.list.Title = text.Join(p.list.Title, text.Muted(", reversed"))
	}
}

func (p *initializersPane) setRows(selected int) {
	p.list.SetRows(widget.Rows{
		Len: len(p.weights), Draw: p.draw, Empty: "This model has no initializers. Any weights are graph inputs or Constant nodes.",
		Match: func(i int, f widget.Filter) bool {
			w := p.weights[i]
			return f.Matches(w.Label(), w.Elem().String(), w.Elem().Short(), describe.Storage(w.Tensor))
		},
	}, selected)
}

func (p *initializersPane) Show(place ui.Place) bool {
	_, isWeight := place.Initializer()
	if isWeight {
		p.list.Select(p.rowOf(place))
	}
	return isWeight
}

// weightColumnWidths returns the widths of the type, size, storage and consumer columns. The last two are dropped on a narrow screen.
func weightColumnWidths(width int) [4]int {
	if width < 68 {
		return [4]int{min(20, width/3), 9}
	}
	return [4]int{20, 9, 10, width / 7}
}

func weightNameWidth(width int) int {
	w := weightColumnWidths(width)
	return width - w[0] - w[1] - w[2] - w[3]
}

func weightColumns(width int, name, t, size, stored, consumers text.Line) text.Line {
	w := weightColumnWidths(width)
	return text.Join(name.Fit(weightNameWidth(width)), t.ClipMiddle(w[0]).Fit(w[0]), size.AlignRight(w[1]),
		text.Join(text.Space(2), stored).Fit(w[2]), text.Join(text.Space(1), consumers).Clip(w[3]))
}

func (p *initializersPane) draw(row, width int) text.Line {
	w, consumers := p.weights[row], text.New(themes.Warning, "nothing")
	if p.showStats {
		name := func(width int) text.Line { return describe.WeightName(themes.Plain, w.Name, w.Module(), width-1) }
		return p.statColumns(width, name, func(st statistic) text.Line { return st.cell(w.stats) })
	}
	if count := w.useCount(); count == 1 {
		consumers = describe.Op(w.place().Value.Uses()[0].Node)
	} else if count > 1 {
		consumers = text.Plain(display.Plural(count, "node"))
	} else if w.place().IsValue() && w.place().Value.IsOutput() {
		consumers = text.New(themes.Good, "output")
	}
	name := describe.WeightName(themes.Plain, w.Name, w.Module(), weightNameWidth(width)-3)
	return weightColumns(width, describe.WithProblemIcon(p.app.State(), w.place(), name, weightNameWidth(width)),
		text.New(themes.Declared, w.Type().Short()),
		text.New(themes.Number, display.Bytes(w.Size())), text.Muted(describe.Storage(w.Tensor)), consumers)
}

func (p *initializersPane) Actions() []ui.Action {
	row, ok := p.list.Selected()
	if !ok {
		return p.list.Actions()
	}
	w := p.weights[row]
	_, toConsumer := describe.EdgeActions(p.app, w.place())
	scan := ui.Bind("w", "scan all", "Read every weight, and list their statistics", p.scan)
	if p.showStats {
		scan = ui.Bind("w", "types", "List types and sizes again", func() { p.showStats = false })
	}
	return append(p.list.Actions(
		ui.Bind("i", "inspect", "See statistics, a heat map and the elements", func() { inspector.Open(p.app, w.Name, w.Tensor) }), scan,
		ui.Bind("s", "sort", "Choose the sort column; choose it again to reverse the order", p.chooseOrder), toConsumer,
	), placeActions(p.app, w.place())...)
}

func (p *initializersPane) chooseOrder() {
	choices := sortOrders()
	if p.showStats {
		for _, st := range statistics() {
			choices = append(choices, st.order())
		}
	}
	dialog.ChooseByLabel(p.app, "Sort by", choices, func(o sortOrder) string { return o.name }, func(order sortOrder) {
		p.order, p.reversed = order, order.name == p.order.name && !p.reversed
		p.sort()
		p.setRows(0)
		p.list.Move(-len(p.weights))
	})
}

func (p *initializersPane) View(width, height int) []text.Line { return p.list.View(width, height) }
