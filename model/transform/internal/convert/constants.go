package convert

import (
	"slices"
	"strconv"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// mostElements is how much of a constant a rule may read or write.
const mostElements = 1 << 20

// tensor returns a value that is stored: a weight that cannot be overridden, or a Constant's.
func (b *builder) tensor(name string) (model.Tensor, bool) {
	if made := b.values[name]; made != nil {
		if made.constant == nil {
			return model.Tensor{}, false
		}
		return *made.constant, true
	}
	v, defined := b.origin.Graph().Value(name)
	if !defined {
		return model.Tensor{}, false
	}
	if patch.IsConstant(v) {
		return v.Initializer()
	}
	if n, _, isComputed := v.Producer(); isComputed && n.IsConstant() {
		if a, given := n.Attribute("value"); given && len(a.Tensors()) == 1 {
			return a.Tensors()[0], true
		}
	}
	return model.Tensor{}, false
}

// elements returns those of a value that is stored, or that inference has worked out in full.
func elements[T any](b *builder, name string, read func(model.Tensor, int) ([]T, error), parse func(string) (T, error)) ([]T, bool) {
	if t, isStored := b.tensor(name); isStored {
		values, err := read(t, mostElements)
		return values, err == nil && int64(len(values)) == t.Len()
	}
	v, defined := b.origin.Graph().Value(name)
	if !defined || name == "" {
		return nil, false
	}
	var values []T
	for _, text := range b.certain().Elements(v) {
		number, err := parse(text)
		if err != nil {
			return nil, false
		}
		values = append(values, number)
	}
	return values, len(values) > 0 || slices.Contains(b.typeOf(name).Shape, model.Fixed(0))
}

func (b *builder) ints(name string) ([]int64, bool) {
	return elements(b, name, model.Tensor.Ints, func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) })
}

func (b *builder) floats(name string) ([]float64, bool) {
	return elements(b, name, model.Tensor.Floats, func(text string) (float64, error) {
		if b.kind(name).Elem == model.Float32 {
			return strconv.ParseFloat(text, 32)
		}
		return 0, strconv.ErrSyntax // inference prints a float64 with the digits of a float32 if it is one
	})
}

// constantInts returns an input that must be known, which is nil if it is omitted.
func (n *node) constantInts(slot int) []int64 {
	values, known := n.ints(n.in(slot))
	if !known && n.has(slot) {
		n.unknownInput(slot)
	}
	return values
}

// unknownInput refuses for want of an input's elements.
func (n *node) unknownInput(slot int) {
	p, _ := n.schema.Input(slot)
	if v, _ := n.origin.Graph().Value(n.in(slot)); v.IsWeight() && !patch.IsConstant(v) {
		n.refuse("needs its input %s, which is a weight that a caller can override (run `graph unlist-weights` first)", p.Name)
	}
	if !n.isOrigin {
		n.unknown("the input " + p.Name + " of the " + n.op + " that would replace it")
	}
	n.unknown("its input " + p.Name)
}
