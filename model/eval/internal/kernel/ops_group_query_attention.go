package kernel

import "onnxtui/internal/base/array"

// The input slots of GroupQueryAttention (GQA) after the queries, keys and values.
const (
	gqaPastKey = iota + 3
	gqaPastValue
	gqaLastPositions
	gqaTotalLength
	gqaCosines
	gqaSines
	gqaPositions
	gqaBias
	gqaSinks
	gqaKeyScale
	gqaValueScale
)

// A decodingStep says where a GroupQueryAttention's new tokens lie in the sequences of its batch.
type decodingStep struct {
	lastPositions []int64 // seqlens_k: each sequence's last position, counting new tokens but not padding
	count         int     // of new tokens in each sequence, with padding
	total         int     // the longest sequence's length
}

// isPrompt reports whether the sequences start with this step, in which case they may be padded at the end.
func (s decodingStep) isPrompt() bool { return s.count == s.total }

// start returns the position of a sequence's first new token.
func (s decodingStep) start(batch int) int {
	if s.isPrompt() {
		return 0
	}
	return int(s.lastPositions[batch]) + 1 - s.count
}

func groupQueryAttention(c *call) {
	if c.hasInput(gqaKeyScale) || c.hasInput(gqaValueScale) || c.Text("k_quant_type") != "NONE" || c.Text("v_quant_type") != "NONE" {
		c.unsupported("with a quantized cache")
	}
	queries, keys, values := gqaOperands(c)
	batch, count := queries.Shape[0], queries.Shape[2]
	step := decodingStep{as[int64](c, c.inOfLen(gqaLastPositions, batch)).data, count, int(c.scalarInt(gqaTotalLength))}
	c.require(step.total >= count, "its total_sequence_length is %d, which is less than its %d new tokens", step.total, count)
	if step.isPrompt() {
		c.checkRange(gqaLastPositions, step.lastPositions, -1, step.total-1)
	} else {
		c.checkRange(gqaLastPositions, step.lastPositions, count-1, step.total-1)
	}
	if c.Int("do_rotary") == 1 {
		r := newRotaryCache(c, gqaCosines, 2, step.positions(c), c.Int("rotary_interleaved") == 1)
		queries, keys = r.apply(c, queries), r.apply(c, keys)
	}
	keys, values = step.present(c, gqaPastKey, keys), step.present(c, gqaPastValue, values)
	c.set(1, keys)
	c.set(2, values)
	runGroupQueryAttention(newAttention[float32](c, queries, keys, values), step)
}

// gqaOperands returns the queries, keys and values, which the first input may hold side by side.
func gqaOperands(c *call) (queries, keys, values *array.Array) {
	heads, keyHeads := c.positiveInt("num_heads"), c.positiveInt("kv_num_heads")
	if !c.hasInput(1) && !c.hasInput(2) {
		x, size := c.in(0), c.headSize(0, heads+2*keyHeads)
		queries, keys = c.splitHeads(x, 0, heads, size), c.splitHeads(x, heads*size, keyHeads, size)
		return queries, keys, c.splitHeads(x, (heads+keyHeads)*size, keyHeads, size)
	}
	size := c.headSize(0, heads)
	shape := c.in(0).Shape.With(2, keyHeads*size)
	keys, values = c.splitHeads(c.inOfShape(1, shape...), 0, keyHeads, size), c.splitHeads(c.inOfShape(2, shape...), 0, keyHeads, size)
	return c.splitHeads(c.in(0), 0, heads, size), keys, values
}

// positions returns each new token's position for the rotation. In a prompt, only the first of position_ids counts.
func (s decodingStep) positions(c *call) []int64 {
	batch, start := len(s.lastPositions), func(batch int) int64 { return int64(s.start(batch)) }
	switch {
	case !c.hasInput(gqaPositions):
	case s.isPrompt() && c.in(gqaPositions).Len() > 0:
		first := c.ints(gqaPositions)[0]
		start = func(int) int64 { return first }
	default:
		return as[int64](c, c.inOfShape(gqaPositions, batch, s.count)).data
	}
	return consecutivePositions(c, batch, s.count, start)
}

// present returns a cache that holds each sequence's past, then its new keys or values, and then zeros.
// It is as long as the past cache, unless the longest sequence needs more.
func (s decodingStep) present(c *call, slot int, added *array.Array) *array.Array {
	past := c.sliceAxis(added, 2, 0, 0)
	if c.hasCaches(gqaPastKey) {
		past = c.pastInput(slot, added)
	}
	present := c.zeros(added.Elem, added.Shape.With(2, max(past.Shape[2], s.total))...)
	for batch := range s.lastPositions {
		start := s.start(batch)
		if start > past.Shape[2] {
			c.fail("%s puts %d tokens before the new ones, and the past cache has %d", c.operand(gqaLastPositions), start, past.Shape[2])
		}
		c.copySpan(present, 0, past, 0, batch, 2, start)
		c.copySpan(present, start, added, 0, batch, 2, s.count)
	}
	return present
}

// runGroupQueryAttention lets a padding token see the tokens before the padding. onnxruntime leaves its result undefined.
func runGroupQueryAttention(a *attention[float32], step decodingStep) {
	c, window := a.call, int(a.Int("local_window_size"))
	a.visible = func(batch, query int) (from, to int) {
		to = min(step.start(batch)+query, int(step.lastPositions[batch])) + 1
		if window >= 0 {
			from = max(to-window, 0)
		}
		return from, to
	}
	a.softcap()
	if c.hasInput(gqaBias) {
		bias := as[float32](c, c.inOfRank(gqaBias, 4))
		a.addBias(gqaBias, bias, max(bias.shape[3], step.total))
	}
	const beforeSoftmax, afterSoftmax = 1, 2
	var scores tensor[float32]
	record := func(stage int64) {
		if c.hasOutput(3) && c.Int("qk_output") == stage {
			scores = a.recordScores(step.total)
		}
	}
	record(beforeSoftmax)
	switch heads := a.queries.shape[1]; {
	case c.hasInput(gqaSinks):
		a.softmaxWithSinks(as[float32](c, c.inOfShape(gqaSinks, heads)).data)
	case c.Int("smooth_softmax") == 1:
		a.softmaxWithSinks(zeroTensor[float32](c, heads).data)
	default:
		a.softmax()
	}
	record(afterSoftmax)
	c.set(0, c.cast(c.mergeHeads(a.run()), c.elem))
	if scores.shape != nil {
		c.setResult(3, scores)
	}
}
