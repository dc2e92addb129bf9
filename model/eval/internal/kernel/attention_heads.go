package kernel

import "onnxtui/internal/base/array"

// This file brings queries, keys, values and caches into and out of the shape [batch, heads, length, head size].

// headSize returns the size of one of the heads in the last axis of an input.
func (c *call) headSize(slot, heads int) int {
	hidden := c.inOfRank(slot, 3).Shape[2]
	c.require(hidden%heads == 0, "the last axis of %s does not divide into %d heads", c.operand(slot), heads)
	return hidden / heads
}

// splitHeads converts [batch, length, hidden] to [batch, heads, length, size]. The heads start at a column of the last axis.
func (c *call) splitHeads(x *array.Array, column, heads, size int) *array.Array {
	length, hidden := x.Shape[1], x.Shape[2]
	shape := array.Shape{x.Shape[0], heads, length, size}
	return c.view(x, array.Layout{Shape: shape, Strides: []int{length * hidden, size, hidden, 1}, Offset: column})
}

// mergeHeads converts [batch, heads, length, head size] to [batch, length, hidden].
func (c *call) mergeHeads(x *array.Array) *array.Array {
	return c.transpose(x, 0, 2, 1, 3).Reshaped(x.Shape[0], x.Shape[2], x.Shape[1]*x.Shape[3])
}

// heads returns an input as [batch, heads, length, head size]. For an input of rank 3, countAttribute gives the number of heads.
func (c *call) heads(slot int, countAttribute string) *array.Array {
	x := c.in(slot)
	if x.Rank() == 4 {
		count := c.Int(countAttribute)
		c.require(count == 0 || count == int64(x.Shape[1]),
			"its %s is %d, and %s has %d heads", countAttribute, count, c.operand(slot), x.Shape[1])
		return x
	}
	c.require(x.Rank() == 3, "%s must have rank 3 or 4", c.operand(slot))
	count := c.positiveInt(countAttribute)
	return c.splitHeads(x, 0, count, c.headSize(slot, count))
}

// hasCaches reports whether the node has past keys at a slot and past values at the next.
func (c *call) hasCaches(slot int) bool {
	c.require(c.hasInput(slot) == c.hasInput(slot+1), "it must have both past_key and past_value, or neither")
	return c.hasInput(slot)
}

// pastInput returns an input of past keys or values, which may differ from the new ones only in length.
func (c *call) pastInput(slot int, added *array.Array) *array.Array {
	past := c.inOfShape(slot, added.Shape.With(2, c.inOfRank(slot, 4).Shape[2])...)
	c.require(past.Elem == added.Elem, "%s must hold %s", c.operand(slot), added.Elem)
	return past
}

// appendToCache concatenates the past keys or values at a slot with the new ones.
func (c *call) appendToCache(slot int, added *array.Array) *array.Array {
	return c.concat([]*array.Array{c.pastInput(slot, added), added}, 2)
}

// copySpan copies some positions along an axis, for one item of the batch.
func (c *call) copySpan(to *array.Array, toStart int, from *array.Array, fromStart, batch, axis, count int) {
	span := func(a *array.Array, start int) array.Layout {
		return a.Shape.Layout().Sliced(0, batch, 1, 1).Sliced(axis, start, count, 1)
	}
	c.copy(to, span(to, toStart), from, span(from, fromStart))
}
