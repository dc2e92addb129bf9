package model

import (
	"fmt"
	"iter"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A subgraphSlot locates a subgraph among its node's attributes. item is -1 for an attribute that holds a single graph.
type subgraphSlot struct{ attribute, item int }

type subgraphs struct {
	inOrder []*Graph
	byNode  map[int][]*Graph
}

func (g *Graph) findSubgraphs() subgraphs {
	found := subgraphs{byNode: map[int][]*Graph{}}
	add := func(node int, p *onnxpb.GraphProto, slot subgraphSlot, label string) {
		sub := newGraph(g.model, p)
		sub.outer, sub.function, sub.owner, sub.slot, sub.label = g, g.function, g.Node(node), slot, label
		found.inOrder = append(found.inOrder, sub)
		found.byNode[node] = append(found.byNode[node], sub)
	}
	for i, node := range raw.Of(g).GetNode() {
		for j, a := range node.GetAttribute() {
			if a.GetG() != nil {
				add(i, a.GetG(), subgraphSlot{j, -1}, a.GetName())
			}
			for k, p := range a.GetGraphs() {
				add(i, p, subgraphSlot{j, k}, fmt.Sprintf("%s[%d]", a.GetName(), k))
			}
		}
	}
	return found
}

// Owner returns the node that holds g, if g is a subgraph.
func (g *Graph) Owner() (Node, bool) { return g.owner, g.owner.graph != nil }

// Label names g within its parent: "then_branch", "branches[1]", a function's name, "training_info[0].algorithm", or "main".
func (g *Graph) Label() string {
	if g == g.model.main {
		return "main"
	}
	return g.label
}

// Graphs yields g and then its subgraphs at every depth.
func (g *Graph) Graphs() iter.Seq[*Graph] {
	return func(yield func(*Graph) bool) { g.walk(yield) }
}

func (g *Graph) walk(yield func(*Graph) bool) bool {
	if !yield(g) {
		return false
	}
	for _, sub := range g.subgraphs().inOrder {
		if !sub.walk(yield) {
			return false
		}
	}
	return true
}

// In returns the graph that corresponds to g in another snapshot, or nil.
func (g *Graph) In(m *Model) *Graph {
	if g.model == m {
		return g
	}
	if owner, ok := g.Owner(); ok {
		if owner, ok = owner.In(m); ok {
			return findByLabel(owner.Subgraphs(), g.label)
		}
		return nil
	}
	if g.function != nil {
		if f := m.functionsByID()[g.function.id()]; f != nil {
			return f.body
		}
		return nil
	}
	for _, info := range m.training {
		if found := findByLabel([]*Graph{info.Initialization, info.Algorithm}, g.label); found != nil {
			return found
		}
	}
	if g == g.model.main {
		return m.main
	}
	return nil
}

func findByLabel(graphs []*Graph, label string) *Graph {
	for _, g := range graphs {
		if g != nil && g.label == label {
			return g
		}
	}
	return nil
}
