package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

func sequenceKernels() family {
	return family{
		"SequenceEmpty":     func(c *call) { c.set(0, array.Sequence{Elem: c.elemAttribute("dtype", model.Float32)}) },
		"SequenceConstruct": func(c *call) { c.set(0, array.Sequence{Elem: c.elem, Items: slices.Clone(c.inputs)}) },
		"SequenceLength":    func(c *call) { c.set(0, array.Of([]int64{int64(len(c.sequence().Items))})) },
		"SequenceAt":        func(c *call) { c.set(0, c.sequence().Items[c.sequencePosition(1, 0)]) },
		"SequenceInsert": func(c *call) {
			s, at := c.sequence(), c.sequencePosition(2, 1)
			c.require(s.Elem == c.in(1).Elem || s.Elem == model.Undefined, "%s does not fit %s", c.operand(1), c.operand(0))
			c.set(0, array.Sequence{Elem: c.in(1).Elem, Items: slices.Concat(s.Items[:at], c.inputs[1:2], s.Items[at:])})
		},
		"SequenceErase": func(c *call) {
			s, at := c.sequence(), c.sequencePosition(1, 0)
			c.set(0, array.Sequence{Elem: s.Elem, Items: slices.Concat(s.Items[:at], s.Items[at+1:])})
		},
		"SplitToSequence": splitToSequence, "ConcatFromSequence": concatFromSequence,

		"Optional": func(c *call) {
			if c.hasInput(0) {
				c.set(0, array.Optional{Value: c.value(0)})
			} else {
				c.set(0, array.Optional{})
			}
		},
		"OptionalHasElement": func(c *call) {
			c.setBools(tensor[uint8]{data: []uint8{array.FromBool(c.hasInput(0) && optionalValue(c.value(0)) != nil)}})
		},
		"OptionalGetElement": func(c *call) {
			c.require(optionalValue(c.value(0)) != nil, "%s is empty", c.operand(0))
			c.set(0, optionalValue(c.value(0)))
		},
	}
}

// optionalValue returns what an optional holds, or any other value itself.
func optionalValue(v array.Value) array.Value {
	if optional, ok := v.(array.Optional); ok {
		return optional.Value
	}
	return v
}

// sequence returns the first input.
func (c *call) sequence() array.Sequence {
	s, ok := c.value(0).(array.Sequence)
	c.require(ok, "%s must be a sequence", c.operand(0))
	return s
}

// sequencePosition returns the position in the sequence that the input at a slot gives, or else the last position. For an
// insertion, beyond is 1, which allows the position after the last item.
func (c *call) sequencePosition(slot int, beyond int64) int {
	n := int64(len(c.sequence().Items))
	position := n - 1 + beyond
	if c.hasInput(slot) {
		position = c.scalarInt(slot)
	}
	c.require(position >= -n && position < n+beyond, "position %d is outside %s, which has %d items", position, c.operand(0), n)
	if position < 0 {
		position += n
	}
	return int(position)
}

func splitToSequence(c *call) {
	x := c.in(0)
	axis, each := c.axis(c.Int("axis"), x.Rank()), int64(1)
	if c.hasInput(1) && c.in(1).Rank() > 0 {
		c.set(0, array.Sequence{Elem: x.Elem, Items: c.splitAxis(axis, c.ints(1))})
		return
	}
	if c.hasInput(1) {
		each = c.scalarInt(1)
	}
	c.require(each > 0, "its split is %d, and must be positive", each)
	size := int64(x.Shape[axis])
	sizes := scratch[int64](c, int(size/each))
	if fill(sizes, each); size%each != 0 {
		sizes = append(sizes, size%each)
	}
	items := c.splitAxis(axis, sizes)
	if !c.hasInput(1) && !c.Flag("keepdims") {
		for i, item := range items {
			items[i] = item.(*array.Array).Reshaped(withoutAxes(x.Shape, axis)...)
		}
	}
	c.set(0, array.Sequence{Elem: x.Elem, Items: items})
}

func concatFromSequence(c *call) {
	var parts []*array.Array
	array.Each(c.sequence(), func(a *array.Array) { parts = append(parts, a) })
	c.require(len(parts) > 0, "%s is empty", c.operand(0))
	if c.Flag("new_axis") {
		c.set(0, c.stack(parts, c.axis(c.Int("axis"), parts[0].Rank()+1)))
	} else {
		c.set(0, c.concat(parts, c.axis(c.Int("axis"), parts[0].Rank())))
	}
}
