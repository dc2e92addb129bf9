package gradient

import (
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

const addingScatterFrom = 16

func movementRules() family {
	return family{
		"Reshape Flatten Squeeze Unsqueeze": first(func(c *call) expr { return c.dy.shapedLike(c.x) }),

		"Transpose": first(transpose),
		"Expand":    first(func(c *call) expr { return c.dy.sumTo(c.x, c.y.Type) }),
		"Concat":    concat,
		"Split":     first(split),
		"Slice":     first(slice),
		"Pad":       first(pad),
		"Gather":    first(gather),

		"TopK": first(func(c *call) expr { return c.x.zeros().scatter(c.out(1).original, c.dy, c.node.Int("axis"), false) }),

		"Trilu ReverseSequence":        first(func(c *call) expr { return c.again(c.dy, c.node.Attributes()...) }),
		"ScatterElements ScatterND":    scattered,
		"GatherElements GatherND Tile": first(func(c *call) expr { return c.traced(model.Int64, true) }),
		"DepthToSpace SpaceToDepth":    first(func(c *call) expr { return c.traced(model.Float64, false) }),
	}
}

func (w expr) scatter(places, updates expr, axis int64, adding bool) expr {
	op, attributes := "ScatterElements", []model.Attribute{model.IntAttr("axis", axis)}
	if adding {
		attributes = append(attributes, model.TextAttr("reduction", "add"))
	} else if w.e.Opset < 11 {
		op = "Scatter"
	}
	return w.e.emit(op, []expr{w, places, updates}, 1, attributes...)[0]
}

// traced serves any operator that only moves elements, or repeats them. It moves
// their indices, in a type that runtimes move, to see where each came from.
func (c *call) traced(elem model.Elem, repeats bool) expr {
	indices := c.x.original.apply("Size").indices()
	places := c.again(indices.shapedLike(c.x).cast(elem), c.node.Attributes()...).cast(model.Int64)
	return c.x.zeros().flat().scatter(places.flat(), c.dy.flat(), 0, repeats).shapedLike(c.x)
}

// scattered gives each update the gradient of its place. The data loses that, unless the update is added to it.
func scattered(c *call, slot int) expr {
	reduction, indices := c.node.Text("reduction"), c.in(1).original
	switch {
	case !slices.Contains([]string{"", "none", "add"}, reduction):
		patch.Refuse("its rule does not cover the reduction %s", reduction)
	case slot == 0 && reduction == "add":
		return c.dy
	case slot == 0:
		return c.emit(c.node.OpType(), []expr{c.dy, indices, c.in(2).zeros()}, 1, c.node.Attributes()...)[0]
	}
	return c.dy.with(strings.Replace(c.node.OpType(), "Scatter", "Gather", 1), indices, c.attributesBut("reduction")...)
}

func transpose(c *call) expr {
	perm := c.node.Ints("perm")
	if len(perm) == 0 {
		return c.dy.apply("Transpose")
	}
	inverse := make([]int64, len(perm))
	for i, axis := range perm {
		inverse[axis] = int64(i)
	}
	return c.dy.transpose(inverse...)
}

func concat(c *call, slot int) expr {
	axis := c.y.axis(c.node.Int("axis"))
	if c.offsets == nil {
		c.offsets = []expr{c.list(0)}
	}
	for i := len(c.offsets) - 1; i <= slot; i++ {
		c.offsets = append(c.offsets, c.offsets[i].add(c.in(i).sizes(axis)))
	}
	return c.dy.slice(c.offsets[slot], c.offsets[slot+1], axis)
}

func split(c *call) expr {
	parts := slices.Clone(c.arriving)
	for i, part := range parts {
		if !part.exists() {
			parts[i] = c.out(i).zeros()
		}
	}
	return c.concat(c.x.axis(c.node.Int("axis")), parts...)
}

// slice pads where it knows the place, which is cheaper than tracing.
func slice(c *call) expr {
	starts, knownStarts := c.ints("starts")
	axes, knownAxes := c.ints("axes")
	steps, knownSteps := c.ints("steps")
	if !knownStarts || !knownAxes || !knownSteps || !c.x.Ranked || slices.ContainsFunc(steps, func(step int64) bool { return step != 1 }) {
		return c.traced(model.Int64, false)
	}
	if len(axes) == 0 {
		axes = span(0, len(starts))
	}
	pads := slices.Repeat([]expr{c.list(0)}, 2*c.x.rank())
	for i, axis := range axes {
		axis = c.x.axis(axis)
		size := c.x.sizes(axis)
		removed, start := size.sub(c.y.sizes(axis)), c.list(starts[i])
		if starts[i] < 0 {
			start = size.add(start).atLeast(c.list(0))
		}
		after := removed.sub(start).atLeast(c.list(0))
		pads[axis], pads[int(axis)+c.x.rank()] = removed.sub(after), after
	}
	return c.dy.pad(c.join(pads...))
}

func pad(c *call) expr {
	if c.node.Text("mode") != "constant" {
		return c.traced(model.Int64, true)
	}
	if !c.has(1) {
		return c.dy.pad(c.list(0).sub(c.list(c.node.Ints("pads")...)))
	}
	inputs := []expr{c.dy, c.list(0).sub(c.in(1).original)}
	if c.has(3) {
		inputs = append(inputs, expr{}, c.in(3).original)
	}
	return c.op("Pad", inputs...)
}

// gather adds with ScatterElements, which takes any axis, or else with a one-hot matrix.
func gather(c *call) expr {
	rank, axis := c.x.rank(), c.x.axis(c.node.Int("axis"))
	indices := c.in(1).original.cast(model.Int64).flat()
	count := indices.apply("Shape")
	shape := c.join(c.x.sizes(span(0, int(axis))...), count, c.x.sizes(span(int(axis)+1, rank)...))
	dy := c.dy.reshape(shape)
	if c.Opset < addingScatterFrom {
		return dy.swap(rank, int(axis), rank-1).matMul(indices.oneHot(c.x.sizes(axis))).swap(rank, int(axis), rank-1)
	}
	along := repeat(1, rank)
	along[axis] = -1
	return c.x.zeros().scatter(indices.reshape(c.list(along...)).with("Expand", shape), dy, axis, true)
}
