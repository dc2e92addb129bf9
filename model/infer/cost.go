package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// A Cost is what one run takes, with each dim that has no size counted as 1.
type Cost struct {
	// MACs counts the multiply-accumulates of convolutions, matrix products,
	// recurrent layers and attention.
	MACs float64

	// Bytes is the size of the outputs.
	Bytes float64

	// Partial is set if an output has no known type or rank, and is left out.
	Partial bool
}

// Cost returns a node's cost. That of a call includes the function's body;
// branches and loops count only their outputs.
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

// Size returns the bytes of a value, with each dim that has no size counted as 1. It is not known without a type and a rank.
func (r *Result) Size(v model.Value) (bytes float64, known bool) {
	out := r.values.get(v)
	if !out.ranked || out.elem.Bits() == 0 {
		return 0, false
	}
	return elementCount(out.shape...) * float64(out.elem.Bits()) / 8, true
}

// Total returns the sum of the costs of the main graph's nodes, but for its constants.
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

// elementCount stops far below where sums of it would reach infinity.
func elementCount(dims ...dim.Expr) float64 {
	total := 1.0
	for _, d := range dims {
		if size, fixed := d.Substitute(func(string) dim.Expr { return one }).Int(); fixed {
			total = min(total*float64(max(size, 0)), 1e60)
		}
	}
	return total
}
