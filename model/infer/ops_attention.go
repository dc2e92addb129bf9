package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func attentionRules() family {
	return family{"Attention": attention, "LinearAttention": linearAttention, "RotaryEmbedding": sameShape}
}

// A headShape is [batch, count, length, size]. If packed is set, the heads are stored together in the last of 3 axes.
type headShape struct {
	batch, count, length, size dim.Expr
	packed                     bool
}

func (c *call) headShape(slot int, countAttribute string) headShape {
	if in := c.shape(slot); len(in) == 4 {
		return headShape{in[0], in[1], in[2], in[3], false}
	}
	in, count := c.shapeOfRank(slot, 3), c.int(countAttribute)
	return headShape{in[0], dim.Const(count), in[1], c.divideDim(in[2], count, countAttribute), true}
}

// setAttentionOutput sets the shape of output 0, for attention over total key positions.
func (c *call) setAttentionOutput(q headShape, valueSize, total dim.Expr) {
	if q.packed {
		c.setShape(0, q.batch, q.length, dim.Mul(q.count, valueSize))
	} else {
		c.setShape(0, q.batch, q.count, q.length, valueSize)
	}
	c.recordMACs(elementCount(q.batch, q.count, q.length, total, dim.Add(q.size, valueSize)))
}

// lengthWithCache adds the length of the KV cache at a slot, if there is one, to the length of the new keys.
func (c *call) lengthWithCache(length dim.Expr, slot int) dim.Expr {
	if !c.hasInput(slot) {
		return length
	}
	return dim.Add(c.shapeOfRank(slot, 4)[2], length)
}

func (c *call) setCaches(k, v headShape, total dim.Expr) {
	c.setShape(1, k.batch, k.count, total, k.size)
	c.setShape(2, v.batch, v.count, total, v.size)
}

func attention(c *call) {
	q, k, v := c.headShape(0, "q_num_heads"), c.headShape(1, "kv_num_heads"), c.headShape(2, "kv_num_heads")
	c.unifyDims(q.size, k.size, 0, 1, "head size")
	total := c.lengthWithCache(k.length, 4)
	c.setAttentionOutput(q, v.size, total)
	c.setCaches(k, v, total)
	c.setShape(3, q.batch, q.count, q.length, total)
}

func linearAttention(c *call) {
	if !c.hasInput(3) {
		c.setElem(1, c.in(0).elem)
	}
	q, v := c.headShape(0, "q_num_heads"), c.headShape(2, "kv_num_heads")
	c.setShape(0, q.batch, q.length, dim.Mul(dim.Max(q.count, v.count), v.size))
	c.setShape(1, q.batch, v.count, q.size, v.size)
}

func fusedAttentionRules() family {
	return family{
		"Attention":           func(c *call) { packedQKVAttention(c, 4) },
		"QAttention":          func(c *call) { packedQKVAttention(c, 8) },
		"MultiHeadAttention":  multiHeadAttention,
		"GroupQueryAttention": groupQueryAttention,
		"LinearAttention":     linearAttention,

		"DecoderMaskedMultiHeadAttention DecoderMaskedSelfAttention LongformerAttention": sameShape,
	}
}

// packedQKVAttention is for the operators that project queries, keys and values with one packed weight.
func packedQKVAttention(c *call, pastSlot int) {
	in, weight, count := c.shapeOfRank(0, 3), c.shapeOfRank(1, 2), c.int("num_heads")
	hidden := dim.Div(weight[1], dim.Const(3))
	if sizes := c.ints("qkv_hidden_sizes"); len(sizes) == 3 {
		hidden = dim.Const(sizes[2])
	}
	size, total := c.divideDim(hidden, count, "num_heads"), in[1]
	if c.hasInput(pastSlot) {
		if total = c.shapeOfRank(pastSlot, 5)[3]; !c.flag("past_present_share_buffer") {
			total = dim.Add(total, in[1])
		}
	}
	c.setShape(0, in[0], in[1], hidden)
	c.setShape(1, dim.Const(2), in[0], dim.Const(count), total, size)
	c.recordMACs(elementCount(in[0], in[1]) * (elementCount(weight...) + 2*elementCount(total, hidden)))
}

func multiHeadAttention(c *call) {
	if in := c.shape(0); len(in) == 5 { // queries, keys and values in one
		c.setAttentionOutput(headShape{in[0], in[2], in[1], in[4], true}, in[4], in[1])
		return
	}
	q := c.headShape(0, "num_heads")
	if keys := c.shape(1); len(keys) == 5 { // keys and values in one
		c.setAttentionOutput(q, keys[4], keys[1])
		return
	}
	k, v := c.headShape(1, "num_heads"), c.headShape(2, "num_heads")
	total := c.lengthWithCache(k.length, 6)
	capacity := total
	if c.hasInput(8) { // the cache is a buffer of fixed length
		total, capacity = dim.Add(c.scalarInt(8), k.length), c.lengthWithCache(zero, 6)
	}
	c.setAttentionOutput(q, v.size, capacity)
	c.setCaches(k, v, capacity)
	c.setShape(3, q.batch, q.count, q.length, total)
}

func groupQueryAttention(c *call) {
	in, count, keyCount := c.shapeOfRank(0, 3), c.int("num_heads"), c.int("kv_num_heads")
	packedCount := count
	if !c.hasInput(1) {
		packedCount += 2 * keyCount
	}
	q := headShape{in[0], dim.Const(count), in[1], c.divideDim(in[2], packedCount, "the number of heads"), true}
	k := headShape{batch: in[0], count: dim.Const(keyCount), size: q.size}
	total := c.scalarInt(6)
	if c.hasInput(3) {
		past := c.shapeOfRank(3, 4)
		total, k.size = dim.Max(total, past[2]), past[3]
	}
	c.setAttentionOutput(q, q.size, total)
	c.setCaches(k, k, total)
	for slot := 1; slot <= 2 && c.out(slot).elem == model.Undefined; slot++ {
		c.setElem(slot, c.in(0).elem)
	}
}
