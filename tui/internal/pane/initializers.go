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

type weight struct {
	summary.Weight
	place int // in the file
	stats *stats.Stats
}

func (w weight) at() ui.Place {
	if v, ok := w.Graph.Value(w.Name); ok {
		return ui.AtValue(v)
	}
	return ui.AtGraph(w.Graph)
}

func (w weight) uses() int {
	if at := w.at(); at.IsValue() {
		return len(at.Value.Uses())
	}
	return 0
}

// An order sorts weights, the most telling first.
type order struct {
	name    string
	compare func(a, b weight) int
}

func orders() []order {
	return []order{
		{"file order", func(a, b weight) int { return cmp.Compare(a.place, b.place) }},
		{"size", func(a, b weight) int { return cmp.Compare(b.Size(), a.Size()) }},
		{"name", func(a, b weight) int { return cmp.Compare(a.Name, b.Name) }},
		{"type", func(a, b weight) int { return cmp.Compare(a.Elem().String(), b.Elem().String()) }},
		{"uses", func(a, b weight) int { return cmp.Compare(a.uses(), b.uses()) }},
	}
}

type initializers struct {
	app       ui.App
	browser   *widget.Browser
	of        *model.Model
	weights   []weight
	at        ui.Place
	order     order
	showStats bool
	reversed  bool
}

// NewInitializers returns the Initializers pane.
func NewInitializers(app ui.App) ui.Pane {
	p := &initializers{app: app, order: orders()[0]}
	p.browser = widget.NewBrowser(app, p.describe, func(row int) {
		p.at = p.weights[row].at()
		app.State().Selected = p.at
	})
	p.browser.Header = func(width int) text.Line {
		if p.showStats {
			return p.statColumns(width, func(int) text.Line { return text.Muted("name") }, func(st statistic) text.Line { return text.Muted(st.name) })
		}
		return weightColumns(width, text.Muted("name"), text.Muted("type"), text.Muted("size"), text.Muted("stored"), text.Muted("used by"))
	}
	return p
}

func (p *initializers) describe(row int, page *widget.Page) {
	w, detail := p.weights[row], describe.Page{Page: page, App: p.app}
	if t, _ := w.at().Weight(); t == w.Tensor {
		detail.Place(w.at())
	} else if v := w.at().Value; w.at().IsValue() && ui.Source(v).IsNode() {
		detail.Place(ui.Source(v))
	} else {
		detail.Shadowed(w.Tensor)
	}
	if w.Graph != p.of.Graph() {
		page.Corner = text.Muted(describe.GraphPath(w.Graph))
	}
}

func (p *initializers) Refresh() {
	if m := p.app.State().Model(); m != p.of {
		all := summary.Weights(m)
		p.of, p.weights, p.at, p.showStats = m, make([]weight, len(all)), p.at.In(m), false
		for i, w := range all {
			p.weights[i] = weight{w, i, nil}
		}
		p.sort()
		p.list(p.row(p.at))
	} else {
		row, _ := p.browser.Selected()
		p.list(row)
	}
}

func (p *initializers) row(at ui.Place) int {
	return max(slices.IndexFunc(p.weights, func(w weight) bool { return at.IsValue() && w.Graph == at.Graph && w.Name == at.Value.Name() }), 0)
}

func (p *initializers) sort() {
	by := p.order
	slices.SortFunc(p.weights, func(a, b weight) int {
		if p.reversed {
			a, b = b, a
		}
		return cmp.Or(by.compare(a, b), cmp.Compare(a.place, b.place))
	})
	if p.browser.Title = text.New(themes.Heading, "Initializers"); by.name != orders()[0].name || p.reversed {
		p.browser.Title = text.Join(p.browser.Title, text.Muted("  by "+by.name))
	}
	if p.reversed {
		p.browser.Title = text.Join(p.browser.Title, text.Muted(", reversed"))
	}
}

