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
type content struct {
	// shapeKey is a tensor's shape, or describes a sequence, a map with its keys, or an empty optional.
	form  string
	parts []*array.Array
}

func contentOf(v array.Value) (c content) {
	var form strings.Builder
	c.add(v, &form)
	c.form = form.String()
	return c
}

func (c *content) add(v array.Value, form *strings.Builder) {
	switch v := v.(type) {
	case *array.Array:
		if v.Elem == model.String || v.Elem.IsComplex() {
			form.WriteString(strings.TrimRight(v.Elem.String(), "0123456789"))
		}
		form.WriteString(v.Shape.String())
		c.parts = append(c.parts, withoutComplex(v))
	case array.Optional:
		c.add(v.Value, form)
	case array.Map:
		// Engines list the keys in different orders.
		order, keys := keyOrder(v.Keys), runner.Texts(v.Keys)
		sorted := array.New(v.Values.Elem, v.Values.Shape...)
		sorted.Take(v.Values, order, 1)
		form.WriteString("map")
		for _, i := range order {
			form.WriteString(" " + strconv.Quote(keys[i]))
		}
		c.add(sorted, form)
	case array.Sequence:
		form.WriteString("sequence(")
		for _, item := range v.Items {
			c.add(item, form)
		}
		form.WriteString(")")
	default:
		form.WriteString("none")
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
func withoutComplex(a *array.Array) *array.Array {
	if !a.Elem.IsComplex() {
		return a
	}
	parts := array.New(map[model.Elem]model.Elem{model.Complex64: model.Float32, model.Complex128: model.Float64}[a.Elem], 2*a.Len())
	copy(memoryOf(parts), memoryOf(a))
	return parts
}
