package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// Symbolic is for package transform. It has the dims without a name too, which [Result.Type] leaves unknown.
// One goroutine at a time may call it.
func (r *Result) Symbolic(v model.Value) dim.Value {
	known := r.values.get(v)
	if known.kind != model.TensorKind || r.budgetExceeded && v.Graph() != r.model.Graph() {
		return dim.Value{}
	}
	symbolic := dim.Value{Ranked: known.ranked, Shape: known.shape}
	if known.elem.IsInteger() && known.elem != model.Uint64 || known.elem == model.Bool {
		for _, e := range known.elements() {
			symbolic.Integers = append(symbolic.Integers, e.integer())
		}
	}
	return symbolic
}
