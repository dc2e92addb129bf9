package convert

import (
	"slices"
	"strconv"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// maxElements limits the size of a constant that a rule may read or write.
const maxElements = 1 << 20

// constantTensor returns the tensor of a Constant node, or of an initializer that cannot be overridden.
func (b *builder) constantTensor(name string) (model.Tensor, bool) {
	if created := b.values[name]; created != nil {
		if created.constant == nil {
			return model.Tensor{}, false
		}
		return *created.constant, true
	}
	v, defined := b.original.Graph().Value(name)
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

// knownElements returns the elements of a value that is constant, or that inference knows completely.
func knownElements[T any](b *builder, name string, read func(model.Tensor, int) ([]T, error), parse func(string) (T, error)) ([]T, bool) {
	if t, isStored := b.constantTensor(name); isStored {
		elements, err := read(t, maxElements)
		return elements, err == nil && int64(len(elements)) == t.Len()
	}
	v, defined := b.original.Graph().Value(name)
	if !defined || name == "" {
		return nil, false
	}
	var elements []T
	for _, text := range b.strictTypes().Elements(v) {
		number, err := parse(text)
		if err != nil {
			return nil, false
		}
		elements = append(elements, number)
	}
	return elements, len(elements) > 0 || slices.Contains(b.typeOf(name).Shape, model.Fixed(0))
}

func (b *builder) knownInts(name string) ([]int64, bool) {
	return knownElements(b, name, model.Tensor.Ints, func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) })
}

func (b *builder) knownFloats(name string) ([]float64, bool) {
	return knownElements(b, name, model.Tensor.Floats, func(text string) (float64, error) {
		if b.dataType(name).Elem == model.Float32 {
			return strconv.ParseFloat(text, 32)
		}
		return 0, strconv.ErrSyntax // inference prints a float64 with the digits of a float32 if it is one
	})
}

// requireInts returns the elements of an input, or nil if the input is omitted. It refuses if the elements are unknown.
func (n *node) requireInts(slot int) []int64 {
	elements, known := n.knownInts(n.in(slot))
	if !known && n.hasInput(slot) {
		n.refuseUnknownInput(slot)
	}
	return elements
}

// refuseUnknownInput refuses because the elements of an input are unknown.
func (n *node) refuseUnknownInput(slot int) {
	p, _ := n.schema.Input(slot)
	if v, _ := n.original.Graph().Value(n.in(slot)); v.IsWeight() && !patch.IsConstant(v) {
		n.refuse("needs its input %s, which is a weight that a caller can override (run `graph unlist-weights` first)", p.Name)
	}
	if !n.isOriginal {
		n.refuseUnknown("the input " + p.Name + " of the " + n.op + " that would replace it")
	}
	n.refuseUnknown("its input " + p.Name)
}
