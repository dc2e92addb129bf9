package gradient

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// controlFlowRule returns the rule for If or Loop, and nil for other nodes. The rule accumulates the gradients of all inputs and
// captured values itself.
func controlFlowRule(n model.Node) func(*call) {
	switch {
	case n.Domain() != model.DefaultDomain:
	case n.OpType() == "If":
		return ifGrad
	case n.OpType() == "Loop":
		return loopGrad
	}
	return nil
}

// recomputableSubgraph returns the node's subgraph in this attribute. It refuses a subgraph that may give another result when it runs
// again.
func (c *call) recomputableSubgraph(attribute string) *model.Graph {
	graphs := c.node.Subgraphs()
	g := graphs[slices.IndexFunc(graphs, func(g *model.Graph) bool { return g.Label() == attribute })]
	for inner := range g.Graphs() {
		for n := range inner.Nodes() {
			if isRandom(n) || n.Function() != nil {
				patch.Refuse("its gradient must recompute %s, where a %s node may give a different result", attribute, n.OpType())
			}
		}
	}
	return g
}

func outputOf(g *model.Graph, slot int) model.Value {
	v, defined := g.Value(g.Output(slot).Name)
	if !defined {
		patch.Refuse("nothing defines the output %q of %s", g.Output(slot).Name, g.Label())
	}
	return v
}

func (b *Backward) isSequence(v model.Value) bool { return b.types.Type(v).Kind == model.SequenceKind }

// gradientType returns the type of a value's gradient without a shape, because a loop or a branch may change the shape.
func (b *Backward) gradientType(v model.Value) model.Type {
	if t := b.types.Type(v); t.Kind == model.SequenceKind {
		return sequenceOf(Elem(t.Inner.Elem))
	}
	return model.UnrankedTensorOf(Elem(b.types.Elem(v)))
}

// gradientOrZeros returns the gradient of a value, or zeros. It refuses a sequence whose gradient is missing, or is held item by item.
func (b *Backward) gradientOrZeros(v model.Value) expr {
	switch g := b.gradients[v]; {
	case g.name != "":
		return g
	case b.isSequence(v):
		patch.Refuse("only some items of the sequence %q have gradients", v.Name())
	}
	return b.zerosLike(b.named(v.Name()), v)
}

// zerosLike returns zeros in the shape of t, and in the type of v's gradient.
func (b *Backward) zerosLike(t expr, v model.Value) expr {
	b.elem = Elem(b.types.Elem(v))
	return b.full(t.unary("Shape"), 0)
}

// reachedCaptures returns the captured values that got a gradient inside the node's subgraphs. It also passes on their blockers.
func (c *call) reachedCaptures(inside ...*Backward) (reached []model.Value) {
	for _, v := range c.node.Captures() {
		for _, b := range inside {
			c.block(v, b.blockers[v])
		}
		if !slices.ContainsFunc(inside, func(b *Backward) bool { return b.gradients[v].exists() }) || !c.active[v] {
			continue
		}
		if reached = append(reached, v); c.isSequence(v) {
			patch.Refuse("it reads the sequence %q from the graph around it", v.Name())
		}
	}
	return reached
}

// accumulateShaped accumulates a gradient that a subgraph outputs, and restores the shape that inference loses there.
func (c *call) accumulateShaped(v model.Value, gradient expr) {
	if c.isSequence(v) {
		c.accumulate(v, gradient.asSequence())
	} else {
		c.accumulate(v, gradient.reshapeLike(c.operand(v, true)))
	}
}

// ifGrad emits an If on the same condition. Each branch holds the backward pass of the matching forward branch.
func ifGrad(c *call) {
	var subgraphs []*subgraph
	var inside []*Backward
	for taken, attribute := range []string{"else_branch", "then_branch"} {
		s := c.newSubgraph(attribute)
		b := newBackward(s.emitter, c.types, c.active)
		subgraphs, inside = append(subgraphs, s), append(inside, b)
		if isNeverTaken := slices.Equal(c.constantElements(0), []string{"1", "0"}[taken:taken+1]); isNeverTaken {
			continue
		}
		g := c.recomputableSubgraph(attribute)
		s.recompute(g, nil)
		for slot, dy := range c.outputGradients {
			b.accumulate(outputOf(g, slot), s.capture(dy))
		}
		b.backpropGraph(g)
	}
	reached := c.reachedCaptures(inside...)
	if len(reached) == 0 {
		return
	}
	for i, s := range subgraphs {
		for _, v := range reached {
			s.output(inside[i].gradientOrZeros(v), c.gradientType(v))
		}
	}
	for i, g := range c.emit("If", []expr{c.in(0).original}, len(reached), subgraphs[0].attribute(), subgraphs[1].attribute()) {
		c.accumulateShaped(reached[i], g)
	}
}

// firstCarriedSlot is the slot of the first loop-carried value, among the inputs of a Loop and of its body.
const firstCarriedSlot = 2

// loopSequencesSince is the first opset in which a Loop can carry a sequence.
const loopSequencesSince = 13

// A carriedValue is a loop-carried value as the body reads and writes it.
type carriedValue struct {
	slot    int // among the Loop's outputs
	in, out model.Value

	// replayLoop sets these fields. history is the sequence of values that the iterations read, and exists only for a tensor.
	final, history expr
}

