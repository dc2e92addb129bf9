package edit

import (
	"onnxtui/internal/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A graphChange assigns to p, a shallow copy of g whose subgraphs have been
// changed already, and reports whether it did.
type graphChange func(g *model.Graph, p *onnxpb.GraphProto) bool

// changeGraphs changes root and its subgraphs in one pass.
func changeGraphs(root *model.Graph, change graphChange) *model.Model {
	if p := changedGraph(root, change); p != raw.Of(root) {
		return root.Rewrite(raw.NewRef(p))
	}
	return root.Model()
}

func changedGraph(g *model.Graph, change graphChange) *onnxpb.GraphProto {
	p, changed := raw.Shallow(raw.Of(g)), false
	for n := range g.Nodes() {
		node := raw.Of(n)
		for _, sub := range n.Subgraphs() {
			if body := changedGraph(sub, change); body != raw.Of(sub) {
				node = withSubgraph(node, raw.Of(sub), body)
			}
		}
		if node == raw.Of(n) {
			continue
		}
		if !changed {
			p.Node, changed = append([]*onnxpb.NodeProto(nil), p.GetNode()...), true
		}
		p.Node[n.Index()] = node
	}
	if change(g, p) || changed {
		return p
	}
	return raw.Of(g)
}

func withSubgraph(node *onnxpb.NodeProto, old, body *onnxpb.GraphProto) *onnxpb.NodeProto {
	node = raw.Shallow(node)
	for i, a := range node.GetAttribute() {
		if a.GetG() == old {
			node.Attribute = changeItem(node.GetAttribute(), i, func(a *onnxpb.AttributeProto) { a.G = body })
		}
		for j, item := range a.GetGraphs() {
			if item == old {
				node.Attribute = changeItem(node.GetAttribute(), i, func(a *onnxpb.AttributeProto) { a.Graphs = raw.Replace(a.GetGraphs(), j, body) })
			}
		}
	}
	return node
}
