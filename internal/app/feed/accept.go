package feed

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// accept converts a given value to the input's type, stores it, and records the sizes of its dimensions.
func (b *builder) accept(in *inputState, v array.Value) error {
	a, isArray := v.(*array.Array)
	if !isArray {
		if v.Type().Contradicts(in.Type) {
			return fmt.Errorf("%s holds %s, and the model takes %s", in.source, v.Type(), in.Type)
		}
		in.given = v
		return nil
	}
	if err := checkShape(in, a.Elem, a.Shape); err != nil {
		return err
	}
	if elem := tensorType(in.Type).Elem; elem != model.Undefined && elem != a.Elem {
		if err := b.checkMemory(in.source, array.BytesFor(elem, a.Shape)); err != nil {
			return err
		}
		converted, err := a.CastChecked(elem)
		if err != nil {
			return fmt.Errorf("%s holds %s, and the model takes %s: %w", in.source, a, in.Type, err)
		}
		b.note("The input %q was converted from %s to %s.", in.Name, a.Elem, elem)
		a = converted
	}
	in.given = a
	notes, err := b.solver.recordShape(in, a.Shape)
	b.set.Notes = append(b.set.Notes, notes...)
	return err
}

// checkShape returns an error with both shapes if an array does not fit the input. It ignores the element type.
func checkShape(in *inputState, elem model.Elem, shape array.Shape) error {
	if advice, fits := ShapeAdvice(in.Type, shape); !fits {
		return fmt.Errorf("%s holds %s%s, and the model takes %s%s", in.source, elem, shape, in.Type, advice)
	}
	return nil
}

// ShapeAdvice reports whether an array of some shape can be an input. If not, advice is "" or a clause that starts with "; ".
func ShapeAdvice(declared model.Type, shape array.Shape) (advice string, ok bool) {
	if declared.Kind == model.OptionalKind && declared.Inner != nil {
		declared = *declared.Inner
	}
	fits := func(shape ...int) bool {
		return !model.TensorOf(declared.Elem, model.Dims(array.Shape(shape).Dims()...)...).Contradicts(declared)
	}
	switch {
	case fits(shape...):
		return "", true
	case declared.Kind != model.TensorKind:
		advice = "; give it as a .pb file"
	case fits(slices.Concat([]int{1}, shape)...):
		advice = "; add the batch axis, as in x[None]"
	case len(shape) == 4 && fits(shape[0], shape[3], shape[1], shape[2]):
		advice = "; put the channels first, as in x.transpose(0, 3, 1, 2)"
	case len(shape) == 4 && fits(shape[0], shape[2], shape[3], shape[1]):
		advice = "; put the channels last, as in x.transpose(0, 2, 3, 1)"
	}
	return advice, false
}
