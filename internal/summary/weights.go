package summary

import "onnxtui/model"

// A Weight is a tensor, the name that it goes by, and the graph that has it.
type Weight struct {
	model.Tensor
	Name  string
	Graph *model.Graph
}

// Weights returns the initializers of all graphs. Some exporters write none, and
// then it returns the Constant nodes' tensors that are more than a shape or a scalar.
func Weights(m *model.Model) (weights []Weight) {
	for g := range m.Graphs() {
		for _, t := range g.Initializers() {
			weights = append(weights, Weight{t, t.Name(), g})
		}
	}
	if len(weights) > 0 {
		return weights
	}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if a, _ := n.Attribute("value"); n.OpType() == "Constant" && n.NumOutputs() == 1 && len(a.Tensors()) == 1 && IsWeighty(a.Tensors()[0]) {
				weights = append(weights, Weight{a.Tensors()[0], n.Outputs()[0], g})
			}
		}
	}
	return weights
}

// IsWeighty tells weights from the shapes, axes and scalars that are stored like them.
func IsWeighty(t model.Tensor) bool { return t.Len() > 16 || t.Len() > 1 && t.Elem().IsFloat() }
