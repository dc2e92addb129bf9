package pane

import (
	"cmp"
	"slices"

	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// opChart links each operator to its nodes: in the main graph, or if nested is set, in subgraphs and functions.
func opChart(app ui.App, nested bool, amount func(int64) string) describe.BarChart {
	return describe.BarChart{Role: describe.OpFamily, Format: amount, Follow: func(op string) {
		var nodes []model.Node
		for g := range app.State().Model().Graphs() {
			for n := range g.Nodes() {
				if n.OpType() == op && nested == (g != g.Model().Graph()) {
					nodes = append(nodes, n)
				}
			}
		}
		chooseNode(app, op, nodes)
	}}
}

func writeOps(p describe.Page) {
	if len(p.App.State().Summary.Ops) == 0 {
		p.Add(text.Muted("The graph has no nodes."))
	}
	opChart(p.App, false, display.Count[int64]).Write(p, p.App.State().Summary.Ops)
	if nested := p.App.State().Summary.NestedOps; len(nested) > 0 {
		p.Heading("In subgraphs and functions", "")
		opChart(p.App, true, display.Count[int64]).Write(p, nested)
	}
}

func writeCompute(p describe.Page) {
	s := p.App.State()
	if s.Types == nil {
		return
	}
	p.Heading("Cost per run", "")
	if assumption := summary.Assumption(s.Types); assumption != "" {
		p.Text(themes.Muted, assumption)
	}
	p.Properties(
		widget.NumberProperty("peak activations", summary.Size(s.Peak.Bytes, s.Peak.Partial)),
		widget.NumberProperty("MACs", summary.MACs(s.Total)),
	)
	opChart(p.App, false, display.Short).Write(p, s.MACsByOp)
}

func writeBytes(p describe.Page) {
	bytesByType := p.App.State().Summary.BytesByType
	if len(bytesByType) == 0 {
		p.Add(text.Muted("The model holds no tensors."))
	}
	describe.BarChart{Role: func(string) themes.Role { return themes.Declared }, Format: display.Bytes}.Write(p, bytesByType)
}

func writeLargest(p describe.Page) {
	const limit = 12
	g := p.App.State().Model().Graph()
	var largest []summary.NamedAmount
	for _, t := range g.Initializers() {
		at, _ := slices.BinarySearchFunc(largest, t.Size()-1, func(s summary.NamedAmount, size int64) int {
			return cmp.Compare(size, s.Amount)
		})
		if at < limit {
			largest = slices.Insert(largest[:min(len(largest), limit-1)], at, summary.NamedAmount{Name: t.Name(), Amount: t.Size()})
		}
	}
	if len(largest) == 0 {
		return
	}
	p.Heading("Largest weights", "")
	describe.BarChart{
		Role:   func(string) themes.Role { return themes.Weight },
		Format: display.Bytes,
		Place:  func(name string) ui.Place { return ui.AtName(g, name) },
	}.Write(p, largest)
}
