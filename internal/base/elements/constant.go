package elements

import "onnxtui/model"

// Constant returns the tensor of a Constant node, also if it gives its numbers as an attribute such as value_floats.
func Constant(n model.Node) (model.Tensor, bool) {
	for _, a := range n.Attributes() {
		switch tensors := a.Tensors(); {
		case len(tensors) > 0:
			return tensors[0], true
		case a.Name() == "value_float":
			return model.Scalar(a.Float()), true
		case a.Name() == "value_int":
			return model.Scalar(a.Int()), true
		case a.Name() == "value_floats":
			return model.NewTensor(a.Floats(), int64(len(a.Floats()))), true
		case a.Name() == "value_ints":
			return model.NewTensor(a.Ints(), int64(len(a.Ints()))), true
		}
	}
	return model.Tensor{}, false
}
