package edit

import (
	"errors"
	"fmt"

	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Bypass removes a node, and has what read its first output read one of its inputs
// instead. An output of the graph keeps its name.
func Bypass(n model.Node, slot int) (*model.Model, error) {
	edited, kept, err := BypassNodes(n.Graph().Model(), model.Use{Node: n, Slot: slot})
	if len(kept) > 0 {
		return nil, fmt.Errorf("%q cannot take the name of the output %q, so this Identity has to stay", n.Inputs()[slot], n.Outputs()[0])
	}
	return edited, err
}

// A NodeError is the refusal of an edit of many nodes, because of one.
type NodeError struct {
	Node model.Node
	Err  error
}

func (e *NodeError) Error() string { return e.Err.Error() }
func (e *NodeError) Unwrap() error { return e.Err }

// BypassNodes is like [Bypass] for many nodes of m, each with the slot to pass on. It also returns the Identity nodes that have to
// stay, since they give an output its name. Its error is a [*NodeError].
func BypassNodes(m *model.Model, inputs ...model.Use) (edited *model.Model, kept []model.Node, err error) {
	b := bypassing{sources: map[model.Value]model.Value{}, names: newValueNames(), undeclared: valueSet{}, replacements: replacements{}}
	for _, input := range inputs {
		if err := b.connect(input); err != nil {
			return nil, nil, &NodeError{input.Node, err}
		}
	}
	for _, input := range inputs {
		if out, _ := input.Node.Output(0); out.IsOutput() && !b.keepName(input, out) {
			kept = append(kept, input.Node)
		}
	}
	for _, input := range inputs {
		if err := b.redirect(input); err != nil {
			return nil, nil, &NodeError{input.Node, err}
		}
	}
	return changeAll(m, b.change), kept, nil
}

// A bypassing is the plan of one call of BypassNodes.
type bypassing struct {
	sources    map[model.Value]model.Value // by the outputs that go away
	names      valueNames                  // of those, and of the values that take the name of a graph's output
	undeclared valueSet
	replacements
}

func (b *bypassing) connect(input model.Use) error {
	n := input.Node
	if input.Slot < 0 || input.Slot >= n.NumInputs() || n.NumOutputs() == 0 {
		return errors.New("the node has no such input to pass on; delete it instead")
	}
	in, hasInput := n.Input(input.Slot)
	out, hasOutput := n.Output(0)
	if !hasInput || !hasOutput || b.source(in) == out || !isOnlyFrom(out, n) {
		return errors.New("the node's input or output is missing or is written twice; delete it instead")
	}
	for other := 1; other < n.NumOutputs(); other++ {
		if v, ok := n.Output(other); ok && v.IsUsed() {
			return fmt.Errorf("its output %q is used too; connect those nodes elsewhere first", v.Name())
		}
	}
	if b.undeclared.addOutputs(n, 1); !out.IsOutput() {
		b.sources[out], b.undeclared[scopedName{out.Graph(), out.Name()}] = b.source(in), true
		b.remove(n)
	}
	return nil
}

// source returns the value that stands for v once the nodes are gone.
func (b *bypassing) source(v model.Value) model.Value {
	next, isGone := b.sources[v]
	if !isGone {
		return v
	}
	b.sources[v] = b.source(next)
	return b.sources[v]
}

// keepName gives the name of a graph's output to the value before it, or else leaves an Identity. It reports false if the node is that.
func (b *bypassing) keepName(input model.Use, out model.Value) bool {
	n := input.Node
	in, _ := n.Input(input.Slot)
	in = b.source(in)
	switch from, _, _ := in.Producer(); {
	case in.Graph() == n.Graph() && isOnlyFrom(in, from) && !in.IsOutput() && b.names.of(in) == in.Name():
		b.names.set(in, out.Name())
		b.undeclared[scopedName{in.Graph(), in.Name()}] = true
		b.remove(n)
	case n.OpType() == "Identity":
		return false
	default:
		b.set(n, func(p *onnxpb.NodeProto) []*onnxpb.NodeProto {
			return []*onnxpb.NodeProto{{Name: p.Name, OpType: new("Identity"), Input: []string{in.Name()}, Output: []string{out.Name()}}}
		})
	}
	return true
}

func (b *bypassing) redirect(input model.Use) error {
	in, _ := input.Node.Input(input.Slot)
	out, _ := input.Node.Output(0)
	source := b.source(in)
	switch {
	case out.IsOutput() && b.names.of(source) == out.Name():
		return checkVisible(source, out.Name())
	case out.IsOutput():
		return nil
	}
	b.names.set(out, b.names.of(source))
	return checkVisible(out, b.names.of(source))
}

func (b *bypassing) change(g *model.Graph, p *onnxpb.GraphProto) bool {
	rename := b.names.in(g)
	return anyOf(b.replace(g, p), b.undeclared.undeclare(g, p), changeEach(&p.Node, rename.node), changeEach(&p.Output, rename.info))
}
