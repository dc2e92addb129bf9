package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
)

// A rotaryCache holds the cosines and sines of a rotary embedding, which rotates pairs of each head's first elements.
type rotaryCache struct {
	cos, sin    tensor[float32] // [positions, pairs]
	positions   []int64         // for each token of [batch, length]
	interleaved bool            // a pair is two neighbours, and not one element of each half
}

// newRotaryCache takes the cosines from a slot and the sines from the next. Their last axis has the pairs.
func newRotaryCache(c *call, slot, rank int, positions []int64, interleaved bool) rotaryCache {
	cos, sin := c.inOfRank(slot, rank), c.in(slot+1)
	c.require(slices.Equal(cos.Shape, sin.Shape), "%s and %s must have the same shape", c.operand(slot), c.operand(slot+1))
	rows, pairs := cos.Shape[:rank-1].Len(), cos.Shape[rank-1]
	for _, position := range positions {
		if position < 0 || position >= int64(rows) {
			c.fail("a token is at position %d, and %s has only %d positions", position, c.operand(slot), rows)
		}
	}
	return rotaryCache{as[float32](c, cos).reshaped(rows, pairs), as[float32](c, sin).reshaped(rows, pairs), positions, interleaved}
}

// apply takes [batch, heads, length, head size], or the same with one token in each item of the batch.
func (r rotaryCache) apply(c *call, heads *array.Array) *array.Array {
	x, pairs := as[float32](c, heads), r.cos.shape[1]
	count, length, size := x.shape[1], x.shape[2], x.shape[3]
	c.require(2*pairs <= size, "its cos_cache rotates %d elements, and a head has only %d", 2*pairs, size)
	step, partner := 1, pairs
	if r.interleaved {
		step, partner = 2, 1
	}
	y := zeroTensor[float32](c, x.shape...)
	c.parallelFor(len(y.data)/max(size, 1), 4*size, func(row int) {
		position := int(r.positions[row/(count*length)*length+row%length])
		in, out, sin := x.row(row, size), y.row(row, size), r.sin.row(position, pairs)
		for i, cos := range r.cos.row(position, pairs) {
			first, second := in[i*step], in[i*step+partner]
			out[i*step], out[i*step+partner] = cos*first-sin[i]*second, sin[i]*first+cos*second
		}
		copy(out[2*pairs:], in[2*pairs:])
	})
	return c.cast(y.array(), c.elem)
}

// consecutivePositions numbers the tokens of each item of a batch from its own start.
func consecutivePositions(c *call, batch, length int, start func(batch int) int64) []int64 {
	positions := scratch[int64](c, batch, length)
	c.parallelFor(len(positions), 4, func(i int) { positions[i] = start(i/length) + int64(i%length) })
	return positions
}

// tokenShape returns the batch and length of the input of RotaryEmbedding.
func tokenShape(c *call) (batch, length int) {
	shape := c.in(0).Shape
	c.require(len(shape) == 3 || len(shape) == 4, "%s must have rank 3 or 4", c.operand(0))
	return shape[0], shape[len(shape)-2]
}

// rotateInput sets the output of RotaryEmbedding. The number of heads matters only if they lack an axis of their own.
func rotateInput(c *call, r rotaryCache, heads int) {
	x := c.in(0)
	if x.Rank() == 3 {
		c.require(heads > 0, "it needs the attribute num_heads, since %s has 3 axes", c.operand(0))
		x = x.Reshaped(x.Shape[:2].Len(), heads, 1, c.headSize(0, heads))
	}
	rotaryDim := c.Int("rotary_embedding_dim")
	if rotaryDim == 0 {
		rotaryDim = int64(x.Shape[3])
	}
	c.require(rotaryDim == 2*int64(r.cos.shape[1]),
		"it rotates %d elements of each head, but its cos_cache is for %d", rotaryDim, 2*r.cos.shape[1])
	c.set(0, r.apply(c, x).Reshaped(c.in(0).Shape...))
}

func rotaryEmbedding(c *call) {
	batch, length := tokenShape(c)
	var r rotaryCache
	if c.hasInput(3) {
		r = newRotaryCache(c, 1, 2, as[int64](c, c.inOfShape(3, batch, length)).data, c.Flag("interleaved"))
	} else {
		c.inOfShape(1, batch, length, c.inOfRank(1, 3).Shape[2])
		positions := consecutivePositions(c, batch, length, func(b int) int64 { return int64(b * length) })
		r = newRotaryCache(c, 1, 3, positions, c.Flag("interleaved"))
	}
	rotateInput(c, r, int(c.Int("num_heads")))
}

// fusedRotaryEmbedding is onnxruntime's operator, whose position_ids may be just the first position.
// Its is_packed_batching only lifts a limit on the length, which this kernel does not have.
func fusedRotaryEmbedding(c *call) {
	if scale := c.Float("scale"); scale != 0 && scale != 1 {
		c.unsupported("with a scale")
	}
	batch, length := tokenShape(c)
	var positions []int64
	if c.in(1).Rank() <= 1 {
		first := c.scalarInt(1)
		positions = consecutivePositions(c, batch, length, func(int) int64 { return first })
	} else {
		positions = as[int64](c, c.inOfShape(1, batch, length)).data
	}
	r, heads := newRotaryCache(c, 2, 2, positions, c.Flag("interleaved")), int(c.Int("num_heads"))
	if heads == 0 && !c.Flag("rotary_embedding_dim") {
		heads = max(c.in(0).Shape[2]/max(2*r.cos.shape[1], 1), 1)
	}
	rotateInput(c, r, heads)
}
