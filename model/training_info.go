package model

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// TrainingInfo is ONNX's own description of a training step. Either graph may
// be nil. The algorithm sees the values of the main graph.
type TrainingInfo struct {
	ref[*onnxpb.TrainingInfoProto]
	Initialization *Graph
	Algorithm      *Graph
}

func newTrainingInfo(m *Model, p *onnxpb.TrainingInfoProto) TrainingInfo {
	graph := func(p *onnxpb.GraphProto, role string, outer *Graph) *Graph {
		if p == nil {
			return nil
		}
		g := newGraph(m, p)
		g.outer, g.label = outer, fmt.Sprintf("training_info[%d].%s", len(m.training), role)
		return g
	}
	return TrainingInfo{
		ref:            raw.NewRef(p),
		Initialization: graph(p.GetInitialization(), "initialization", nil),
		Algorithm:      graph(p.GetAlgorithm(), "algorithm", m.main),
	}
}

// TrainingInfo returns the model's training_info, in order.
func (m *Model) TrainingInfo() []TrainingInfo { return slices.Clone(m.training) }

// InitializationBindings pairs initializers with outputs of Initialization.
func (t TrainingInfo) InitializationBindings() []Entry {
	return entries(raw.Of(t).GetInitializationBinding())
}

// UpdateBindings pairs initializers with the outputs that replace them.
func (t TrainingInfo) UpdateBindings() []Entry { return entries(raw.Of(t).GetUpdateBinding()) }