// loopGrad replays a Loop to record its loop-carried values, and then differentiates the iterations from the last to the first.
func loopGrad(c *call) {
	if c.Opset < loopSequencesSince {
		patch.Refuse("its gradient needs Loop of opset %d, and the model has opset %d", loopSequencesSince, c.Opset)
	}
	g := c.recomputableSubgraph("body")
	carried := c.carriedValues(g)
	tripCount := c.replayLoop(g, carried)

	body, done := c.newCountedLoop()
	iteration := body.capture(tripCount).sub(done).sub(body.intScalar(1))
	unrecorded := c.restoreInputs(body, g, carried, iteration)
	body.recompute(g, nil)

	b := newBackward(body.emitter, c.types, c.active)
	var initial []expr
	carried = slices.DeleteFunc(carried, func(v carriedValue) bool { return !c.active[v.in] })
	for _, v := range carried {
		initial = append(initial, c.finalGradient(v))
		b.accumulate(v.out, body.input(c.gradientType(v.in)))
	}
	for slot := c.node.NumInputs() - firstCarriedSlot; slot < len(c.outputGradients); slot++ {
		if dy := c.outputGradients[slot]; dy.exists() {
			b.accumulate(outputOf(g, 1+slot), body.capture(dy).binary("Gather", iteration))
		}
	}
	b.backpropGraph(g)
	for _, v := range carried {
		if blocker := b.blockers[v.in]; blocker != nil { // earlier iterations could pass this gradient to any input
			for _, in := range c.activeInputs(c.node.Node) {
				c.block(in.Value, blocker)
			}
			return
		}
		body.output(b.gradientOrZeros(v.in), c.gradientType(v.in))
	}
	reached := c.reachedCaptures(b)
	for _, v := range reached {
		initial = append(initial, c.zerosLike(c.named(v.Name()), v))
		body.output(body.input(c.gradientType(v)).add(b.gradients[v]), c.gradientType(v))
	}
	if slices.ContainsFunc(body.neededNodes(), func(n *onnxpb.NodeProto) bool { return unrecorded[n] }) {
		patch.Refuse("its gradient would need the items of a loop-carried sequence")
	}
	if len(initial) == 0 {
		return
	}
	results := c.countedLoop(body, tripCount, initial...)
	for i, v := range carried {
		start, _ := c.node.Input(firstCarriedSlot + v.slot)
		c.accumulateShaped(start, results[i])
	}
	for i, v := range reached {
		c.accumulateShaped(v, results[len(carried)+i])
	}
}

// carriedValues returns the loop-carried values, and marks as active those that depend on a weight in any iteration.
func (c *call) carriedValues(body *model.Graph) (carried []carriedValue) {
	for slot := range c.node.NumInputs() - firstCarriedSlot {
		in, _ := body.Value(body.DeclaredInput(firstCarriedSlot + slot).Name)
		start, _ := c.node.Input(firstCarriedSlot + slot)
		if c.active[in] = c.active[start]; c.types.Elem(in) == model.Undefined && !c.isSequence(in) {
			patch.Refuse("its loop-carried value %q is not a tensor of a known type", in.Name())
		}
		carried = append(carried, carriedValue{slot: slot, in: in, out: outputOf(body, 1+slot)})
	}
	for changed := true; changed; {
		c.activateAll(body)
		changed = false
		for _, v := range carried {
			if c.active[v.out] && !c.active[v.in] {
				c.active[v.in], changed = true, true
			}
		}
	}
	return carried
}

// replayLoop emits a copy of the Loop that records the final value and the history of each carried value. It returns the trip count.
func (c *call) replayLoop(g *model.Graph, carried []carriedValue) (tripCount expr) {
	body, inputs := c.newSubgraph("body"), c.originalInputs()
	body.inputs = slices.Clone(raw.Of(g).GetInput()[:len(inputs)])
	body.recompute(g, nil)
	for slot := range 1 + len(carried) {
		body.output(body.named(g.Output(slot).Name), g.Output(slot).Type)
	}
	count := model.TensorOf(model.Int64)
	body.output(body.input(count).add(body.intScalar(1)), count)
	inputs = append(inputs, c.intScalar(0))
	var recorded []int
	for i, v := range carried {
		if elem := c.types.Elem(v.in); !c.isSequence(v.in) {
			body.output(body.input(sequenceOf(elem)).binary("SequenceInsert", body.named(v.in.Name())), sequenceOf(elem))
			inputs, recorded = append(inputs, c.emit("SequenceEmpty", nil, 1, model.IntAttr("dtype", int64(elem)))[0]), append(recorded, i)
		}
	}
	results := c.emit("Loop", inputs, len(body.outputs)-1, body.attribute())
	for at, i := range recorded {
		carried[i].final, carried[i].history = results[i], results[len(carried)+1+at]
	}
	return results[len(carried)]
}

// restoreInputs defines the inputs of the forward body with the values that they had in an iteration. It returns the placeholder nodes
// of the inputs that have no history.
func (c *call) restoreInputs(body *subgraph, g *model.Graph, carried []carriedValue, iteration expr) map[*onnxpb.NodeProto]bool {
	for slot, t := range []expr{iteration, body.constant(model.Scalar(true))} {
		if len(g.DeclaredInput(slot).Type.Shape) == 1 {
			t = t.flatten()
		}
		body.Alias(t.name, g.DeclaredInput(slot).Name)
	}
	unrecorded := map[*onnxpb.NodeProto]bool{}
	for _, v := range carried {
		if v.history.exists() {
			body.Alias(body.capture(v.history).binary("SequenceAt", iteration).name, v.in.Name())
			continue
		}
		body.Alias("", v.in.Name())
		unrecorded[body.Nodes[len(body.Nodes)-1]] = true
	}
	return unrecorded
}

// finalGradient returns the gradient of a carried value after the last iteration.
func (c *call) finalGradient(v carriedValue) expr {
	switch dy := c.outputGradients[v.slot]; {
	case dy.name != "":
		return dy
	case c.isSequence(v.in):
		patch.Refuse("only some items of the sequence %q have gradients", v.in.Name())
	}
	return c.zerosLike(v.final, v.in)
}
