package edit

import (
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// redirect makes all that reads v read another name, and then lets finish change v's graph.
func redirect(v model.Value, name string, finish func(*onnxpb.GraphProto)) (*model.Model, error) {
	m, r := v.Graph().Model(), renaming{v.Name(), name}
	for _, use := range v.Uses() {
		outer, _ := v.Graph().Value(name)
		if inner, hidden := use.Node.Graph().Value(name); hidden && inner != outer {
			return nil, fmt.Errorf("graph %s reads %q, and has a %q of its own; rename that first", use.Node.Graph().Path(), v.Name(), name)
		}
	}
	return changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		if !means(g, v) {
			return false
		}
		changed := changeEach(&p.Node, func(i int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
			// An optimizer updates the weight itself, whatever the model makes of it.
			if g == v.Graph() && !g.Node(i).Touches(v) || v.IsWeight() && n.GetDomain() == model.TrainingDomain {
				return n
			}
			return r.inputs(n)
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
		before := renaming{v.Name(), g.Model().Namer().Fresh(v.Name() + "_before")}
		node.Input, node.Output[0] = before.list(node.GetInput()), v.Name()
		edited = changeGraph(g, func(p *onnxpb.GraphProto) {
			p.Node = raw.Replace(p.GetNode(), from.Index(), before.outputs(raw.Of(from)))
			insert(p)
		})
	} else if edited, err = redirect(v, spec.Outputs[0], insert); err != nil {
		return nil, err
	}
	return keepSorted(g.Model(), edited)
}

// Bypass removes a node, and has what read its first output read one of its inputs
// instead. An output of the graph keeps its name.
func Bypass(n model.Node, slot int) (*model.Model, error) {
	if slot < 0 || slot >= n.NumInputs() || n.NumOutputs() == 0 {
		return nil, errors.New("the node has no such input to pass on; delete it instead")
	}
	in, hasInput := n.Input(slot)
	out, hasOutput := n.Output(0)
	if !hasInput || !hasOutput || in == out || !isOnlyFrom(out, n) {
		return nil, errors.New("the node's input or output is missing or is written twice; delete it instead")
	}
	for other := 1; other < n.NumOutputs(); other++ {
		if v, ok := n.Output(other); ok && v.IsUsed() {
			return nil, fmt.Errorf("its output %q is used too; connect those nodes elsewhere first", v.Name())
		}
	}
	if !out.IsOutput() {
		return redirect(out, in.Name(), func(p *onnxpb.GraphProto) { removeNode(p, n) })
	}
	g := n.Graph()
	if from, _, _ := in.Producer(); in.Graph() == g && isOnlyFrom(in, from) && !in.IsOutput() {
		return redirect(in, out.Name(), func(p *onnxpb.GraphProto) {
			p.Node = raw.Replace(p.GetNode(), from.Index(), renaming{in.Name(), out.Name()}.outputs(p.GetNode()[from.Index()]))
			p.Node = slices.Delete(p.GetNode(), n.Index(), n.Index()+1)
			dropMentions(p, func(name string) bool { return name == in.Name() })
		})
	}
	if n.OpType() == "Identity" {
		return nil, fmt.Errorf("%q cannot take the name of the output %q, so this Identity has to stay", in.Name(), out.Name())
	}
	return changeGraph(g, func(p *onnxpb.GraphProto) {
		p.Node = raw.Replace(p.GetNode(), n.Index(), &onnxpb.NodeProto{Name: raw.Of(n).Name, OpType: new("Identity"), Input: []string{in.Name()}, Output: []string{out.Name()}})
	}), nil
}
