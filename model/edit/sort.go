package edit

import (
	"errors"

	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Sort puts the nodes of every graph in topological order, and mostly keeps their old order. It fails if a graph has a cycle.
func Sort(m *model.Model) (*model.Model, error) {
	sorted := changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		if g.Sorted() {
			return false
		}
		nodes := make([]*onnxpb.NodeProto, 0, g.NumNodes())
		for n := range g.Ordered() {
			nodes = append(nodes, p.GetNode()[n.Index()])
		}
		p.Node = nodes
		return true
	})
	for g := range sorted.Graphs() {
		if !g.Sorted() {
			return nil, errors.New("the graph has a cycle, so it has no topological order; reconnect or remove a node on the cycle")
		}
	}
	return sorted, nil
}
