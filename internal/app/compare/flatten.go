package compare

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// A flatValue is any value as a list of arrays of real numbers or strings.
type flatValue struct {
	// shapeKey is a tensor's shape, or describes a sequence, a map with its keys, or an empty optional.
	shapeKey string
	parts    []*array.Array
}

func flatten(v array.Value) (f flatValue) {
	var shapeKey strings.Builder
	f.add(v, &shapeKey)
	f.shapeKey = shapeKey.String()
	return f
}

func (f *flatValue) add(v array.Value, shapeKey *strings.Builder) {
	switch v := v.(type) {
	case *array.Array:
		if v.Elem == model.String || v.Elem.IsComplex() {
			shapeKey.WriteString(strings.TrimRight(v.Elem.String(), "0123456789"))
		}
		shapeKey.WriteString(v.Shape.String())
		f.parts = append(f.parts, complexAsReal(v))
	case array.Optional:
		f.add(v.Value, shapeKey)
	case array.Map:
		// Engines list the keys in different orders.
		order, keys := keyOrder(v.Keys), runner.Texts(v.Keys)
		sorted := array.New(v.Values.Elem, v.Values.Shape...)
		sorted.Take(v.Values, order, 1)
		shapeKey.WriteString("map")
		for _, i := range order {
			shapeKey.WriteString(" " + strconv.Quote(keys[i]))
		}
		f.add(sorted, shapeKey)
	case array.Sequence:
		shapeKey.WriteString("sequence(")
		for _, item := range v.Items {
			f.add(item, shapeKey)
		}
		shapeKey.WriteString(")")
	default:
		shapeKey.WriteString("none")
	}
}

func keyOrder(keys *array.Array) []int {
	if keys.Elem == model.String {
		return sortedIndexes(array.Data[string](keys))
	}
	return sortedIndexes(array.Data[int64](keys.As(model.Int64)))
}

func sortedIndexes[T cmp.Ordered](keys []T) []int {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(keys[i], keys[j]) })
	return order
}

// complexAsReal returns a complex array as interleaved real and imaginary parts, and any other array unchanged.
func complexAsReal(a *array.Array) *array.Array {
	if !a.Elem.IsComplex() {
		return a
	}
	parts := array.New(map[model.Elem]model.Elem{model.Complex64: model.Float32, model.Complex128: model.Float64}[a.Elem], 2*a.Len())
	copy(rawBytes(parts), rawBytes(a))
	return parts
}
