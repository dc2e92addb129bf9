package runpane

import (
	"cmp"
	"slices"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/quantization"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// currentPlace returns a row's place in the current snapshot. It reports false if an edit has removed the place, or if it is in the
// reference.
func (p *pane) currentPlace(r *row) (ui.Place, bool) {
	s := p.app.State()
	if r.tensor != nil && s.Run.Quantization != nil && s.Run.Quantization.OfReference {
		return ui.Place{}, false
	}
	if r.at.IsNode() {
		n, exists := r.at.Node.In(s.Model())
		return ui.AtNode(n), exists
	}
	at := r.at.In(s.Model())
	return at, at.IsValue()
}

func (p *pane) describe(i int, page *widget.Page) {
	r, detail := &p.table.rows[i], describe.Page{Page: page, App: p.app}
	at, exists := p.currentPlace(r)
	switch {
	case r.group != nil:
		p.describeGroup(detail, r.group)
	case r.tensor != nil:
		describeTensor(detail, r.tensor)
		if exists {
			page.Heading("Where", "")
			page.AddLink(describe.Line(at, page.Width), detail.LinkTo(at, describe.PlaceName(at)))
			if scale := r.tensor.ScaleValue; scale != (model.Value{}) {
				page.AddLink(describe.Line(ui.ProducerPlace(scale), page.Width), detail.LinkTo(ui.ProducerPlace(scale), scale.Name()))
			}
		}
	case !exists:
		page.Title = describe.Kind(r.at)
		page.Text(themes.Plain, describe.PlaceName(r.at))
		page.Text(themes.Muted, "An edit removed this from the model after the run.")
	case at.IsNode() && r.value != model.Value{}:
		detail.NodeWithValue(at.Node, r.value)
	default:
		detail.Place(at)
	}
}

func (p *pane) describeGroup(page describe.Page, g *group) {
	const maxNodes = 12
	page.Title, page.TopRight = text.Name(themes.Heading, g.name, 64), text.Muted(p.grouping.String())
	page.Properties(describe.CostProperties(g.cost)...)
	costs, format := p.table.profile, formatDuration
	amountOf := func(n model.Node) int64 { return int64(costs.Cost(n).Duration) }
	if costs.Total.Duration == 0 {
		amountOf, format = func(n model.Node) int64 { return int64(min(costs.Cost(n).MACs, 1e18)) }, display.ShortFloat
	}
	byOperator := map[string]int64{}
	var costliest []model.Node
	for _, n := range g.nodes {
		if amount := amountOf(n); amount > 0 {
			byOperator[n.OpType()] += amount
			at, _ := slices.BinarySearchFunc(costliest, amount-1, func(other model.Node, target int64) int {
				return cmp.Compare(target, amountOf(other))
			})
			if at < maxNodes {
				costliest = slices.Insert(costliest[:min(len(costliest), maxNodes-1)], at, n)
			}
		}
	}
	if len(byOperator) > 1 {
		page.Heading("Operators", "")
		chart := describe.BarChart{Role: describe.OpFamily, Format: func(a int64) string { return format(float64(a)) }}
		chart.Write(page, summary.Ranked(byOperator))
	}
	if len(costliest) > 0 {
		page.Heading(ui.IfElse(costs.Total.Duration > 0, "Slowest nodes", "Nodes with the most MACs"), "")
	}
	for _, n := range costliest {
		amount := text.New(themes.Number, format(float64(amountOf(n))))
		line := text.Justify(describe.NodeLine(n, page.Width-amount.Width()-1), amount, page.Width)
		page.AddLink(line, page.LinkTo(ui.AtNode(n), describe.Name(n)))
	}
}

func describeTensor(page describe.Page, q *quantization.Tensor) {
	page.Title = text.New(themes.Heading, ui.IfElse(q.IsWeight, "Quantized weight", "Quantized activation"))
	page.TopRight = text.New(themes.Declared, q.Elem.String())
	page.Text(themes.Plain, module.Label(q.Value))
	if q.Warning != "" {
		page.Add(finding{themes.Warning, q.Warning + "."}.lines(page.Width, 10)...)
	}
	page.Gap()
	between := func(low, high float64) string { return display.Approx(low) + " … " + display.Approx(high) }
	page.Properties(
		widget.NumberProperty("scale", display.Approx(q.Scale)+ui.If(q.Scales > 1, ", the largest of "+display.Count(q.Scales))),
		widget.NumberProperty("zero point", display.Approx(q.ZeroPoint)),
		widget.NumberProperty("real range", between(q.Low, q.High)),
		widget.NumberProperty("observed range", between(q.Min, q.Max)),
		widget.NumberProperty("clipped", numberCell(q.Clipped, formatFraction).String()),
		widget.NumberProperty("levels used", ui.If(q.Levels > 0, display.Count(q.LevelsUsed)+" of "+display.Count(q.Levels))),
		widget.NumberProperty("SNR", numberCell(q.SNR, compare.Decibels).String()),
	)
}

// showReport opens all messages in full, and the run's inputs and outputs.
func (p *pane) showReport() {
	dialog.OpenPage(p.app, "Report", func(page *widget.Page) {
		for _, s := range p.findings() {
			page.Add(s.lines(page.Width, 200)...)
		}
		r, detail := p.app.State().Run.Recording, describe.Page{Page: page, App: p.app}
		if r == nil {
			return
		}
		write := func(name, source string) {
			if v, defined := r.Model.Graph().Value(name); defined && r.Value(v) != nil {
				detail.NamedLink(nil, themes.Plain, name, text.Muted(display.Truncate(source, 400)), detail.LinkTo(ui.AtValue(v), name))
				detail.RecordedSummary(2, v)
			}
		}
		page.Heading("Inputs", "")
		for _, in := range r.Inputs.Inputs {
			write(in.Name, in.Source)
		}
		page.Heading("Outputs", "")
		for _, output := range r.Outputs {
			write(output.Name, "")
		}
	})
}
