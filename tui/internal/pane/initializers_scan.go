package pane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/model"
	"onnxtui/model/stats"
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

// reportNonFinite reports the initializers and the nodes that hold NaN or infinity, and selects the first such initializer.
func (p *initializersPane) reportNonFinite(others []nodeTensor) {
	var inWeights, inNodes nonFiniteCount
	var findings []string
	for row, w := range p.weights {
		if inWeights.add(w.stats) && inWeights.tensors == 1 {
			p.list.Select(row)
		}
	}
	if inWeights.tensors > 0 {
		findings = append(findings, inWeights.describe("weight")+"; the first is selected, and i inspects it")
	}
	if others = slices.DeleteFunc(others, func(t nodeTensor) bool { return !inNodes.add(t.stats) }); len(others) > 0 {
		first := others[0].node
		findings = append(findings, fmt.Sprintf("%s, first in %s %q; the Problems pane links to it",
			inNodes.describe("node"), first.OpType(), describe.PlaceName(ui.AtNode(first))))
	}
	if len(findings) == 0 {
		p.app.ShowInfo("No weight or constant that could be read holds NaN or infinity")
		return
	}
	p.app.State().CheckOptions.Weights = true // so that the title bar and the Problems pane agree with the scan
	p.app.Analyse()
	p.app.ShowError(errors.New(strings.Join(findings, ". ")))
}

// A nonFiniteCount counts the tensors that hold NaN or infinity.
type nonFiniteCount struct {
	tensors        int
	hasNaN, hasInf bool
}

// add counts a tensor if it holds NaN or infinity, and reports whether it does.
func (c *nonFiniteCount) add(s *stats.Stats) bool {
	if s.Err != nil || s.NaN+s.Inf == 0 {
		return false
	}
	*c = nonFiniteCount{c.tensors + 1, c.hasNaN || s.NaN > 0, c.hasInf || s.Inf > 0}
	return true
}

func (c *nonFiniteCount) describe(noun string) string {
	return ui.If(c.hasNaN, "NaN") + ui.If(c.hasNaN && c.hasInf, " or ") + ui.If(c.hasInf, "Inf") + " in " + display.Plural(c.tensors, noun)
}
