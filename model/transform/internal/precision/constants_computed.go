package precision

import (
	"context"

	"onnxtui/model/transform/internal/simplify"
)

// addComputedConstants notes the small values that nodes compute from constants, since their numbers may be out of range where
// those of the constants are not. They are never rewritten.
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
