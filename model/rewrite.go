package model

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// Rewrite returns a snapshot in which g is replaced by the given graph message. It copies only the messages on the path
// from the root to g. Only this module can make a raw.Ref; other programs use package edit.
func (g *Graph) Rewrite(replacement raw.Ref[*onnxpb.GraphProto]) *Model {
	return Index(raw.Of(g.model).WithRoot(g.rootWithGraph(raw.Of(replacement))), g.model)
}

func (g *Graph) rootWithGraph(p *onnxpb.GraphProto) *onnxpb.ModelProto {
	if owner, ok := g.Owner(); ok {
		outer := raw.Shallow(raw.Of(owner.graph))
		outer.Node = raw.Replace(outer.Node, owner.index, withSubgraph(raw.Of(owner), g.slot, p))
		return owner.graph.rootWithGraph(outer)
	}
	root := raw.Shallow(g.model.root())
	switch {
	case g == g.model.main:
		root.Graph = p
	case g.function != nil:
		root.Functions = raw.Replace(root.Functions, g.function.index, raw.FunctionWith(raw.Of(g.function), p))
	}
	for i, info := range g.model.training {
		if g != info.Initialization && g != info.Algorithm {
			continue
		}
		changed := raw.Shallow(raw.Of(info))
		if g == info.Algorithm {
			changed.Algorithm = p
		} else {
			changed.Initialization = p
		}
		root.TrainingInfo = raw.Replace(root.TrainingInfo, i, changed)
	}
	return root
}

func withSubgraph(old *onnxpb.NodeProto, slot subgraphSlot, p *onnxpb.GraphProto) *onnxpb.NodeProto {
	node := raw.Shallow(old)
	attribute := raw.Shallow(node.Attribute[slot.attribute])
	if slot.item < 0 {
		attribute.G = p
	} else {
		attribute.Graphs = raw.Replace(attribute.Graphs, slot.item, p)
	}
	node.Attribute = raw.Replace(node.Attribute, slot.attribute, attribute)
	return node
}
