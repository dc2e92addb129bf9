package pane

import (
	"cmp"
	"slices"

	"onnxtui/internal/display"
	"onnxtui/internal/summary"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A chart draws shares, the largest first, as bars.
type chart struct {
	role   func(name string) themes.Role
	amount func(int64) string
	follow func(name string) // may be nil
}

func (c chart) write(p describe.Page, shares []summary.Share) {
	nameWidth, amountWidth := 0, 0
	for _, s := range shares {
		nameWidth, amountWidth = max(nameWidth, len(s.Name)), max(amountWidth, len(c.amount(s.Amount)))
	}
	nameWidth = min(nameWidth, p.Width*5/9, p.Width-amountWidth-6)
	describe.Each(p, shares, func(_ int, s summary.Share) {
		bar := text.Bar(c.role(s.Name), float64(s.Amount)/float64(shares[0].Amount), p.Width-nameWidth-amountWidth-2)
		link := widget.Link{Name: s.Name}
		if c.follow != nil {
			link.Follow = func() { c.follow(s.Name) }
		}
		p.AddLink(text.Join(text.Name(themes.Plain, s.Name, nameWidth).Fit(nameWidth+1), text.Muted(c.amount(s.Amount)).Right(amountWidth), text.Space(1), bar), link)
	})
}

func opChart(app ui.App, amount func(int64) string) chart {
	return chart{describe.OpFamily, amount, func(op string) {
		var nodes []model.Node
		for n := range app.State().Model().Graph().Nodes() {
			if n.OpType() == op {
				nodes = append(nodes, n)
			}
		}
		offerNodes(app, op, nodes)
	}}
}

func writeOps(p describe.Page) {
	if len(p.App.State().Summary.Ops) == 0 {
		p.Add(text.Muted("The graph has no nodes."))
	}
	opChart(p.App, display.Count[int64]).write(p, p.App.State().Summary.Ops)
}

func writeCompute(p describe.Page) {
	s := p.App.State()
	if s.Types == nil {
		return
	}
	total := s.Types.Total()
	p.Heading("One run", "")
	if assumption := summary.Assumption(s.Types); assumption != "" {
		p.Text(themes.Muted, assumption)
	}
	p.Facts(
		widget.Fact{Label: "activations", Value: summary.Activations(total), Role: themes.Number},
		widget.Fact{Label: "MACs", Value: summary.MACs(total), Role: themes.Number},
	)
	opChart(p.App, display.Short).write(p, s.MACsByOp)
}

func writeBytes(p describe.Page) {
	shares := p.App.State().Summary.BytesByType
	if len(shares) == 0 {
		p.Add(text.Muted("The model holds no tensors."))
	}
	chart{role: func(string) themes.Role { return themes.Declared }, amount: display.Bytes}.write(p, shares)
}

func writeLargest(p describe.Page) {
	const most = 12
	g := p.App.State().Model().Graph()
	var largest []summary.Share
	for _, t := range g.Initializers() {
		at, _ := slices.BinarySearchFunc(largest, t.Size()-1, func(s summary.Share, size int64) int { return cmp.Compare(size, s.Amount) })
		if at < most {
			largest = slices.Insert(largest[:min(len(largest), most-1)], at, summary.Share{Name: t.Name(), Amount: t.Size()})
		}
	}
	if len(largest) == 0 {
		return
	}
	p.Heading("Largest weights", "")
	chart{func(string) themes.Role { return themes.Weight }, display.Bytes, func(name string) {
		if v, ok := g.Value(name); ok {
			p.App.Go(ui.AtValue(v))
		}
	}}.write(p, largest)
}