func (p *initializers) list(selected int) {
	p.browser.SetRows(widget.Rows{
		Len: len(p.weights), Draw: p.draw, Empty: "This model has no initializers. Any weights come as inputs.",
		Match: func(i int, f widget.Filter) bool {
			w := p.weights[i]
			return f.Matches(w.Label(), w.Elem().String(), w.Elem().Short(), describe.Storage(w.Tensor))
		},
	}, selected)
}

func (p *initializers) Show(place ui.Place) bool {
	_, isWeight := place.Weight()
	if isWeight {
		p.browser.Select(p.row(place))
	}
	return isWeight
}

// factWidths returns the widths of a weight's type, size, storage and users. The
// last two give way to the name on a narrow screen.
func factWidths(width int) [4]int {
	if width < 68 {
		return [4]int{min(20, width/3), 9}
	}
	return [4]int{20, 9, 10, width / 7}
}

func weightNameWidth(width int) int {
	w := factWidths(width)
	return width - w[0] - w[1] - w[2] - w[3]
}

func weightColumns(width int, name, t, size, stored, users text.Line) text.Line {
	w := factWidths(width)
	return text.Join(name.Fit(weightNameWidth(width)), t.Squeeze(w[0]).Fit(w[0]), size.Right(w[1]),
		text.Join(text.Space(2), stored).Fit(w[2]), text.Join(text.Space(1), users).Clip(w[3]))
}

func (p *initializers) draw(row, width int) text.Line {
	w, users := p.weights[row], text.New(themes.Warning, "nothing")
	if p.showStats {
		name := func(width int) text.Line { return describe.WeightName(themes.Plain, w.Name, w.Module(), width-1) }
		return p.statColumns(width, name, func(st statistic) text.Line { return st.cell(w.stats) })
	}
	if count := w.uses(); count == 1 {
		users = describe.Op(w.at().Value.Uses()[0].Node)
	} else if count > 1 {
		users = text.Plain(display.Plural(count, "node"))
	} else if w.at().IsValue() && w.at().Value.IsOutput() {
		users = text.New(themes.Good, "output")
	}
	name := describe.WeightName(themes.Plain, w.Name, w.Module(), weightNameWidth(width)-3)
	return weightColumns(width, describe.WithProblemSign(p.app.State(), w.at(), name, weightNameWidth(width)),
		text.New(themes.Declared, w.Type().Short()),
		text.New(themes.Number, display.Bytes(w.Size())), text.Muted(describe.Storage(w.Tensor)), users)
}

func (p *initializers) Actions() []ui.Action {
	row, ok := p.browser.Selected()
	if !ok {
		return p.browser.Actions()
	}
	w := p.weights[row]
	_, toConsumer := describe.EdgeActions(p.app, w.at())
	scan := ui.Do("w", "scan all", "Read every weight, and list their statistics", p.scan)
	if p.showStats {
		scan = ui.Do("w", "types", "List types and sizes again", func() { p.showStats = false })
	}
	return append(p.browser.Actions(
		ui.Do("i", "inspect", "See statistics, a heat map and the values", func() { inspector.Open(p.app, w.Name, w.Tensor) }), scan,
		ui.Do("s", "sort", "Choose what to sort by; the same again reverses", p.chooseOrder), toConsumer,
	), placeActions(p.app, w.at())...)
}

func (p *initializers) chooseOrder() {
	choices := orders()
	if p.showStats {
		for _, st := range statistics() {
			choices = append(choices, st.order())
		}
	}
	dialog.Choose(p.app, "Sort by", widget.Rows{
		Len: len(choices), Draw: func(i, _ int) text.Line { return text.Plain(choices[i].name) },
		Match: func(i int, f widget.Filter) bool { return f.Matches(choices[i].name) },
	}, func(i int) {
		p.order, p.reversed = choices[i], choices[i].name == p.order.name && !p.reversed
		p.sort()
		p.list(0)
		p.browser.Move(-len(p.weights))
	})
}

func (p *initializers) View(width, height int) []text.Line { return p.browser.View(width, height) }
