package elements

import "onnxtui/model"

// OfNode returns the tensors in a node's attributes. For a Constant node, numeric attributes such as value_floats count as tensors.
func OfNode(n model.Node) (tensors []model.Tensor) {
	for _, a := range n.Attributes() {
		switch name := a.Name(); {
		case len(a.Tensors()) > 0 || !n.IsConstant():
			tensors = append(tensors, a.Tensors()...)
		case name == "value_float":
			tensors = append(tensors, model.Scalar(a.Float()))
		case name == "value_int":
			tensors = append(tensors, model.Scalar(a.Int()))
		case name == "value_floats":
			tensors = append(tensors, model.NewTensor(a.Floats(), int64(len(a.Floats()))))
		case name == "value_ints":
			tensors = append(tensors, model.NewTensor(a.Ints(), int64(len(a.Ints()))))
		}
	}
	return tensors
}
