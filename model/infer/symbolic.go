package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// Symbolic returns the shape and integer elements of v as expressions, for package transform. Unlike [Result.Type], it keeps anonymous
// dims. It is not safe for concurrent use.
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
