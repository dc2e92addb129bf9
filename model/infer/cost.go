package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// A Cost is the computation and memory of one run. Each dynamic dim counts as 1.
type Cost struct {
	// MACs counts the multiply-accumulates of convolutions, matrix products,
	// recurrent layers and attention.
	MACs float64

	// Bytes is the size of the outputs.
	Bytes float64

	// Partial is set if an output has no known type or rank, and is left out.
	Partial bool
}

// Cost returns a node's cost. The cost of a function call includes the function's body. An If, Loop or Scan counts only its outputs.
func (r *Result) Cost(n model.Node) Cost {
	cost := Cost{MACs: r.macs[n]}
	for slot := range n.NumOutputs() {
		if v, ok := n.Output(slot); ok {
			bytes, known := r.Size(v)
			cost.Bytes, cost.Partial = cost.Bytes+bytes, cost.Partial || !known
		}
	}
	return cost
}

// Size returns the bytes of a value, with each dynamic dim counted as 1. It needs a known element type and rank.
func (r *Result) Size(v model.Value) (bytes float64, known bool) {
	out := r.values.get(v)
	if !out.ranked || out.elem.Bits() == 0 {
		return 0, false
	}
	return elementCount(out.shape...) * float64(out.elem.Bits()) / 8, true
}

// Total returns the total cost of the main graph's nodes, except Constant nodes.
func (r *Result) Total() Cost {
	var total Cost
	for n := range r.model.Graph().Nodes() {
		if !n.IsConstant() {
			cost := r.Cost(n)
			total = Cost{total.MACs + cost.MACs, total.Bytes + cost.Bytes, total.Partial || cost.Partial}
		}
	}
	return total
}

// elementCount multiplies dims, with each symbolic dim counted as 1. The result is capped, so that sums of results stay finite.
func elementCount(dims ...dim.Expr) float64 {
	total := 1.0
	for _, d := range dims {
		if size, fixed := d.Substitute(func(string) dim.Expr { return one }).Int(); fixed {
			total = min(total*float64(max(size, 0)), 1e60)
		}
	}
	return total
}
