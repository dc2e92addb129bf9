package gradient

import (
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

const scatterAddSince = 16

func movementRules() ruleTable {
	return ruleTable{
		"Reshape Flatten Squeeze Unsqueeze": firstInputRule(func(c *call) expr { return c.dy.reshapeLike(c.x) }),

		"Transpose": firstInputRule(transposeGrad),
		"Expand":    firstInputRule(func(c *call) expr { return c.dy.sumToShape(c.x, c.y.Type) }),
		"Concat":    concatGrad,
		"Split":     firstInputRule(splitGrad),
		"Slice":     firstInputRule(sliceGrad),
		"Pad":       firstInputRule(padGrad),
		"Gather":    firstInputRule(gatherGrad),

		"TopK": firstInputRule(func(c *call) expr { return c.x.zeros().scatter(c.out(1).original, c.dy, c.node.Int("axis"), false) }),

		"Trilu ReverseSequence":        firstInputRule(func(c *call) expr { return c.reapply(c.dy, c.node.Attributes()...) }),
		"ScatterElements ScatterND":    scatterGrad,
		"GatherElements GatherND Tile": firstInputRule(func(c *call) expr { return c.gradByIndexTracing(model.Int64, true) }),
		"DepthToSpace SpaceToDepth":    firstInputRule(func(c *call) expr { return c.gradByIndexTracing(model.Float64, false) }),
	}
}

func (v expr) scatter(indices, updates expr, axis int64, adding bool) expr {
	op, attributes := "ScatterElements", []model.Attribute{model.IntAttr("axis", axis)}
	if adding {
		attributes = append(attributes, model.TextAttr("reduction", "add"))
	} else if v.e.Opset < 11 {
		op = "Scatter"
	}
	return v.e.emit(op, []expr{v, indices, updates}, 1, attributes...)[0]
}

// gradByIndexTracing differentiates any operator that only moves or repeats elements. It applies the operator to the element indices,
// to find the source of each output element. elem must be a type for which runtimes have the kernel.
func (c *call) gradByIndexTracing(elem model.Elem, repeats bool) expr {
	indices := c.x.original.unary("Size").arange()
	sourceIndices := c.reapply(indices.reshapeLike(c.x).cast(elem), c.node.Attributes()...).cast(model.Int64)
	return c.x.zeros().flatten().scatter(sourceIndices.flatten(), c.dy.flatten(), 0, repeats).reshapeLike(c.x)
}

// scatterGrad gives each update the gradient at its index. The data gets zero at those indices, unless the reduction is add.
func scatterGrad(c *call, slot int) expr {
	reduction, indices := c.node.Text("reduction"), c.in(1).original
	switch {
	case !slices.Contains([]string{"", "none", "add"}, reduction):
		patch.Refuse("its gradient rule does not support the reduction %s", reduction)
	case slot == 0 && reduction == "add":
		return c.dy
	case slot == 0:
		return c.emit(c.node.OpType(), []expr{c.dy, indices, c.in(2).zeros()}, 1, c.node.Attributes()...)[0]
	}
	return c.dy.binary(strings.Replace(c.node.OpType(), "Scatter", "Gather", 1), indices, c.attributesExcept("reduction")...)
}

func transposeGrad(c *call) expr {
	perm := c.node.Ints("perm")
	if len(perm) == 0 {
		return c.dy.unary("Transpose")
	}
	inverse := make([]int64, len(perm))
	for i, axis := range perm {
		inverse[axis] = int64(i)
	}
	return c.dy.transpose(inverse...)
}

func concatGrad(c *call, slot int) expr {
	axis := c.y.axis(c.node.Int("axis"))
	if c.offsets == nil {
		c.offsets = []expr{c.ints(0)}
	}
	for i := len(c.offsets) - 1; i <= slot; i++ {
		c.offsets = append(c.offsets, c.offsets[i].add(c.in(i).sizes(axis)))
	}
	return c.dy.slice(c.offsets[slot], c.offsets[slot+1], axis)
}

func splitGrad(c *call) expr {
	parts := slices.Clone(c.outputGradients)
	for i, part := range parts {
		if !part.exists() {
			parts[i] = c.out(i).zeros()
		}
	}
	return c.concat(c.x.axis(c.node.Int("axis")), parts...)
}

// sliceGrad pads the gradient if the slice is constant with step 1, which is cheaper than [call.gradByIndexTracing].
func sliceGrad(c *call) expr {
	starts, knownStarts := c.constantInts("starts")
	axes, knownAxes := c.constantInts("axes")
	steps, knownSteps := c.constantInts("steps")
	if !knownStarts || !knownAxes || !knownSteps || !c.x.Ranked || slices.ContainsFunc(steps, func(step int64) bool { return step != 1 }) {
		return c.gradByIndexTracing(model.Int64, false)
	}
	if len(axes) == 0 {
		axes = op.Range(0, len(starts))
	}
	pads := slices.Repeat([]expr{c.ints(0)}, 2*c.x.rank())
	for i, axis := range axes {
		axis = c.x.axis(axis)
		size := c.x.sizes(axis)
		removed, start := size.sub(c.y.sizes(axis)), c.ints(starts[i])
		if starts[i] < 0 {
			start = size.add(start).maximum(c.ints(0))
		}
		after := removed.sub(start).maximum(c.ints(0))
		pads[axis], pads[int(axis)+c.x.rank()] = removed.sub(after), after
	}
	return c.dy.pad(c.concatInts(pads...))
}

func padGrad(c *call) expr {
	if c.node.Text("mode") != "constant" {
		return c.gradByIndexTracing(model.Int64, true)
	}
	if !c.hasInput(1) {
		return c.dy.pad(c.ints(0).sub(c.ints(c.node.Ints("pads")...)))
	}
	inputs := []expr{c.dy, c.ints(0).sub(c.in(1).original)}
	if c.hasInput(3) {
		inputs = append(inputs, expr{}, c.in(3).original)
	}
	return c.op("Pad", inputs...)
}

// gatherGrad accumulates with ScatterElements, or in older opsets multiplies by a one-hot matrix.
func gatherGrad(c *call) expr {
	rank, axis := c.x.rank(), c.x.axis(c.node.Int("axis"))
	indices := c.in(1).original.cast(model.Int64).flatten()
	count := indices.unary("Shape")
	shape := c.concatInts(c.x.sizes(op.Range(0, int(axis))...), count, c.x.sizes(op.Range(int(axis)+1, rank)...))
	dy := c.dy.reshape(shape)
	if c.Opset < scatterAddSince {
		return dy.swapAxes(rank, int(axis), rank-1).matMul(indices.oneHot(c.x.sizes(axis))).swapAxes(rank, int(axis), rank-1)
	}
	indexShape := repeat(1, rank)
	indexShape[axis] = -1
	return c.x.zeros().scatter(indices.reshape(c.ints(indexShape...)).binary("Expand", shape), dy, axis, true)
}
