package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

func attentionKernels() family {
	return family{
		"Attention":           floatKernel(standardAttention[float32], standardAttention[float64]),
		"RotaryEmbedding":     rotaryEmbedding,
		"TensorScatter":       tensorScatter,
		"LinearAttention":     linearAttention,
		"CausalConvWithState": causalConv,
	}
}

// standardAttention caps the scores before it masks them, as the specification says. onnxruntime 1.26 masks first.
func standardAttention[T array.Float](c *call) {
	queries, keys, values := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads")
	newKeys := keys.Shape[2]
	if c.hasCaches(4) {
		c.require(!c.hasInput(6), "it cannot have both past_key and nonpad_kv_seqlen")
		keys, values = c.appendToCache(4, keys), c.appendToCache(5, values)
	}
	a := newAttention[T](c, queries, keys, values)

	// The attribute qk_matmul_output_mode counts the stages that come before the fourth output.
	stages := []func(){a.softcap, func() { maskStandard(a, keys.Shape[2]-newKeys) }, func() { softmaxStandard(a) }}
	mode := c.Int("qk_matmul_output_mode")
	c.require(mode >= 0 && mode <= int64(len(stages)), "its qk_matmul_output_mode is %d, and must be from 0 to %d", mode, len(stages))
	var scores tensor[T]
	if c.hasOutput(3) {
		stages = slices.Insert(stages, int(mode), func() { scores = a.recordScores(keys.Shape[2]) })
	}
	for _, addSteps := range stages {
		addSteps()
	}

	y := a.run()
	if c.in(0).Rank() == 3 {
		y = c.mergeHeads(y)
	}
	c.set(0, c.cast(y, c.elem))
	c.set(1, keys)
	c.set(2, values)
	if c.hasOutput(3) {
		c.setResult(3, scores)
	}
}

// maskStandard applies attn_mask, nonpad_kv_seqlen and is_causal.
func maskStandard[T array.Float](a *attention[T], past int) {
	c, keyCount, minusInfinity := a.call, a.keys.shape[2], T(math.Inf(-1))
	if c.hasInput(3) {
		mask := c.in(3)
		if c.Since(24) && mask.Rank() > 0 { // the keys past the end of a short mask are hidden
			keyCount = min(keyCount, mask.Shape[mask.Rank()-1])
		}
		if mask.Elem == model.Bool {
			a.addBias(3, maskAsBias(c, as[uint8](c, mask), minusInfinity), keyCount)
		} else {
			a.addBias(3, as[T](c, mask), keyCount)
		}
	}
	var lengths []int64
	if c.hasInput(6) {
		lengths = as[int64](c, c.inOfShape(6, a.keys.shape[0])).data
		c.checkRange(6, lengths, 0, a.keys.shape[2])
	}
	causal := c.Flag("is_causal")
	visible := func(batch, query int) (from, to int) {
		if to = keyCount; causal {
			to = min(to, past+query+1)
		}
		if len(lengths) > 0 {
			to = min(to, int(lengths[batch]))
		}
		return 0, to
	}
	if c.hasInput(3) || c.hasOutput(3) || slices.Contains(lengths, 0) {
		a.maskOutside(visible, minusInfinity)
	} else {
		a.visible = visible
	}
}

// checkRange fails unless all values of an input are from minimum to maximum, inclusive.
func (c *call) checkRange(slot int, values []int64, minimum, maximum int) {
	for _, v := range values {
		if v < int64(minimum) || v > int64(maximum) {
			c.fail("%s holds %d, which must be from %d to %d", c.operand(slot), v, minimum, maximum)
		}
	}
}

