package simplify

import (
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// constantTensor returns the dense tensor of a constant initializer or a Constant node.
func constantTensor(v model.Value) (model.Tensor, bool) {
	if v == noValue {
		return model.Tensor{}, false
	}
	if t, isWeight := v.Initializer(); isWeight {
		_, _, isSparse := t.Sparse()
		return t, !isSparse && patch.IsConstant(v)
	}
	if n, found := producer(v, "Constant"); found {
		return tensorOfConstant(n)
	}
	return model.Tensor{}, false
}

func tensorOfConstant(n op.Node) (model.Tensor, bool) {
	attributes := n.Attributes()
	if len(attributes) != 1 {
		return model.Tensor{}, false
	}
	a := attributes[0]
	if a.Name() == "value" && a.Kind() == onnxpb.AttributeProto_TENSOR && len(a.Tensors()) == 1 {
		return a.Tensors()[0], true
	}
	return op.InlineConstant(a.Name(), a)
}

// maxConstantElements bounds the constants that a pattern reads.
const maxConstantElements = 1 << 16

// constantFloats returns the elements of a constant of real numbers, and its dims.
func constantFloats(v model.Value) (elements []float64, dims []int64, found bool) {
	t, isConstant := constantTensor(v)
	if !isConstant || !array.IsReal(t.Elem()) || t.Len() > maxConstantElements {
		return nil, nil, false
	}
	elements, err := t.Floats(maxConstantElements)
	return elements, t.Dims(), err == nil && int64(len(elements)) == t.Len()
}

// constantInts returns a list that is an attribute or an input, depending on the opset. It returns nil if the list is omitted, and
// refuses a list that is not constant.
func constantInts(n op.Node, name string) []int64 {
	slot, isInput := n.InputSlot(name)
	if !isInput {
		return n.Ints(name)
	}
	if input(n, slot) == noValue {
		return nil
	}
	t, isConstant := constantTensor(input(n, slot))
	if !isConstant || t.Len() > maxConstantElements {
		patch.Refuse("%s is not constant", name)
	}
	return must(t.Ints(maxConstantElements))
}

// must returns the value, or refuses the current rewrite if there is an error.
func must[T any](value T, err error) T {
	if err != nil {
		patch.Refuse("%v", err)
	}
	return value
}
