package summary

import (
	"slices"

	"onnxtui/internal/base/module"
	"onnxtui/model"
)

// A Weight is a tensor with its value's name and its graph.
type Weight struct {
	model.Tensor
	Name  string
	Graph *model.Graph
}

// Module returns the module that the weight belongs to, as [module.OfWeight] does.
func (w Weight) Module() string { return module.OfName(w.Graph, w.Name) }

// Label returns the weight's name with its module, as [module.Label] does.
func (w Weight) Label() string { return module.Join(w.Name, w.Module()) }

// Weights returns the initializers of all graphs. Some exporters put most of the data in Constant nodes. In that case, the constants that
// are more than a shape or a scalar follow the initializers.
func Weights(m *model.Model) (weights []Weight) {
	var constants []Weight
	var inWeights, inConstants int64
	for g := range m.Graphs() {
		initializers := g.Initializers()
		weights = slices.Grow(weights, len(initializers))
		for _, t := range initializers {
			weights, inWeights = append(weights, Weight{t, t.Name(), g}), saturatingAdd(inWeights, t.Size())
		}
		for n := range g.Nodes() {
			if !n.IsConstant() || n.NumOutputs() != 1 {
				continue
			}
			if a, _ := n.Attribute("value"); len(a.Tensors()) == 1 && IsWeightTensor(a.Tensors()[0]) {
				t := a.Tensors()[0]
				constants, inConstants = append(constants, Weight{t, n.Outputs()[0], g}), saturatingAdd(inConstants, t.Size())
			}
		}
	}
	if inConstants >= inWeights {
		return append(weights, constants...)
	}
	return weights
}

// IsWeightTensor reports whether a tensor is a real weight, and not a shape, a list of axes or a scalar.
func IsWeightTensor(t model.Tensor) bool { return t.Len() > 16 || t.Len() > 1 && t.Elem().IsFloat() }
