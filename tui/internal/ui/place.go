package ui

import (
	"onnxtui/checker"
	"onnxtui/model"
)

// A Place is a location in a model: a graph, or a node, value or output of a graph. Places are comparable with ==.
type Place struct {
	Graph *model.Graph
	Node  model.Node
	Value model.Value

	// Output is the index of a graph output plus 1, or 0 for any other place. The output may name an undefined value.
	Output int
}

// AtGraph returns the place of a graph's start.
func AtGraph(g *model.Graph) Place { return Place{Graph: g} }

// AtNode returns the place of a node.
func AtNode(n model.Node) Place { return Place{Graph: n.Graph(), Node: n} }

// AtValue returns the place of a value.
func AtValue(v model.Value) Place { return Place{Graph: v.Graph(), Value: v} }

// AtName returns the place of the named value, or of the graph if there is no such value.
func AtName(g *model.Graph, name string) Place {
	if v, ok := g.Value(name); ok {
		return AtValue(v)
	}
	return AtGraph(g)
}

// AtOutput returns the place of one of a graph's outputs, counted from 0.
func AtOutput(g *model.Graph, i int) Place { return Place{Graph: g, Output: i + 1} }

// PlacesOf returns the places of a problem. A problem of the whole model has none.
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

// ProducerPlace returns the place of a value's producer, or of the value itself if it has no producer.
func ProducerPlace(v model.Value) Place {
	if n, _, ok := v.Producer(); ok {
		return AtNode(n)
	}
	return AtValue(v)
}

// IsNode reports whether the place is a node.
func (p Place) IsNode() bool { return p.Node != model.Node{} }

// IsValue reports whether the place is a value.
func (p Place) IsValue() bool { return p.Value != model.Value{} }

// Initializer returns the tensor of a place that is an initializer.
func (p Place) Initializer() (model.Tensor, bool) {
	if !p.IsValue() {
		return model.Tensor{}, false
	}
	return p.Value.Initializer()
}

// In returns the same place in another snapshot, or a nearby place if an edit has removed it.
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
			if v.Index() == p.Value.Index() { // the value was probably renamed
				return AtValue(v)
			}
		}
	case p.Output > 0 && p.Output <= g.NumOutputs():
		return AtOutput(g, p.Output-1)
	}
	return AtGraph(g)
}
