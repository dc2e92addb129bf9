package kernel

import (
	"math"

	"onnxtui/internal/base/array"
)

// This file holds the steps between an attention's scores and its weights.

// softcap limits the scores with tanh to the range that the attribute "softcap" gives.
func (a *attention[T]) softcap() {
	if limit := a.Float("softcap"); limit > 0 {
		a.addStep(func(r scoreRow[T]) {
			for i, score := range r.scores {
				r.scores[i] = T(limit * math.Tanh(float64(score)/limit))
			}
		})
	}
}

// addBias adds a tensor that broadcasts to the scores of the first keyCount keys. The slot is for error messages.
func (a *attention[T]) addBias(slot int, bias tensor[T], keyCount int) {
	shape := a.scoreShape().With(3, keyCount)
	a.require(bias.shape.BroadcastsTo(shape), "%s does not broadcast to %s, which is [batch,heads,queries,keys]", a.operand(slot), shape)
	view := bias.shape.Layout().BroadcastTo(shape)
	a.addStep(func(r scoreRow[T]) {
		start, step := r.start(view), view.Strides[3]
		for i := range min(len(r.scores), keyCount-r.firstKey) {
			r.scores[i] += bias.data[start+i*step]
		}
	})
}

// maskAsBias returns 0 where a mask is positive, and a penalty elsewhere.
func maskAsBias[T array.Float, M uint8 | int32](c *call, mask tensor[M], penalty T) tensor[T] {
	return mapEach(c, mask, func(flag M) T {
		if flag > 0 {
			return 0
		}
		return penalty
	})
}

// maskOutside sets the scores of the keys outside a range to low. This is slower than skipping those keys. It is needed if the
// scores are an output, or if a mask may give an equally low score to every key in the range.
func (a *attention[T]) maskOutside(visible keyRange, low T) {
	a.addStep(func(r scoreRow[T]) {
		from, to := visible(r.batch, r.query)
		fill(r.scores[:from], low)
		fill(r.scores[to:], low)
	})
}

func (a *attention[T]) softmax() { a.addStep(func(r scoreRow[T]) { softmaxRow(r.scores, r.scores) }) }

// softmaxWithSinks adds one extra score for each head (an attention sink), whose weight multiplies no value.
func (a *attention[T]) softmaxWithSinks(sinks []T) {
	a.addStep(func(r scoreRow[T]) {
		largest, rest := logSumExp(r.scores)
		sink := float64(sinks[r.head])
		logTotal := max(largest+rest, sink) + math.Log1p(math.Exp(-math.Abs(largest+rest-sink)))
		for i, score := range r.scores {
			r.scores[i] = T(math.Exp(float64(score) - logTotal))
		}
	})
}

// recordScores returns an array that run fills with the scores as they are after the steps so far.
// The keys that are not visible keep zeros.
func (a *attention[T]) recordScores(keyCount int) tensor[T] {
	recorded := zeroTensor[T](a.call, a.scoreShape().With(3, keyCount)...)
	view := recorded.shape.Layout()
	a.addStep(func(r scoreRow[T]) { copy(recorded.data[r.start(view):], r.scores) })
	return recorded
}
