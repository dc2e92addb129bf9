package kernel

import (
	"math"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
)

// This file holds the operators that carry a state of fixed size from token to token, in place of a cache.

// tokenHeads is a tensor of [batch, length, count * size], whose heads may each be shared by a group of other heads.
type tokenHeads struct {
	data        []float32
	count, size int
}

// at returns the head of a token that is shared by the given head, which is one of total heads. Total is a multiple of count.
func (t tokenHeads) at(token, head, total int) []float32 {
	return t.data[(token*t.count+head/(total/t.count))*t.size:][:t.size]
}

func tokenInput(c *call, slot, count, size int) tokenHeads {
	return tokenHeads{as[float32](c, c.inOfShape(slot, c.in(0).Shape.With(2, count*size)...)).data, count, size}
}

// linearGates returns the decay and the update rate, each of which has no heads unless the update rule uses it.
func linearGates(c *call, heads, keySize int) (decay, rate tokenHeads) {
	rule := c.enumAttribute("update_rule", "linear", "gated", "delta", "gated_delta")
	uses := func(slot int, word string) bool {
		used := strings.Contains(rule, word)
		c.require(used || !c.hasInput(slot) || c.Schema.RuntimeOnly(), "its update_rule %s does not use %s", rule, c.operand(slot))
		return used
	}
	if uses(4, "gated") {
		if c.inOfRank(4, 3).Shape[2] == heads {
			keySize = 1
		}
		decay = tokenInput(c, 4, heads, keySize)
	}
	if uses(5, "delta") {
		if c.inOfRank(5, 3).Shape[2] == 1 {
			heads = 1
		}
		rate = tokenInput(c, 5, heads, 1)
	}
	return decay, rate
}

// linearAttention lets onnxruntime's operator have fewer heads of queries or keys than of values.
func linearAttention(c *call) {
	queryHeads, heads := c.positiveInt("q_num_heads"), c.positiveInt("kv_num_heads")
	keySize, valueSize := c.headSize(0, queryHeads), c.headSize(2, heads)
	keyHeads, outHeads := heads, queryHeads
	if c.Schema.RuntimeOnly() {
		keyHeads, outHeads = max(c.inOfRank(1, 3).Shape[2]/max(keySize, 1), 1), max(queryHeads, heads)
	}
	c.require(outHeads%heads == 0 && outHeads%queryHeads == 0 && heads%keyHeads == 0,
		"its %d query heads, %d key heads and %d value heads do not form groups", queryHeads, keyHeads, heads)
	queries, keys, values := tokenInput(c, 0, queryHeads, keySize), tokenInput(c, 1, keyHeads, keySize), tokenInput(c, 2, heads, valueSize)
	decay, rate := linearGates(c, heads, keySize)

	batch, length, stateElem := c.in(0).Shape[0], c.in(0).Shape[1], c.elem
	states := zeroTensor[float32](c, batch, heads, keySize, valueSize)
	if c.hasInput(3) {
		stateElem = c.in(3).Elem
		copy(states.data, as[float32](c, c.inOfShape(3, states.shape...)).data)
	}
	y, changes := zeroTensor[float32](c, batch, length, outHeads*valueSize), zeroTensor[float32](c, batch, heads, valueSize)
	group, scale, stateSize := outHeads/heads, float32(c.attentionScale(keySize)), keySize*valueSize
	c.parallelFor(len(states.data)/max(stateSize, 1), 4*length*stateSize, func(i int) {
		state, change, head := linearState(states.row(i, stateSize)), changes.row(i, valueSize), i%heads
		c.serialFor(length, (3+group)*stateSize, func(position int) {
			token := i/heads*length + position
			key := keys.at(token, head, heads)
			if decay.count > 0 {
				state.decay(decay.at(token, head, heads))
			}
			copy(change, values.at(token, head, heads))
			weight := float32(1)
			if rate.count > 0 { // store only what the state does not yet give for this key
				weight = rate.at(token, head, heads)[0]
				state.read(change, key, -1)
			}
			state.write(key, change, weight)
			for out := head * group; out < (head+1)*group; out++ {
				state.read(y.row(token*outHeads+out, valueSize), queries.at(token, out, outHeads), scale)
			}
		})
	})
	c.setResult(0, y)
	c.set(1, c.cast(states.array(), stateElem))
}

// A linearState is one head's matrix of [key size, value size].
type linearState []float32

// decay multiplies the state by exp(logFactors). There is one factor for each row, or one for the whole state.
func (s linearState) decay(logFactors []float32) {
	width := len(s) / len(logFactors)
	for i, logFactor := range logFactors {
		row := s[i*width:][:width]
		simd.Affine(row, row, float32(math.Exp(float64(logFactor))), 0)
	}
}

// read adds the scaled product of a key and the state to out.
func (s linearState) read(out, key []float32, scale float32) {
	for i, k := range key {
		addScaled(out, s[i*len(out):], scale*k)
	}
}

// write adds the scaled outer product of a key and a value to the state.
func (s linearState) write(key, value []float32, scale float32) {
	for i, k := range key {
		addScaled(s[i*len(value):][:len(value)], value, scale*k)
	}
}

func addScaled[T array.Float](out, x []T, scale T) {
	for i, v := range x[:len(out)] {
		out[i] += scale * v
	}
}

func causalConv(c *call) {
	if c.IntOr("ndim", 1) != 1 {
		c.unsupported("with an ndim other than 1")
	}
	x, taps := c.inOfRank(0, 3), c.inOfRank(1, 3).Shape[2]
	channels, length := x.Shape[1], x.Shape[2]
	weights := as[float32](c, c.inOfShape(1, channels, 1, taps))
	c.require(taps > 0, "%s is an empty kernel", c.operand(1))
	bias, past := zeroTensor[float32](c, channels), c.zeros(x.Elem, x.Shape.With(2, taps-1)...)
	if c.hasInput(2) {
		bias = as[float32](c, c.inOfShape(2, channels))
	}
	if c.hasInput(3) {
		past = c.inOfShape(3, past.Shape...)
	}
	joined := c.concat([]*array.Array{past, x}, 2)
	padded, y := as[float32](c, joined), zeroTensor[float32](c, x.Shape...)
	c.parallelFor(len(y.data)/max(length, 1), length*taps, func(i int) {
		out, in, kernel := y.row(i, length), padded.row(i, length+taps-1), weights.row(i%channels, taps)
		fill(out, bias.data[i%channels])
		c.serialFor(taps, length, func(tap int) { addScaled(out, in[tap:], kernel[tap]) })
	})
	if c.enumAttribute("activation", "none", "silu", "swish") != "none" {
		y = mapRuns(c, y, silu())
	}
	c.setResult(0, y)
	c.set(1, c.sliceAxis(joined, 2, length, taps-1))
}
