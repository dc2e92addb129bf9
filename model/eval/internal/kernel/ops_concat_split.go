package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
)

func concatSplitKernels() family {
	return family{
		"Concat": func(c *call) {
			parts := make([]*array.Array, len(c.inputs))
			for slot := range parts {
				parts[slot] = c.in(slot)
			}
			c.set(0, c.concat(parts, c.axis(c.IntOr("axis", 1), parts[0].Rank())))
		},
		"Split": split, "Slice DynamicSlice": slice, "Pad": pad, "CenterCropPad": centerCropPad,
	}
}

// concat joins one or more arrays along an axis. Like onnxruntime, it skips an array that is empty on that axis, even if the
// array's other sizes differ.
func (c *call) concat(parts []*array.Array, axis int) *array.Array {
	first := parts[max(slices.IndexFunc(parts, func(a *array.Array) bool { return a.Len() > 0 }), 0)]
	c.require(axis < first.Rank(), "%s and %s cannot be joined along axis %d", parts[0], first, axis)
	shape, joined := first.Shape.With(axis, 0), parts[:0:0]
	for _, part := range parts {
		sameKind := part.Elem == first.Elem && part.Rank() == first.Rank()
		if sameKind && slices.Equal(part.Shape[:axis], shape[:axis]) && slices.Equal(part.Shape[axis+1:], shape[axis+1:]) {
			shape[axis], joined = shape[axis]+part.Shape[axis], append(joined, part)
		} else if !sameKind || part.Shape[axis] > 0 || first.Len() == 0 {
			c.fail("%s and %s cannot be joined along axis %d", first, part, axis)
		}
	}
	y, start := c.uninitialized(first.Elem, shape...), 0
	for _, part := range joined {
		c.copy(y, shape.Layout().Sliced(axis, start, part.Shape[axis], 1), part, part.Shape.Layout())
		start += part.Shape[axis]
	}
	return y
}

// stack joins arrays of one shape along a new axis.
func (c *call) stack(items []*array.Array, axis int) *array.Array {
	parts := make([]*array.Array, len(items))
	for i, item := range items {
		if !slices.Equal(item.Shape, items[0].Shape) {
			c.fail("%s and %s cannot be stacked, since their shapes differ", items[0], item)
		}
		parts[i] = item.Reshaped(slices.Insert(slices.Clone(item.Shape), axis, 1)...)
	}
	return c.concat(parts, axis)
}

// sliceAxis returns a range of an axis.
func (c *call) sliceAxis(x *array.Array, axis, start, count int) *array.Array {
	return c.view(x, x.Shape.Layout().Sliced(axis, start, count, 1))
}

// indexAxis returns one position of an axis, without that axis.
func (c *call) indexAxis(x *array.Array, axis, position int) *array.Array {
	return c.sliceAxis(x, axis, position, 1).Reshaped(slices.Delete(slices.Clone(x.Shape), axis, axis+1)...)
}

// splitAxis returns the consecutive parts of the first input along an axis.
func (c *call) splitAxis(axis int, sizes []int64) []array.Value {
	x, start := c.in(0), 0
	if err := c.host.Reserve(int64(len(sizes)) * arrayOverhead); err != nil {
		c.fail("a list of %d tensors %w", len(sizes), err)
	}
	parts := make([]array.Value, len(sizes))
	for i, size := range sizes {
		if c.checkCancelled(); size < 0 || size > int64(x.Shape[axis]-start) {
			start = -1
			break
		}
		parts[i], start = c.sliceAxis(x, axis, start, int(size)), start+int(size)
	}
	c.require(start == x.Shape[axis], "its sizes %v do not add up to axis %d of %s", sizes[:min(len(sizes), 16)], axis, c.operand(0))
	return parts
}

func split(c *call) {
	axis, count := c.axis(c.Int("axis"), c.in(0).Rank()), int64(len(c.outputs))
	sizes, _ := c.inputOrAttribute("split")
	if len(sizes) == 0 {
		size := int64(c.in(0).Shape[axis])
		_, uneven := c.Attr("num_outputs")
		c.require(!uneven || c.Int("num_outputs") == count, "it has %d outputs, and its num_outputs is %d", count, c.Int("num_outputs"))
		c.require(uneven || size%count == 0, "axis %d of %s does not divide into %d equal parts", axis, c.operand(0), count)
		each := (size + count - 1) / count
		sizes = slices.Repeat([]int64{each}, int(count))
		sizes[count-1] = size - each*(count-1)
	}
	c.require(len(sizes) == len(c.outputs), "it has %d outputs and %d sizes", count, len(sizes))
	copy(c.outputs, c.splitAxis(axis, sizes))
}

