package edit

import (
	"errors"
	"fmt"

	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Bypass removes a node, and connects the consumers of its first output to its input at slot. A graph output keeps its name.
func Bypass(n model.Node, slot int) (*model.Model, error) {
	edited, kept, err := BypassNodes(n.Graph().Model(), model.Use{Node: n, Slot: slot})
	if len(kept) > 0 {
		return nil, fmt.Errorf("%q cannot take the name of the output %q, so this Identity has to stay", n.Inputs()[slot], n.Outputs()[0])
	}
	return edited, err
}

// A NodeError reports the node that caused an edit of many nodes to fail.
type NodeError struct {
	Node model.Node
	Err  error
}

func (e *NodeError) Error() string { return e.Err.Error() }
func (e *NodeError) Unwrap() error { return e.Err }

// BypassNodes is like [Bypass] for many nodes of m, each with the input slot to pass through. It also returns the Identity
// nodes that must stay because they name a graph output. Its error is a [*NodeError].
func BypassNodes(m *model.Model, inputs ...model.Use) (edited *model.Model, kept []model.Node, err error) {
	b := bypassPlan{
		sources: map[model.Value]model.Value{}, names: newValueNames(), removed: removedValues{}, nodeReplacements: nodeReplacements{},
	}
	for _, input := range inputs {
		if err := b.connect(input); err != nil {
			return nil, nil, &NodeError{input.Node, err}
		}
	}
	for _, input := range inputs {
		if out, _ := input.Node.Output(0); out.IsOutput() && !b.keepOutputName(input, out) {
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

// A bypassPlan collects the changes of one call of BypassNodes.
type bypassPlan struct {
	sources map[model.Value]model.Value // removed output -> the value that replaces it
	names   valueNames                  // for removed outputs, and values that take a graph output's name
	removed removedValues
	nodeReplacements
}

func (b *bypassPlan) connect(input model.Use) error {
	n := input.Node
	if input.Slot < 0 || input.Slot >= n.NumInputs() || n.NumOutputs() == 0 {
		return errors.New("the node has no such input to pass on; delete it instead")
	}
	in, hasInput := n.Input(input.Slot)
	out, hasOutput := n.Output(0)
	if !hasInput || !hasOutput || b.source(in) == out || !isSoleProducer(out, n) {
		return errors.New("the node's input or output is missing or is defined twice; delete it instead")
	}
	for other := 1; other < n.NumOutputs(); other++ {
		if v, ok := n.Output(other); ok && v.IsUsed() {
			return fmt.Errorf("its output %q is used too; connect those nodes elsewhere first", v.Name())
		}
	}
	if b.removed.addOutputs(n, 1); !out.IsOutput() {
		b.sources[out], b.removed[scopedName{out.Graph(), out.Name()}] = b.source(in), true
		b.remove(n)
	}
	return nil
}

// source returns the value that replaces v after the nodes are removed.
func (b *bypassPlan) source(v model.Value) model.Value {
	next, isGone := b.sources[v]
	if !isGone {
		return v
	}
	b.sources[v] = b.source(next)
	return b.sources[v]
}

// keepOutputName preserves the name of a graph output. It renames the bypassed node's input if possible, and otherwise
// replaces the node with an Identity. It reports false if the node already is an Identity, which then stays.
func (b *bypassPlan) keepOutputName(input model.Use, out model.Value) bool {
	n := input.Node
	in, _ := n.Input(input.Slot)
	in = b.source(in)
	switch from, _, _ := in.Producer(); {
	case in.Graph() == n.Graph() && isSoleProducer(in, from) && !in.IsOutput() && b.names.of(in) == in.Name():
		b.names.set(in, out.Name())
		b.removed[scopedName{in.Graph(), in.Name()}] = true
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

func (b *bypassPlan) redirect(input model.Use) error {
	in, _ := input.Node.Input(input.Slot)
	out, _ := input.Node.Output(0)
	source := b.source(in)
	switch {
	case out.IsOutput() && b.names.of(source) == out.Name():
		return checkNotShadowed(source, out.Name())
	case out.IsOutput():
		return nil
	}
	b.names.set(out, b.names.of(source))
	return checkNotShadowed(out, b.names.of(source))
}

func (b *bypassPlan) change(g *model.Graph, p *onnxpb.GraphProto) bool {
	rename := b.names.in(g)
	return anyOf(b.replace(g, p), b.removed.dropDeclarations(g, p),
		changeEach(&p.Node, rename.node), changeEach(&p.Output, rename.valueInfo))
}