// softmaxStandard gives all keys equal weight if a bool mask or the padding hides every key, as onnxruntime does. The formula
// would give NaN for every padded token. A row of -inf in a float mask still gives NaN.
func softmaxStandard[T array.Float](a *attention[T]) {
	if a.hasInput(6) && !a.hasInput(3) || a.hasInput(3) && a.in(3).Elem == model.Bool {
		a.addStep(func(r scoreRow[T]) {
			if math.IsInf(float64(slices.Max(r.scores)), -1) {
				clear(r.scores)
			}
		})
	}
	precision := a.softmaxPrecision(array.ElemOf[T]())
	if precision.Bits() >= array.ElemOf[T]().Bits() {
		a.softmax()
		return
	}
	round := func(r scoreRow[T]) { vector(r.scores).Convert(vector(r.scores).As(precision)) }
	a.addStep(round)
	a.softmax()
	a.addStep(round)
}

func (c *call) softmaxPrecision(otherwise model.Elem) model.Elem {
	precision := c.elemAttribute("softmax_precision", otherwise)
	c.require(precision.IsFloat(), "its softmax_precision is %s, and must be a float type", precision)
	return precision
}

func flexAttentionKernels() family {
	return family{"FlexAttention": floatKernel(flexAttention[float32], flexAttention[float64])}
}

// flexAttention computes all scores at once, because its subgraphs take the whole score tensor.
func flexAttention[T array.Float](c *call) {
	a, precision := newAttention[T](c, c.inOfRank(0, 4), c.inOfRank(1, 4), c.inOfRank(2, 4)), c.softmaxPrecision(array.ElemOf[T]())
	modified := func(name string, x tensor[T]) tensor[T] {
		before := c.cast(x.array(), precision)
		if _, given := c.Attr(name); !given {
			return as[T](c, before)
		}
		after := c.retain(c.runSubgraph(c.subgraph(name, 1), 0, []array.Value{before})[0])
		c.require(after.Elem == precision && slices.Equal(after.Shape, x.shape), "its %s gives %s, and must give %s", name, after, before)
		return as[T](c, after)
	}
	// The query heads that share a key head count as one.
	shape, keyHeads := a.scoreShape(), a.keys.shape[1]
	grouped := func(size int) array.Layout {
		return array.Shape{shape[0], keyHeads, shape[1] / keyHeads * shape[2], size}.Layout()
	}
	products := matMulViews(c, a.queries.data, grouped(a.queries.shape[3]), a.keys.data, matrixView(a.keys.shape, true))
	scale := T(c.attentionScale(a.queries.shape[3]))
	scores := modified("score_mod", mapEach(c, products.reshaped(shape...), func(v T) T { return v * scale }))
	weights := modified("prob_mod", mapRows(c, scores, 3, shape[3], softmaxRow[T]))
	y := matMulViews(c, weights.data, grouped(shape[3]), a.values.data, a.values.shape.Layout())
	c.setResult(0, y.reshaped(shape.With(3, a.values.shape[3])...))
}

func tensorScatter(c *call) {
	past := c.inOfMinRank(0, 2)
	axis, circular := c.axis(c.Int("axis"), past.Rank()), c.enumAttribute("mode", "linear", "circular") == "circular"
	c.require(axis != 0, "its axis must not be the first, which is the batch")
	size, count := past.Shape[axis], c.inOfRank(1, past.Rank()).Shape[axis]
	update := c.inOfShape(1, past.Shape.With(axis, count)...)
	c.require(count <= size, "%s is longer than %s along axis %d", c.operand(1), c.operand(0), axis)
	if update.Len() == 0 {
		c.set(0, past)
		return
	}
	starts := scratch[int64](c, past.Shape[0])
	if c.hasInput(2) {
		starts = as[int64](c, c.inOfShape(2, past.Shape[0])).data
	}
	if !circular {
		c.checkRange(2, starts, 0, size-count)
	}
	present := c.clone(past)
	for batch, index := range starts {
		start := padIndex(int(index), size, "wrap")
		beforeEnd := min(count, size-start)
		c.copySpan(present, start, update, 0, batch, axis, beforeEnd)
		c.copySpan(present, 0, update, beforeEnd, batch, axis, count-beforeEnd)
	}
	c.set(0, present)
}
