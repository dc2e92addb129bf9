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

// An Obstacle is a node that a gradient cannot pass.
type Obstacle struct {
	Node   model.Node
	Reason string
}

// A Backward is the way from a loss back to the weights.
type Backward struct {
	emitter
	types     *infer.Result
	active    map[model.Value]bool // those that depend on a weight
	gradients map[model.Value]wire
	obstacles map[model.Value]*Obstacle
}

// Differentiate visits only what lies between the weights and the loss.
func Differentiate(r Request) *Backward {
	g := r.From.Graph()
	version, _ := g.Opsets().Version(model.DefaultDomain)
	b := &Backward{
		emitter: newEmitter(version, r.Fresh), types: r.Types,
		active: map[model.Value]bool{}, gradients: map[model.Value]wire{}, obstacles: map[model.Value]*Obstacle{},
	}
	for _, w := range r.Weights {
		b.active[w] = true
	}
	between := slices.DeleteFunc(slices.Collect(g.Ordered()), func(n model.Node) bool { return !b.activate(n) })
	b.gradients[r.From] = b.named(r.Seed)
	for _, n := range slices.Backward(between) {
		b.Scope = fmt.Sprintf("%s%s_%d/", r.Prefix, n.OpType(), n.Index())
		b.passBack(n)
	}
	b.Scope = r.Prefix
	return b
}

// Reaches reports whether a weight has a gradient, and what is in its way if anything is.
func (b *Backward) Reaches(weight model.Value) (bool, *Obstacle) {
	return b.gradients[weight].exists() || b.obstacles[weight] != nil, b.obstacles[weight]
}

// Nodes returns the nodes that give the gradient of each weight under its name.
func (b *Backward) Nodes(weights []model.Value, names []string) []*onnxpb.NodeProto {
	for i, w := range weights {
		b.Give(b.gradients[w].name, names[i])
	}
	return b.NeededFor(names...)
}

// activate reports whether a node reads an active value, and then makes its float outputs active.
func (b *Backward) activate(n model.Node) bool {
	if len(b.activeInputs(n)) == 0 {
		return false
	}
	for slot := range n.NumOutputs() {
		if v, ok := n.Output(slot); ok && (b.types.Elem(v).IsFloat() || b.types.Elem(v).IsComplex() || b.types.Elem(v) == model.Undefined || b.types.Type(v).Inner != nil) {
			b.active[v] = true
		}
	}
	return true
}

type input struct {
	model.Value
	slot int // -1 where a subgraph reads it
}

func (b *Backward) activeInputs(n model.Node) (list []input) {
	for slot := range n.NumInputs() {
		if v, ok := n.Input(slot); ok && b.active[v] && !isFlat(n, slot) {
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

func (b *Backward) passBack(n model.Node) {
	var later *Obstacle
	arriving := make([]wire, n.NumOutputs())
	for slot := range arriving {
		if v, ok := n.Output(slot); ok && b.active[v] {
			if arriving[slot] = b.gradients[v]; later == nil {
				later = b.obstacles[v]
			}
		}
	}
	if later == nil && !slices.ContainsFunc(arriving, wire.exists) {
		return
	}
	c := b.newCall(n, arriving)
	for _, in := range b.activeInputs(n) {
		obstacle := later
		if obstacle == nil {
			if err := patch.Attempt(func() { b.accumulate(in.Value, c.gradient(in.slot)) }); err != nil {
				obstacle = &Obstacle{n, err.Error()}
			}
		}
		if obstacle != nil && b.obstacles[in.Value] == nil {
			b.obstacles[in.Value] = obstacle
		}
	}
}

func (b *Backward) accumulate(v model.Value, gradient wire) {
	if earlier := b.gradients[v]; earlier.exists() {
		gradient = earlier.add(gradient)
	}
	b.gradients[v] = gradient
}
