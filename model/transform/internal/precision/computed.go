package precision

import (
	"context"

	"onnxtui/model/transform/internal/simplify"
)

// addComputedConstants notes the small values that nodes compute from constants, since their numbers may be out of range where
// those of the constants are not. They are never rewritten.
func (w *Network) addComputedConstants(ctx context.Context) {
	calculator := simplify.NewCalculator(smallTensor)
	for _, u := range w.units {
		if u.moves() || len(u.outputs) != 1 || ctx.Err() != nil {
			continue
		}
		v := u.outputs[0].value
		if t, isKnown := calculator.Tensor(ctx, v); isKnown && w.elem(v) == t.Elem() {
			w.stored = append(w.stored, &constant{name: v.Name(), value: v, tensor: t, isComputed: true})
		}
	}
}
