package ui

import (
	"onnxtui/checker"
	"onnxtui/model"
)

// A Place is a graph, or a node, value or output in it. Places can be compared.
type Place struct {
	Graph *model.Graph
	Node  model.Node
	Value model.Value

	// Output counts the graph's outputs from 1. Its name may be undefined.
	Output int
}

// AtGraph returns the place of a graph's start.
func AtGraph(g *model.Graph) Place { return Place{Graph: g} }

// AtNode returns the place of a node.
func AtNode(n model.Node) Place { return Place{Graph: n.Graph(), Node: n} }

// AtValue returns the place of a value.
func AtValue(v model.Value) Place { return Place{Graph: v.Graph(), Value: v} }

// AtOutput returns the place of one of a graph's outputs, counted from 0.
func AtOutput(g *model.Graph, i int) Place { return Place{Graph: g, Output: i + 1} }

// PlacesOf returns where a problem is, unless that is the model as a whole.
func PlacesOf(problem checker.Problem) (places []Place) {
	for _, at := range append([]checker.Place{problem.Place}, problem.Also...) {
		if at.Graph != nil {
			places = append(places, placeOf(at))
		}
	}
	return places
}

func placeOf(at checker.Place) Place {
	if at.HasNode() {
		return AtNode(at.Node)
	}
	if v, ok := at.Graph.Value(at.Value); ok {
		return AtValue(v)
	}
	for i := range at.Graph.NumOutputs() {
		if at.Value != "" && at.Graph.Output(i).Name == at.Value {
			return AtOutput(at.Graph, i)
		}
	}
	return AtGraph(at.Graph)
}

// Source returns where a value comes from: its node, or else the value itself.
func Source(v model.Value) Place {
	if n, _, ok := v.Producer(); ok {
		return AtNode(n)
	}
	return AtValue(v)
}

// IsNode reports whether the place is a node.
func (p Place) IsNode() bool { return p.Node != model.Node{} }

// IsValue reports whether the place is a value.
func (p Place) IsValue() bool { return p.Value != model.Value{} }

// Weight returns the initializer that the place is, if it is one.
func (p Place) Weight() (model.Tensor, bool) {
	if !p.IsValue() {
		return model.Tensor{}, false
	}
	return p.Value.Initializer()
}

// In returns the same place in another snapshot, or if that is gone, one near it.
func (p Place) In(m *model.Model) Place {
	if p.Graph == nil || p.Graph.In(m) == nil {
		return AtGraph(m.Graph())
	}
	g := p.Graph.In(m)
	switch {
	case p.IsNode():
		if n, ok := p.Node.In(m); ok {
			return AtNode(n)
		}
		if g.NumNodes() > 0 {
			return AtNode(g.Node(min(p.Node.Index(), g.NumNodes()-1)))
		}
	case p.IsValue():
		if v, ok := g.Value(p.Value.Name()); ok {
			return AtValue(v)
		}
		for v := range g.Values() {
			if v.Index() == p.Value.Index() { // as it is after a renaming
				return AtValue(v)
			}
		}
	case p.Output > 0 && p.Output <= g.NumOutputs():
		return AtOutput(g, p.Output-1)
	}
	return AtGraph(g)
}
