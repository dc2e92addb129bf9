package compare

import (
	"context"
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// highestMask is just above -10,000, the fill value closest to zero that models use to mask a score.
const highestMask = -9000

// A magnitude is the typical size of an array's finite elements, without the masked elements.
type magnitude struct {
	mean float64 // of |a|, without outliers
	mask float64 // the highest masked element, or -Inf
}

// magnitudeOf treats very negative elements as a mask if they are far larger than the rest, and either all about equal or beyond any
// plausible attention score.
func magnitudeOf(ctx context.Context, a *array.Array) magnitude {
	const gap, beyondScores = 100, -1e30
	var rest, low struct{ sum, count, largest float64 }
	highest := math.Inf(-1) // of the low ones
	var histogram exponentHistogram
	eachBlock(ctx, func(blocks ...[]float64) {
		for _, v := range blocks[0] {
			group, abs := &rest, math.Abs(v)
			if !(abs <= math.MaxFloat64) {
				continue
			}
			if histogram.add(abs); v <= highestMask {
				group, highest = &low, max(highest, v)
			}
			if group.sum, group.count = group.sum+abs, group.count+1; abs > group.largest {
				group.largest = abs
			}
		}
	}, a)
	areAboutEqual := -highest >= 0.99*low.largest && rest.count > 0
	if low.count > 0 && (areAboutEqual || highest <= beyondScores) && -highest >= gap*rest.largest {
		return magnitude{min(rest.sum/max(rest.count, 1), histogram.mean()), highest}
	}
	return magnitude{histogram.mean(), math.Inf(-1)}
}

// An exponentHistogram sums magnitudes by their binary exponent. The first bin holds the zeros, and the first and last bins also hold
// everything beyond them.
type exponentHistogram [2 * middleBin]struct{ sum, count float64 }

const middleBin = 64 // holds 1

func (h *exponentHistogram) add(abs float64) {
	const mantissaBits, bias = 52, 1023
	i := min(max(int(math.Float64bits(abs)>>mantissaBits)-bias+middleBin, 0), len(h)-1)
	h[i].sum, h[i].count = h[i].sum+abs, h[i].count+1
}

// mean omits huge numbers that a wide gap separates from the others, such as masks of several sizes. They would hide any difference.
func (h *exponentHistogram) mean() float64 {
	const gap, firstHuge, minFraction = 6, middleBin + 13, 1.0 / 64 // 2^13 is just below 10,000, the smallest magnitude of a mask
	var all, sum, count float64
	for _, bin := range h[1:] {
		all += bin.count
	}
	last := 0
	for i, bin := range h {
		if bin.count == 0 {
			continue
		}
		if i >= firstHuge && last > 0 && i-last > gap && count-h[0].count >= minFraction*all {
			break
		}
		sum, count, last = sum+bin.sum, count+bin.count, i
	}
	return min(sum/max(count, 1), math.MaxFloat64)
}

// eachBlock visits real arrays of equal length, one block at a time. It stops early if the context is canceled.
func eachBlock(ctx context.Context, visit func(blocks ...[]float64), arrays ...*array.Array) {
	const blockSize = 1 << 12
	n, buffers, blocks := arrays[0].Len(), make([]*array.Array, len(arrays)), make([][]float64, len(arrays))
	for i := range buffers {
		buffers[i] = array.New(model.Float64, min(n, blockSize))
	}
	for from := 0; from < n && ctx.Err() == nil; from += blockSize {
		count := min(blockSize, n-from)
		for i, a := range arrays {
			block := buffers[i].Range(0, count)
			block.Convert(a.Range(from, from+count))
			blocks[i] = array.Data[float64](block)
		}
		visit(blocks...)
	}
}
