package precision

import (
	"context"

	"onnxtui/model/transform/internal/simplify"
)

// addComputedConstants records the small values that nodes compute from constants. Such a value may be out of range even if the
// constants are not. Computed constants are never rewritten.
func (d *Dataflow) addComputedConstants(ctx context.Context) {
	calculator := simplify.NewCalculator(maxSmallElements)
	for _, u := range d.units {
		if u.onlyMovesData() || len(u.outputs) != 1 || ctx.Err() != nil {
			continue
		}
		v := u.outputs[0].value
		if t, isKnown := calculator.Tensor(ctx, v); isKnown && d.elem(v) == t.Elem() {
			d.constantList = append(d.constantList, &constant{name: v.Name(), value: v, tensor: t, isComputed: true})
		}
	}
}
