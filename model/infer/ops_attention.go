package infer

import (
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func attentionRules() family {
	return family{"Attention": attention, "LinearAttention": linearAttention, "RotaryEmbedding": sameShape}
}

// heads is a tensor of [batch, count, length, size], whether or not the heads
// have an axis of their own.
type heads struct {
	batch, count, length, size dim.Expr
	packed                     bool
}

func (c *call) heads(slot int, countAttribute string) heads {
	if in := c.shape(slot); len(in) == 4 {
		return heads{in[0], in[1], in[2], in[3], false}
	}
	in, count := c.shapeOfRank(slot, 3), c.int(countAttribute)
	return heads{in[0], dim.Const(count), in[1], c.divided(in[2], count, countAttribute), true}
}

// attend sets the output of attention over total positions.
func (c *call) attend(q heads, valueSize, total dim.Expr) {
	if q.packed {
		c.set(0, q.batch, q.length, dim.Mul(q.count, valueSize))
	} else {
		c.set(0, q.batch, q.count, q.length, valueSize)
	}
	c.work(volume(q.batch, q.count, q.length, total, dim.Add(q.size, valueSize)))
}

// cached returns the length of keys together with the cache at a slot.
func (c *call) cached(length dim.Expr, slot int) dim.Expr {
	if !c.has(slot) {
		return length
	}
	return dim.Add(c.shapeOfRank(slot, 4)[2], length)
}

func (c *call) setCaches(k, v heads, total dim.Expr) {
	c.set(1, k.batch, k.count, total, k.size)
	c.set(2, v.batch, v.count, total, v.size)
}

func attention(c *call) {
	q, k, v := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads")
	c.equal(q.size, k.size, 0, 1, "head size")
	total := c.cached(k.length, 4)
	c.attend(q, v.size, total)
	c.setCaches(k, v, total)
	c.set(3, q.batch, q.count, q.length, total)
}

func linearAttention(c *call) {
	if !c.has(3) {
		c.setElem(1, c.in(0).elem)
	}
	q, v := c.heads(0, "q_num_heads"), c.heads(2, "kv_num_heads")
	c.set(0, q.batch, q.length, dim.Mul(dim.Max(q.count, v.count), v.size))
	c.set(1, q.batch, v.count, q.size, v.size)
}

func fusedAttentionRules() family {
	return family{
		"Attention":           func(c *call) { projectedAttention(c, 4) },
		"QAttention":          func(c *call) { projectedAttention(c, 8) },
		"MultiHeadAttention":  multiHeadAttention,
		"GroupQueryAttention": groupQueryAttention,
		"LinearAttention":     linearAttention,

		"DecoderMaskedMultiHeadAttention DecoderMaskedSelfAttention LongformerAttention": sameShape,
	}
}

// projectedAttention makes its queries, keys and values with one weight.
func projectedAttention(c *call, pastSlot int) {
	in, weight, count := c.shapeOfRank(0, 3), c.shapeOfRank(1, 2), c.int("num_heads")
	hidden := dim.Div(weight[1], dim.Const(3))
	if sizes := c.ints("qkv_hidden_sizes"); len(sizes) == 3 {
		hidden = dim.Const(sizes[2])
	}
	size, total := c.divided(hidden, count, "num_heads"), in[1]
	if c.has(pastSlot) {
		if total = c.shapeOfRank(pastSlot, 5)[3]; !c.flag("past_present_share_buffer") {
			total = dim.Add(total, in[1])
		}
	}
	c.set(0, in[0], in[1], hidden)
	c.set(1, dim.Const(2), in[0], dim.Const(count), total, size)
	c.work(volume(in[0], in[1]) * (volume(weight...) + 2*volume(total, hidden)))
}

func multiHeadAttention(c *call) {
	if in := c.shape(0); len(in) == 5 { // queries, keys and values in one
		c.attend(heads{in[0], in[2], in[1], in[4], true}, in[4], in[1])
		return
	}
	q := c.heads(0, "num_heads")
	if keys := c.shape(1); len(keys) == 5 { // keys and values in one
		c.attend(q, keys[4], keys[1])
		return
	}
	k, v := c.heads(1, "num_heads"), c.heads(2, "num_heads")
	total := c.cached(k.length, 6)
	capacity := total
	if c.has(8) { // the cache is a buffer of fixed length
		total, capacity = dim.Add(c.scalar(8), k.length), c.cached(zero, 6)
	}
	c.attend(q, v.size, capacity)
	c.setCaches(k, v, capacity)
	c.set(3, q.batch, q.count, q.length, total)
}

func groupQueryAttention(c *call) {
	in, count, keyCount := c.shapeOfRank(0, 3), c.int("num_heads"), c.int("kv_num_heads")
	packedCount := count
	if !c.has(1) {
		packedCount += 2 * keyCount
	}
	q := heads{in[0], dim.Const(count), in[1], c.divided(in[2], packedCount, "the number of heads"), true}
	k := heads{batch: in[0], count: dim.Const(keyCount), size: q.size}
	total := c.scalar(6)
	if c.has(3) {
		past := c.shapeOfRank(3, 4)
		total, k.size = dim.Max(total, past[2]), past[3]
	}
	c.attend(q, q.size, total)
	c.setCaches(k, k, total)
	for slot := 1; slot <= 2 && c.out(slot).elem == model.Undefined; slot++ {
		c.setElem(slot, c.in(0).elem)
	}
}
