package op

import "onnxtui/model"

// ReadsOnlyShape reports whether a node is a Shape or a Size, whose output depends only on the input's shape.
func ReadsOnlyShape(n model.Node) bool {
	return (n.OpType() == "Shape" || n.OpType() == "Size") && n.Domain() == model.DefaultDomain
}

// ReadsOnlyType reports whether a node uses only the element type of an input.
func ReadsOnlyType(n model.Node, slot int) bool {
	return slot == 1 && n.OpType() == "CastLike" && n.Domain() == model.DefaultDomain
}

// IgnoresElements reports whether a node uses only the element type and the shape of an input.
func IgnoresElements(n model.Node, slot int) bool {
	switch n.OpType() {
	case "EyeLike", "RandomNormalLike", "RandomUniformLike":
		return n.Domain() == model.DefaultDomain
	}
	return ReadsOnlyShape(n) || ReadsOnlyType(n, slot)
}

// FilterSlot returns the input that holds the filters, if a node is a convolution.
func FilterSlot(n model.Node) (slot int, ok bool) {
	switch n.OpType() {
	case "Conv", "ConvInteger", "ConvTranspose", "DeformConv", "FusedConv":
		return 1, true
	case "QLinearConv":
		return 3, true
	}
	return 0, false
}

// Directions returns in how many directions a recurrent layer runs.
func (n Node) Directions() int64 {
	if n.Text("direction") == "bidirectional" {
		return 2
	}
	return 1
}

// IsRandom reports whether a node's result may differ between two runs on the same inputs.
func IsRandom(n model.Node) bool {
	switch n.OpType() {
	case "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial", "Dropout":
		return n.Domain() == model.DefaultDomain
	}
	return false
}

// Operands returns the values that a node reads: its inputs, and then the outer values that its subgraphs capture.
func Operands(n model.Node) (values []model.Value) {
	for slot := range n.NumInputs() {
		if v, given := n.Input(slot); given {
			values = append(values, v)
		}
	}
	return append(values, n.Captures()...)
}
