package pane

import (
	"context"
	"fmt"
	"slices"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/model"
	"onnxtui/model/stats"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/ui"
)

// A nodeTensor is a tensor in a node's attribute, such as a Constant's value.
type nodeTensor struct {
	model.Tensor
	node  model.Node
	stats *stats.Stats
}

// nodeTensors returns the attribute tensors of m that can hold NaN and are not among the listed initializers.
func nodeTensors(m *model.Model, listed map[model.Tensor]bool) (found []nodeTensor) {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			for _, t := range elements.OfNode(n) {
				if !listed[t] && (t.Elem().IsFloat() || t.Elem().IsComplex()) {
					found = append(found, nodeTensor{Tensor: t, node: n})
				}
			}
		}
	}
	return found
}

// scan computes the missing statistics of the initializers, and shows them. It also reads the attribute tensors.
func (p *initializersPane) scan() {
	var unread []model.Tensor
	m, listed := p.snapshot, map[model.Tensor]bool{}
	for _, w := range p.weights {
		if listed[w.Tensor] = true; w.stats == nil {
			unread = append(unread, w.Tensor)
		}
	}
	p.app.RunJob("Scanning the weights", func(ctx context.Context, progress codec.Progress) func() {
		others := nodeTensors(m, listed)
		for _, t := range others {
			unread = append(unread, t.Tensor)
		}
		results := stats.All(ctx, unread, progress)
		if ctx.Err() != nil {
			return func() { p.app.ShowInfo("The scan was cancelled") }
		}
		return func() {
			for i := range p.weights {
				if p.weights[i].stats == nil {
					p.weights[i].stats, results = &results[0], results[1:]
				}
			}
			for i := range others {
				others[i].stats = &results[i]
			}
			p.showStats = true
			p.reportNonFinite(others)
		}
	})
}

// reportNonFinite reports NaN, or else infinity. It selects the first affected initializer, or else names the first affected node.
func (p *initializersPane) reportNonFinite(others []nodeTensor) {
	for _, st := range statistics() {
		if st.nonZeroRole != themes.Error {
			continue
		}
		isAffected := func(s *stats.Stats) bool { return s.Err == nil && st.value(s) > 0 }
		var rows []int
		for row, w := range p.weights {
			if isAffected(w.stats) {
				rows = append(rows, row)
			}
		}
		nodes := slices.DeleteFunc(slices.Clone(others), func(t nodeTensor) bool { return !isAffected(t.stats) })
		switch {
		case len(rows) > 0:
			p.list.Select(rows[0])
			p.failAndRecheck(fmt.Errorf("%s in %s; the first is selected, and i inspects it", st.name, display.Plural(len(rows), "weight")))
			return
		case len(nodes) > 0:
			first := nodes[0].node
			p.failAndRecheck(fmt.Errorf("%s in %s, first in %s %q; the Problems pane links to it",
				st.name, display.Plural(len(nodes), "node"), first.OpType(), describe.PlaceName(ui.AtNode(first))))
			return
		}
	}
	p.app.ShowInfo("No weight or constant that could be read holds NaN or infinity")
}

// failAndRecheck shows err and makes the checker read the weights, so that the title bar and the Problems pane agree with the scan.
func (p *initializersPane) failAndRecheck(err error) {
	p.app.State().CheckOptions.Weights = true
	p.app.Analyse()
	p.app.ShowError(err)
}
