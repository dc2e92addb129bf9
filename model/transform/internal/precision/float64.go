package precision

import (
	"onnxtui/internal/base/elements"
	"onnxtui/model"
)

// addFloat64Constants notes the float64 constants whose numbers a Cast or a CastLike brings into a float type.
// They are measured as if they were its result, and are never rewritten.
func (w *Network) addFloat64Constants(cast model.Node) {
	source, _ := cast.Input(0)
	result, _ := cast.Output(0)
	if !is(cast, "Cast", "CastLike") || !isFloat(w.elem(result)) {
		return
	}
	seen := map[model.Value]bool{}
	var visit func(v model.Value)
	visit = func(v model.Value) {
		if w.elem(v) != model.Float64 || seen[v] {
			return
		}
		seen[v] = true
		t, isWeight := v.Initializer()
		n, _, isComputed := v.Producer()
		switch {
		case isWeight:
			w.stored = append(w.stored, &constant{name: v.Name(), value: result, tensor: t})
		case isStoredIn(n):
			for _, t := range elements.OfNode(n) {
				w.stored = append(w.stored, &constant{name: v.Name(), value: result, tensor: t})
			}
		case isComputed && (&unit{node: n}).isArithmetic():
			for i := range n.NumInputs() {
				input, _ := n.Input(i)
				visit(input)
			}
		}
	}
	visit(source)
}
