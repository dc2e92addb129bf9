package infer

import (
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func controlRules() family {
	return family{"If": inferIf, "Loop": loop, "Scan": scan, "SequenceMap": sequenceMap}
}

// subgraph returns the subgraph in an attribute, and checks its numbers of inputs and outputs.
func (c *call) subgraph(name string, inputs, outputs int) *model.Graph {
	graphs := c.node.Subgraphs()
	i := slices.IndexFunc(graphs, func(g *model.Graph) bool { return g.Label() == name })
	c.stopUnless(i >= 0)
	g := graphs[i]
	if inputs < len(g.Inputs()) || inputs > g.NumDeclaredInputs() || outputs != g.NumOutputs() {
		defer func(was bool) { c.conditional = was }(c.conditional)
		c.conditional = false // a runtime rejects this even if the node never runs
		c.conflict("%s has %s and %s, but the node needs %d and %d",
			name, display.Plural(len(g.Inputs()), "input"), display.Plural(g.NumOutputs(), "output"), inputs, outputs)
	}
	return g
}

func inferIf(c *call) {
	graphs := [2]*model.Graph{c.subgraph("else_branch", 0, len(c.outputs)), c.subgraph("then_branch", 0, len(c.outputs))}
	c.enteredSubgraphs = true
	taken, known := c.scalarInt(0).Int()
	defer func(was bool) { c.inBranch = was }(c.inBranch)
	c.inBranch = c.inBranch || !known
	var results [2][]*value
	for i, g := range graphs {
		evaluate := func() { results[i] = c.inferGraph(c.frame, g, nil) }
		if known && (taken != 0) != (i == 1) {
			c.speculatively(evaluate)
		} else {
			c.conditionally(evaluate)
		}
	}
	for slot := range c.outputs {
		otherwise, then := results[0][slot], results[1][slot]
		switch {
		case !compatibleTypes(then, otherwise):
			c.recordf(TypeMismatch, "its branches must have the same output types, but output %d is %s in one and %s in the other",
				slot, then, otherwise)
		case !known:
			c.outputs[slot] = joinSameType(then, otherwise)
		case taken != 0:
			c.outputs[slot] = then
		default:
			c.outputs[slot] = otherwise
		}
	}
}

// joinSameType is like joinTypes for values that must have the same type: an element type known for either value holds for both.
func joinSameType(a, b *value) *value {
	joined := joinTypes(a, b)
	for _, v := range []*value{a, b} {
		joined, _ = mergeTypes(joined, v.withoutShapes())
	}
	return joined
}

func (v *value) withoutShapes() *value {
	if v == nil {
		return nil
	}
	return &value{kind: v.kind, elem: v.elem, inner: v.inner.withoutShapes(), opaque: v.opaque}
}

// inferFixedPoint infers a loop body repeatedly, and generalizes the loop-carried state until its types hold in every
// iteration. It returns that invariant state, the next state, and the body's other outputs.
func (c *call) inferFixedPoint(state []*value, evaluate func(state []*value) (next, rest []*value)) (invariant, next, rest []*value) {
	c.enteredSubgraphs = true
	invariant = make([]*value, len(state))
	for i, v := range state {
		invariant[i] = v.withoutData()
		invariant[i].items = nil
	}
	const maxRounds = 3
	for round, converged := 1, len(state) == 0; !converged; round++ {
		c.speculatively(func() { next, _ = evaluate(invariant) })
		converged = true
		for i, v := range invariant {
			if !subsumes(v, next[i]) {
				invariant[i], converged = joinSameType(v, next[i]), false
			}
		}
		if !converged && round == maxRounds {
			for i, v := range invariant {
				invariant[i] = v.withoutShapes()
			}
			break
		}
	}
	c.conditionally(func() { next, rest = evaluate(invariant) })
	return invariant, next, rest
}

func (c *call) inputsFrom(first, end int) []*value {
	var list []*value
	for slot := first; slot < end; slot++ {
		list = append(list, c.in(slot))
	}
	return list
}

func loop(c *call) {
	carried := len(c.inputs) - 2
	c.stopUnless(carried >= 0 && carried <= len(c.outputs))
	body := c.subgraph("body", len(c.inputs), 1+len(c.outputs))
	counter, running := tensor(model.Int64), tensor(model.Bool)
	running.setIntegers(one)
	var keepGoing *value
	invariant, next, stacked := c.inferFixedPoint(c.inputsFrom(2, len(c.inputs)), func(state []*value) (next, rest []*value) {
		arguments := []*value{scalarAsDeclared(c, body, 0, counter), scalarAsDeclared(c, body, 1, running)}
		results := c.inferGraph(c.frame, body, append(arguments, state...))
		keepGoing = results[0]
		return results[1 : 1+carried], results[1+carried:]
	})
	trips := dim.Expr{}
	if condition := keepGoing.elements(); len(condition) == 1 && condition[0].integer().Is(1) && (!c.hasInput(1) || c.scalarInt(1).Is(1)) {
		trips = dim.Max(c.scalarInt(0), zero)
	}
	for i := range carried {
		// A loop-carried value may start as an optional, and be the optional's content in later iterations.
		if invariant[i].kind == model.OptionalKind && next[i].kind != model.OptionalKind && next[i].kind != model.UnknownKind {
			invariant[i] = invariant[i].inner.orUnknown()
		}
		c.outputs[i] = joinSameType(invariant[i], next[i])
		if dim.LessThan(zero, trips) && next[i].kind != model.UnknownKind {
			c.outputs[i] = next[i].withoutData()
		}
	}
	if !trips.Known() {
		trips = c.newAnonymousDim(0)
	}
	for i, v := range stacked {
		c.outputs[carried+i] = stack(c, v, 0, trips)
	}
}

// scalarAsDeclared gives a Loop's counter or condition the shape [1] if the body declares rank 1, as onnxruntime does.
func scalarAsDeclared(c *call, body *model.Graph, slot int, scalar *value) *value {
	if declared := c.declaredValue(body.DeclaredInputs()[slot].Type); len(declared.shape) == 1 {
		vector := *scalar
		vector.shape = shape{one}
		return &vector
	}
	return scalar
}

func stack(c *call, item *value, axis int64, count dim.Expr) *value {
	if !item.ranked {
		return unranked(item.elem)
	}
	return tensor(item.elem, slices.Insert(slices.Clone(item.shape), c.axis(axis, len(item.shape)+1), count)...)
}

// unstack returns one slice of v along an axis, and the length of that axis.
func unstack(c *call, v *value, axis int64) (*value, dim.Expr) {
	if !v.ranked {
		return v, dim.Expr{}
	}
	at := c.axis(axis, len(v.shape))
	return tensor(v.elem, slices.Concat(v.shape[:at], v.shape[at+1:])...), v.shape[at]
}

func scan(c *call) {
	// In version 8, input 0 holds the sequence lengths, and every tensor has a batch axis.
	batched := !c.since(9)
	inputs, batch := c.inputsFrom(0, len(c.inputs)), dim.Expr{}
	if batched && len(inputs) > 0 {
		inputs = inputs[1:]
		for i := range inputs {
			inputs[i], batch = unstack(c, inputs[i], 0)
		}
	}
	scanned := c.int("num_scan_inputs")
	c.stopUnless(scanned >= 0 && scanned <= int64(len(inputs)) && len(inputs)-int(scanned) <= len(c.outputs))
	carried, length := len(inputs)-int(scanned), dim.Expr{}
	body := c.subgraph("body", len(inputs), len(c.outputs))
	axesOf := func(attribute string, count int) []int64 {
		axes := c.ints(attribute)
		if len(axes) == 0 {
			return make([]int64, count)
		}
		if len(axes) != count {
			c.conflict("it has %d %s, and needs %d", len(axes), attribute, count)
		}
		return axes
	}
	inputAxes, outputAxes := axesOf("scan_input_axes", int(scanned)), axesOf("scan_output_axes", len(c.outputs)-carried)
	for i := carried; i < len(inputs); i++ {
		var size dim.Expr
		inputs[i], size = unstack(c, inputs[i], inputAxes[i-carried])
		length = c.unifyDims(length, size, carried, i, "length")
		if in := body.DeclaredInput(i); in.Type.Contradicts(inputs[i].modelType()) {
			c.conflict("its body declares %q as %s, but each slice is %s", in.Name, in.Type, inputs[i])
		}
	}
	invariant, next, stacked := c.inferFixedPoint(inputs[:carried], func(state []*value) (next, rest []*value) {
		results := c.inferGraph(c.frame, body, slices.Concat(state, inputs[carried:]))
		return results[:carried], results[carried:]
	})
	for i := range carried {
		c.outputs[i] = joinSameType(invariant[i], next[i])
	}
	for i, v := range stacked {
		c.outputs[carried+i] = stack(c, v, outputAxes[i], length)
	}
	for i := 0; batched && i < len(c.outputs); i++ {
		c.outputs[i] = stack(c, c.outputs[i], 0, batch)
	}
}

func sequenceMap(c *call) {
	body, inputs := c.subgraph("body", len(c.inputs), len(c.outputs)), c.inputsFrom(0, len(c.inputs))
	for i, in := range inputs {
		if in.kind == model.SequenceKind {
			inputs[i] = in.inner.orUnknown()
		}
	}
	_, _, results := c.inferFixedPoint(nil, func([]*value) (next, rest []*value) { return nil, c.inferGraph(c.frame, body, inputs) })
	for slot, item := range results {
		// An anonymous dim may differ between items.
		item = item.withoutData()
		item.shape = slices.Clone(item.shape)
		for i, d := range item.shape {
			if !d.Printable() {
				item.shape[i] = dim.Expr{}
			}
		}
		c.outputs[slot] = &value{kind: model.SequenceKind, inner: item}
	}
}
