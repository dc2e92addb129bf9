package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
)

func fusedAttentionKernels() family {
	return family{
		"Attention": func(c *call) {
			if c.hasInput(6) {
				c.unsupported("with a past_sequence_length")
			}
			projected := matMulTensors(c, as[float32](c, c.inOfRank(0, 3)), as[float32](c, c.inOfRank(1, 2)))
			packedQKVAttention(c, projected, attentionSlots{mask: 3, past: 4, bias: 5})
		},
		"QAttention": func(c *call) {
			c.inOfRank(0, 3)
			c.inOfRank(1, 2)
			c.elem = c.in(2).Elem
			sums := matMulTensors(c, c.minusZeroPoint(0, 6, nil), c.minusColumnZeroPoints(1, 7))
			projected := c.dequantizeSums(sums, as[float32](c, c.inOfLen(3, 1)).reshaped(), c.perColumn(4), noSlot)
			packedQKVAttention(c, projected, attentionSlots{mask: 5, past: 8, bias: noSlot})
		},
		"MultiHeadAttention":  multiHeadAttention,
		"GroupQueryAttention": groupQueryAttention,
		"RotaryEmbedding":     fusedRotaryEmbedding,
		"LinearAttention":     linearAttention,
		"CausalConvWithState": causalConv,
	}
}

// attentionSlots says where one of onnxruntime's operators has its padding mask, its cache and the bias of its scores.
type attentionSlots struct{ mask, past, bias int }

// packedQKVAttention takes the projected input, whose last axis holds the queries, keys and values side by side.
func packedQKVAttention(c *call, projected tensor[float32], slots attentionSlots) {
	for _, name := range []string{"do_rotary", "past_present_share_buffer"} {
		if c.Flag(name) {
			c.unsupported("with " + name)
		}
	}
	columns, heads := int64(projected.shape[2]), c.positiveInt("num_heads")
	widths := c.Ints("qkv_hidden_sizes")
	if len(widths) == 0 {
		widths = slices.Repeat([]int64{columns / 3}, 3)
	}
	fits := func(width int64) bool { return width >= 0 && width <= columns && width%int64(heads) == 0 }
	c.require(len(widths) == 3 && fits(widths[0]) && widths[1] == widths[0] && fits(widths[2]) && sumOf[int64](widths) == columns,
		"the columns of %s do not divide into queries, keys and values of %d heads and the widths %v", c.operand(1), heads, widths)
	x := c.cast(addBias(c, projected, 2).array(), c.elem)
	width, valueWidth := int(widths[0]), int(widths[2])
	queries, keys := c.splitHeads(x, 0, heads, width/heads), c.splitHeads(x, width, heads, width/heads)
	values := c.splitHeads(x, 2*width, heads, valueWidth/heads)
	if c.hasInput(slots.past) || c.hasOutput(1) {
		c.require(width == valueWidth, "its keys and values differ in size, so they cannot share a past or a present")
		present := c.stack([]*array.Array{keys, values}, 0)
		if c.hasInput(slots.past) {
			past := c.inOfShape(slots.past, present.Shape.With(3, c.inOfRank(slots.past, 5).Shape[3])...)
			present = c.concat([]*array.Array{past, present}, 3)
		}
		c.set(1, present)
		half, shape := present.Len()/2, present.Shape[1:]
		keys, values = present.Range(0, half).Reshaped(shape...), present.Range(half, 2*half).Reshaped(shape...)
	}
	runFusedAttention(newAttention[float32](c, queries, keys, values), slots, keys.Shape[2]-queries.Shape[2])
}

// runFusedAttention masks as onnxruntime's CPU kernel does, and sets the first output and the scores, which are the fourth.
func runFusedAttention(a *attention[float32], slots attentionSlots, past int) {
	c, queryCount, keyCount := a.call, a.queries.shape[2], a.keys.shape[2]
	if c.hasInput(slots.mask) {
		penalty := float32(c.FloatOr("mask_filter_value", -10000))
		a.addBias(slots.mask, maskAsBias(c, paddingMask(c, slots.mask, a.scoreShape()), penalty), keyCount)
	}
	causal := func(_, query int) (from, to int) {
		if query == queryCount-1 { // the last query sees every key, even if there are more keys than queries
			return 0, keyCount
		}
		return 0, min(past+query+1, keyCount)
	}
	switch {
	case c.Int("unidirectional") != 1:
	case c.hasInput(slots.mask) || c.hasInput(slots.bias) || c.hasOutput(3):
		a.maskOutside(causal, -math.MaxFloat32)
	default:
		a.visible = causal
	}
	if c.hasInput(slots.bias) {
		a.addBias(slots.bias, as[float32](c, c.inOfRank(slots.bias, 4)), keyCount)
	}
	var scores tensor[float32]
	if c.hasOutput(3) {
		scores = a.recordScores(keyCount)
	}
	a.softmax()
	c.set(0, c.cast(c.mergeHeads(a.run()), c.elem))
	if c.hasOutput(3) {
		c.setResult(3, scores)
	}
}

