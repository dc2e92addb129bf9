// Package gradient differentiates a graph in reverse mode, in standard operators.
//
// Gradients of 16-bit values are float32, because small ones vanish in 16 bits.
package gradient

import (
	"fmt"
	"slices"

	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// A Request asks for the gradients of a loss.
type Request struct {
	Types *infer.Result

	// Seed names the gradient of the loss with respect to From.
	From model.Value
	Seed string

	Weights []model.Value

	// Prefix starts the names of the new nodes and values, which Fresh makes unique.
	Prefix string
	Fresh  func(want string) string
}

// Blocker is a node that a gradient cannot pass, with the reason.
type Blocker struct {
	Node   model.Node
	Reason string
}

// A Backward is the backward pass from a loss to the weights, in the main graph or in one subgraph.
type Backward struct {
	*emitter
	types     *infer.Result
	active    map[model.Value]bool // the values that depend on a trained weight
	gradients map[model.Value]expr
	blockers  map[model.Value]*Blocker
}

func newBackward(e *emitter, types *infer.Result, active map[model.Value]bool) *Backward {
	return &Backward{e, types, active, map[model.Value]expr{}, map[model.Value]*Blocker{}}
}

// Differentiate builds the backward pass for the nodes between the weights and the loss. It does not change the model's nodes. The main
// graph cannot read values inside functions and subgraphs, so those values are recomputed where a gradient needs them.
func Differentiate(r Request) *Backward {
	original := r.From.Graph()
	version, _ := original.Opsets().Version(model.DefaultDomain)
	b := newBackward(newEmitter(version, r.Fresh), inlineForGradients(r.Types, r.Weights), map[model.Value]bool{})
	b.Prefix = r.Prefix
	g := b.types.Model().Graph()
	if g != original {
		b.reserveNames(original)
		b.recompute(g, original)
	}
	for _, w := range r.Weights {
		b.active[b.inlinedValue(w)] = true
	}
	b.gradients[b.inlinedValue(r.From)] = b.named(r.Seed)
	b.backpropGraph(g)
	return b
}

// inlinedValue returns the value of the inlined model that has the same name as a value of the original model.
func (b *Backward) inlinedValue(original model.Value) model.Value {
	v, _ := b.types.Model().Graph().Value(original.Name())
	return v
}

// Reaches reports whether the loss depends on a weight, and returns the node that blocks the gradient, if there is one.
func (b *Backward) Reaches(weight model.Value) (bool, *Blocker) {
	v := b.inlinedValue(weight)
	return b.gradients[v].exists() || b.blockers[v] != nil, b.blockers[v]
}

// Nodes returns the nodes that compute the gradient of each weights[i] as the value names[i].
func (b *Backward) Nodes(weights []model.Value, names []string) []*onnxpb.NodeProto {
	for i, w := range weights {
		b.Alias(b.gradients[b.inlinedValue(w)].name, names[i])
	}
	return b.NeededFor(names...)
}

// backpropGraph propagates the known gradients through a graph, in reverse topological order.
func (b *Backward) backpropGraph(g *model.Graph) {
	prefix := b.Prefix
	for _, n := range slices.Backward(b.activateAll(g)) {
		b.Prefix = fmt.Sprintf("%s%s_%d/", prefix, n.OpType(), n.Index())
		b.backpropNode(n)
	}
	b.Prefix = prefix
}

// activateAll returns the nodes that read an active value, in order.
func (b *Backward) activateAll(g *model.Graph) []model.Node {
	return slices.DeleteFunc(slices.Collect(g.Ordered()), func(n model.Node) bool { return !b.activate(n) })
}

// activate reports whether a node reads an active value. If so, it marks the outputs that can have a gradient as active.
func (b *Backward) activate(n model.Node) bool {
	if len(b.activeInputs(n)) == 0 {
		return false
	}
	for slot := range n.NumOutputs() {
		if v, ok := n.Output(slot); ok && b.mayHaveGradient(v) {
			b.active[v] = true
		}
	}
	return true
}

// mayHaveGradient reports whether a value is a float, a complex number or a container, or has an unknown type.
func (b *Backward) mayHaveGradient(v model.Value) bool {
	elem := b.types.Elem(v)
	return elem.IsFloat() || elem.IsComplex() || elem == model.Undefined || b.types.Type(v).Inner != nil
}

type input struct {
	model.Value
	slot int // -1 for a value that a subgraph captures
}

func (b *Backward) activeInputs(n model.Node) (list []input) {
	for slot := range n.NumInputs() {
		if v, ok := n.Input(slot); ok && b.active[v] && !hasZeroGradient(n, slot) {
			list = append(list, input{v, slot})
		}
	}
	for _, v := range n.Captures() {
		if b.active[v] {
			list = append(list, input{v, -1})
		}
	}
	return list
}

// backpropNode propagates the gradients of a node's outputs to its inputs. A blocker of an output also blocks the inputs.
func (b *Backward) backpropNode(n model.Node) {
	var downstream *Blocker
	outputGradients := make([]expr, n.NumOutputs())
	for slot := range outputGradients {
		if v, ok := n.Output(slot); ok && b.active[v] {
			if outputGradients[slot] = b.gradients[v]; downstream == nil {
				downstream = b.blockers[v]
			}
		}
	}
	if downstream == nil && !slices.ContainsFunc(outputGradients, expr.exists) {
		return
	}
	c := b.newCall(n, outputGradients)
	if flow := controlFlowRule(n); flow != nil && downstream == nil {
		if downstream = tryRule(n, func() { flow(c) }); downstream == nil {
			return
		}
	}
	for _, in := range b.activeInputs(n) {
		blocker := downstream
		if blocker == nil {
			blocker = tryRule(n, func() { b.accumulate(in.Value, c.gradient(in.slot)) })
		}
		b.block(in.Value, blocker)
	}
}

// tryRule runs a rule, and returns the node as a Blocker if the rule refuses.
func tryRule(n model.Node, rule func()) *Blocker {
	if err := patch.Attempt(rule); err != nil {
		return &Blocker{n, err.Error()}
	}
	return nil
}

// block records a value's blocker, unless the value already has one.
func (b *Backward) block(v model.Value, blocker *Blocker) {
	if blocker != nil && b.blockers[v] == nil {
		b.blockers[v] = blocker
	}
}

func (b *Backward) accumulate(v model.Value, gradient expr) {
	b.gradients[v] = sumOf(b.gradients[v], gradient)
}

// sumOf adds two gradients, either of which may be missing.
func sumOf(a, b expr) expr {
	switch {
	case !a.exists():
		return b
	case !b.exists():
		return a
	case a.isSequence || b.isSequence:
		return sumOfSequences(a, b)
	}
	return a.add(b)
}
