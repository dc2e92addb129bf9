package elements

import (
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// OfNode returns the tensors in a node's attributes. For a Constant node, numeric attributes such as value_floats count as tensors.
func OfNode(n model.Node) (tensors []model.Tensor) {
	for _, a := range n.Attributes() {
		if t, isInline := op.InlineConstant(a.Name(), a); isInline && n.IsConstant() && len(a.Tensors()) == 0 && t.Elem() != model.String {
			tensors = append(tensors, t)
		} else {
			tensors = append(tensors, a.Tensors()...)
		}
	}
	return tensors
}

// OfValue returns the tensor of a weight or of a Constant's output.
func OfValue(v model.Value) (model.Tensor, bool) {
	if n, _, isComputed := v.Producer(); isComputed && n.IsConstant() && !v.IsWeight() {
		if tensors := OfNode(n); len(tensors) == 1 {
			return tensors[0], true
		}
	}
	return v.Initializer()
}
