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
