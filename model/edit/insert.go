package edit

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// checkNotShadowed returns an error if name is shadowed in a subgraph that consumes or returns v. In that subgraph, name would refer to
// the wrong value.
func checkNotShadowed(v model.Value, name string) error {
	outer, _ := v.Graph().Value(name)
	doesNotReturn := func(g *model.Graph) bool {
		return !isVisibleIn(g, v) || !slices.ContainsFunc(g.Outputs(), func(out model.Port) bool { return out.Name == v.Name() })
	}
	for _, use := range v.Uses() {
		graphs := []*model.Graph{use.Node.Graph()}
		if use.Slot < 0 {
			graphs = slices.DeleteFunc(use.Node.Subgraphs(), doesNotReturn)
		}
		for _, g := range graphs {
			if inner, isDefined := g.Value(name); isDefined && inner != outer {
				return fmt.Errorf("graph %s reads %q, and has a %q of its own; rename that first", g.Path(), v.Name(), name)
			}
		}
	}
	return nil
}

// replaceUses makes all consumers of v use name instead, and then calls finish to change v's graph.
func replaceUses(v model.Value, name string, finish func(*onnxpb.GraphProto)) (*model.Model, error) {
	if err := checkNotShadowed(v, name); err != nil {
		return nil, err
	}
	r := renameOne(v.Name(), name)
	return changeAll(v.Graph().Model(), func(g *model.Graph, p *onnxpb.GraphProto) bool {
		if !isVisibleIn(g, v) {
			return false
		}
		changed := changeEach(&p.Node, func(i int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
			// Training nodes keep the original initializer, because the optimizer must update that initializer.
			if g == v.Graph() && !g.Node(i).Touches(v) || !slices.Contains(n.GetInput(), v.Name()) ||
				v.IsWeight() && n.GetDomain() == model.TrainingDomain {
				return n
			}
			n = r.sharding(n)
			n.Input = r.list(n.GetInput())
			return n
		})
		if g != v.Graph() {
			return changeEach(&p.Output, r.valueInfo) || changed
		}
		finish(p)
		return true
	}), nil
}

// InsertAfter adds a node that consumes v, and connects the other consumers of v to the new node's first output. If v is a graph output
// that a node computes, the new node's output takes over v's name.
func InsertAfter(v model.Value, spec model.NodeSpec) (*model.Model, error) {
	g := v.Graph()
	node, at, err := newNode(g, spec)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(spec.Inputs, v.Name()) || spec.Outputs[0] == "" {
		return nil, fmt.Errorf("the new node must read %q, and have a first output", v.Name())
	}
	insert := func(p *onnxpb.GraphProto) { p.Node = slices.Insert(slices.Clone(p.GetNode()), at, node) }
	var edited *model.Model
	if from, _, _ := v.Producer(); v.IsOutput() && isSoleProducer(v, from) {
		before := renameOne(v.Name(), g.Model().Namer().Fresh(v.Name()+"_before"))
		node.Input, node.Output[0] = before.list(node.GetInput()), v.Name()
		edited = changeGraph(g, func(p *onnxpb.GraphProto) {
			p.Node = raw.Replace(p.GetNode(), from.Index(), before.node(0, raw.Of(from)))
			insert(p)
		})
	} else if edited, err = replaceUses(v, spec.Outputs[0], insert); err != nil {
		return nil, err
	}
	return keepSorted(g.Model(), edited)
}