// axesOrFirst returns the axes that the node lists, or else the first n.
func (c *call) axesOrFirst(n int) []int {
	if list, _ := c.inputOrAttribute("axes"); len(list) > 0 {
		return c.axes(list, c.in(0).Rank())
	}
	c.require(n <= c.in(0).Rank(), "it has values for %d axes, but its input is %s", n, c.operand(0))
	return op.AxisRange(0, n)
}

func slice(c *call) {
	x := c.in(0)
	starts, _ := c.inputOrAttribute("starts")
	ends, _ := c.inputOrAttribute("ends")
	steps, _ := c.inputOrAttribute("steps")
	axes := c.axesOrFirst(len(starts))
	if len(steps) == 0 {
		steps = slices.Repeat([]int64{1}, len(starts))
	}
	c.require(len(ends) == len(starts) && len(axes) == len(starts) && len(steps) == len(starts),
		"it has %d starts, %d ends, %d axes and %d steps", len(starts), len(ends), len(axes), len(steps))
	c.require(!slices.Contains(steps, 0), "one of its steps is 0")
	view := x.Shape.Layout()
	for i, axis := range axes {
		first, count := op.SliceRange(int64(x.Shape[axis]), starts[i], ends[i], steps[i])
		view = view.Sliced(axis, int(first), int(count), int(steps[i]))
	}
	c.set(0, c.view(x, view))
}

func pad(c *call) {
	x := c.in(0)
	amounts, given := c.inputOrAttribute("pads")
	if !given {
		amounts = c.Ints("paddings")
	}
	axes := c.axesOrFirst(x.Rank())
	c.require(len(amounts) == 2*len(axes), "it has %d pads, and needs %d for %s", len(amounts), 2*len(axes), c.operand(0))
	before, after := make([]int, x.Rank()), make([]int, x.Rank())
	for i, axis := range axes {
		before[axis], after[axis] = int(amounts[i]), int(amounts[i+len(axes)])
	}
	value := array.New(x.Elem)
	if c.hasInput(2) && c.in(2).Len() > 0 {
		value = c.inOfLen(2, 1).Reshaped()
	} else if a, given := c.Attr("value"); given {
		value = array.Of([]float32{a.Float()}).As(x.Elem)
	}
	modes := []string{"constant", "reflect", "edge", "wrap"}
	if !c.Since(19) {
		modes = modes[:3]
	}
	c.set(0, c.pad(x, before, after, c.enumAttribute("mode", modes...), value))
}

// pad adds before and after elements at the ends of each axis. Negative amounts remove elements first.
func (c *call) pad(x *array.Array, before, after []int, mode string, value *array.Array) *array.Array {
	kept, shape := x.Shape.Layout(), slices.Clone(x.Shape)
	for axis, size := range x.Shape {
		const limit = 1 << 48
		c.require(min(before[axis], after[axis]) > -limit && max(before[axis], after[axis]) < limit, "its pads are too large")
		shape[axis] += before[axis] + after[axis]
		kept = kept.Sliced(axis, max(-before[axis], 0), max(size+min(before[axis], 0)+min(after[axis], 0), 0), 1)
	}
	c.checkShape(shape)
	if mode == "constant" {
		y, inside := c.uninitialized(x.Elem, shape...), shape.Layout()
		c.copy(y, inside, value, array.Layout{}.BroadcastTo(shape))
		for axis := range shape {
			inside = inside.Sliced(axis, max(before[axis], 0), kept.Shape[axis], 1)
		}
		c.copy(y, inside, x, kept)
		return y
	}
	y := c.view(x, kept)
	for axis, size := range kept.Shape {
		if shape[axis] != size {
			c.require(size > 0, "axis %d of %s is empty, so it cannot be padded in %s mode", axis, c.operand(0), mode)
			positions := scratch[int](c, shape[axis])
			c.parallelFor(len(positions), 4, func(i int) { positions[i] = padIndex(i-max(before[axis], 0), size, mode) })
			y = c.takeAlong(y, axis, positions)
		}
	}
	return y
}

// padIndex maps a position that may be outside an axis to the position that a padding mode reads.
func padIndex(position, size int, mode string) int {
	switch {
	case mode == "wrap":
		return (position%size + size) % size
	case mode == "reflect" && size > 1:
		position = padIndex(position, 2*(size-1), "wrap")
		return min(position, 2*(size-1)-position)
	}
	return min(max(position, 0), size-1)
}

func centerCropPad(c *call) {
	x, sizes := c.in(0), c.shapeInput(1)
	axes := c.axesOrFirst(x.Rank())
	c.inOfLen(1, len(axes))
	c.checkShape(sizes)
	before, after := make([]int, x.Rank()), make([]int, x.Rank())
	for i, axis := range axes {
		change := sizes[i] - x.Shape[axis]
		before[axis], after[axis] = change/2, change-change/2
	}
	c.set(0, c.pad(x, before, after, "constant", array.New(x.Elem)))
}
