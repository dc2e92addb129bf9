package edit

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// checkVisible refuses a new name for the readers of v if it means a value of their own to some of them.
func checkVisible(v model.Value, name string) error {
	outer, _ := v.Graph().Value(name)
	for _, use := range v.Uses() {
		if inner, hidden := use.Node.Graph().Value(name); hidden && inner != outer {
			return fmt.Errorf("graph %s reads %q, and has a %q of its own; rename that first", use.Node.Graph().Path(), v.Name(), name)
		}
	}
	return nil
}

// redirect makes all that reads v read another name, and then lets finish change v's graph.
func redirect(v model.Value, name string, finish func(*onnxpb.GraphProto)) (*model.Model, error) {
	if err := checkVisible(v, name); err != nil {
		return nil, err
	}
	r := renamingOne(v.Name(), name)
	return changeAll(v.Graph().Model(), func(g *model.Graph, p *onnxpb.GraphProto) bool {
		if !means(g, v) {
			return false
		}
		changed := changeEach(&p.Node, func(i int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
			// An optimizer updates the weight itself, whatever the model makes of it.
			if g == v.Graph() && !g.Node(i).Touches(v) || !slices.Contains(n.GetInput(), v.Name()) ||
				v.IsWeight() && n.GetDomain() == model.TrainingDomain {
				return n
			}
			n = r.sharding(n)
			n.Input = r.list(n.GetInput())
			return n
		})
		if g != v.Graph() {
			return changeEach(&p.Output, r.info) || changed
		}
		finish(p)
		return true
	}), nil
}

// InsertAfter adds a node that reads v, and has all that read v read its first
// output instead. Where v is an output of its graph, that name stays with the result.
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
	if from, _, _ := v.Producer(); v.IsOutput() && isOnlyFrom(v, from) {
		before := renamingOne(v.Name(), g.Model().Namer().Fresh(v.Name()+"_before"))
		node.Input, node.Output[0] = before.list(node.GetInput()), v.Name()
		edited = changeGraph(g, func(p *onnxpb.GraphProto) {
			p.Node = raw.Replace(p.GetNode(), from.Index(), before.node(0, raw.Of(from)))
			insert(p)
		})
	} else if edited, err = redirect(v, spec.Outputs[0], insert); err != nil {
		return nil, err
	}
	return keepSorted(g.Model(), edited)
}