// paddingMask returns any form of mask as one that broadcasts to the scores, and is positive for the keys that count.
func paddingMask(c *call, slot int, scores array.Shape) tensor[int32] {
	mask, batch, queries, keys := input[int32](c, slot), scores[0], scores[2], scores[3]
	is := func(shape ...int) bool { return slices.Equal(mask.shape, shape) }
	switch {
	case is(batch, keys):
		return mask.reshaped(batch, 1, 1, keys)
	case is(batch, queries, keys):
		return mask.reshaped(batch, 1, queries, keys)
	case is(batch, 1), is(1, 1): // it would lower all scores of a query alike
		return tensor[int32]{data: []int32{1}}
	case is(batch), is(2 * batch), is(3*batch + 2): // the ends of the keys, and then their starts, or offsets that only a GPU needs
		flags, hasStarts := zeroTensor[int32](c, batch, 1, 1, keys), is(2*batch)
		c.parallelFor(len(flags.data), 4, func(i int) {
			item, key := i/keys, i%keys
			flags.data[i] = int32(array.FromBool(key < int(mask.data[item]) && (!hasStarts || key >= int(mask.data[batch+item]))))
		})
		return flags
	case len(mask.shape) == 4:
		c.unsupported("with a mask of 4 axes")
	}
	c.fail("%s is not a mask for a batch of %d with %d queries and %d keys", c.operand(slot), batch, queries, keys)
	return mask
}

func multiHeadAttention(c *call) {
	slots := attentionSlots{mask: 4, past: 6, bias: 5}
	queries, keys, values := multiHeadOperands(c)
	newKeys := keys.Shape[2]
	c.require(c.hasInput(8) || !c.hasInput(9), "it has a cache_indirection, so it needs a past_sequence_length")
	c.require(c.hasCaches(slots.past) || !c.hasInput(8), "it has a past_sequence_length, so it needs past_key and past_value")
	if c.hasInput(8) {
		keys, values = updateSharedBuffer(c, slots.past, 1, keys), updateSharedBuffer(c, slots.past+1, 2, values)
	} else {
		if c.hasInput(slots.past) {
			keys, values = c.appendToCache(slots.past, keys), c.appendToCache(slots.past+1, values)
		}
		c.set(1, keys)
		c.set(2, values)
	}
	runFusedAttention(newAttention[float32](c, queries, keys, values), slots, keys.Shape[2]-newKeys)
}

// multiHeadOperands returns the queries, keys and values with the bias added. Keys and values of rank 4 already include the bias.
func multiHeadOperands(c *call) (queries, keys, values *array.Array) {
	heads := c.positiveInt("num_heads")
	packed := func(slot, count, index int) *array.Array { // from [batch, length, heads, count, head size]
		shape := c.in(slot).Shape
		c.require(!c.hasInput(slot+1) && !c.hasInput(2),
			"%s has 5 axes, so it holds the values too, and they must not be given again", c.operand(slot))
		return c.transpose(c.indexAxis(c.inOfShape(slot, shape[0], shape[1], heads, count, shape[4]), 3, index), 0, 2, 1, 3)
	}
	var operands []*array.Array
	switch {
	case c.in(0).Rank() == 5:
		operands = append(operands, packed(0, 3, 0), packed(0, 3, 1), packed(0, 3, 2))
	case c.in(0).Rank() != 3:
		c.fail("%s must have rank 3 or 5", c.operand(0))
	case c.in(1).Rank() == 5:
		operands = append(operands, c.heads(0, "num_heads"), packed(1, 2, 0), packed(1, 2, 1))
	default:
		c.inOfRank(2, c.in(1).Rank())
		operands = append(operands, c.heads(0, "num_heads"), c.heads(1, "num_heads"), c.heads(2, "num_heads"))
	}
	if c.hasInput(3) {
		bias := as[float32](c, c.inOfShape(3, heads*(operands[0].Shape[3]+operands[1].Shape[3]+operands[2].Shape[3]))).data
		for i, x := range operands {
			own := tensor[float32]{array.Shape{heads, 1, x.Shape[3]}, bias[:heads*x.Shape[3]]}
			if bias = bias[len(own.data):]; !c.hasInput(i) || c.in(i).Rank() != 4 {
				operands[i] = c.cast(zipRuns(c, as[float32](c, x), own, simd.Add[float32]).array(), c.elem)
			}
		}
	}
	return operands[0], operands[1], operands[2]
}

// updateSharedBuffer writes new keys or values into a cache of fixed length, which becomes an output, and returns the part in use.
// In a beam search, cache_indirection says from which beam each past position comes.
func updateSharedBuffer(c *call, slot, output int, added *array.Array) *array.Array {
	buffer, past := c.clone(c.pastInput(slot, added)), int(c.scalarInt(8))
	batch, heads, capacity, size, count := buffer.Shape[0], buffer.Shape[1], buffer.Shape[2], buffer.Shape[3], added.Shape[2]
	c.checkRange(8, c.ints(8), 0, capacity-count)
	c.copy(buffer, buffer.Shape.Layout().Sliced(2, past, count, 1), added, added.Shape.Layout())
	c.set(output, buffer)
	if !c.hasInput(9) {
		return c.sliceAxis(buffer, 2, 0, past+count)
	}
	beams := max(c.inOfRank(9, 3).Shape[1], 1)
	c.require(batch%beams == 0, "its batch of %d does not divide into the beams of %s", batch, c.operand(9))
	sources, total := as[int64](c, c.inOfShape(9, batch/beams, beams, capacity)), past+count
	indexes := scratch[int](c, batch, heads, total)
	c.parallelFor(len(indexes), 16, func(i int) {
		item, position := i/total/heads, i%total
		if position < past && beams > 1 {
			source := sources.row(item, capacity)[position:][:1]
			c.checkRange(9, source, 0, beams-1)
			item += int(source[0]) - item%beams
		}
		indexes[i] = (item*heads+i/total%heads)*capacity + position
	})
	return c.take(buffer, indexes, size, batch, heads, total, size)
}
