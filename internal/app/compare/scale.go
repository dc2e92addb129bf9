package compare

import (
	"context"
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// highestMask lies just above -10,000, the mildest number that models use to mask a score.
const highestMask = -9000

// A scale is the size of an array's finite elements, apart from its mask.
type scale struct {
	mean float64 // of |a|
	mask float64 // the highest masked element, or -Inf
}

// scaleOf takes very negative elements for a mask if they are all about equal, or beyond any real score, and dwarf the rest.
func scaleOf(ctx context.Context, a *array.Array) scale {
	const gap, beyondScores = 100, -1e30
	var rest, low struct{ sum, count, largest float64 }
	highest := math.Inf(-1) // of the low ones
	eachBlock(ctx, func(blocks ...[]float64) {
		for _, v := range blocks[0] {
			group, size := &rest, math.Abs(v)
			if !(size <= math.MaxFloat64) {
				continue
			} else if v <= highestMask {
				group, highest = &low, max(highest, v)
			}
			if group.sum, group.count = group.sum+size, group.count+1; size > group.largest {
				group.largest = size
			}
		}
	}, a)
	isLevel := -highest >= 0.99*low.largest && rest.count > 0
	if low.count > 0 && (isLevel || highest <= beyondScores) && -highest >= gap*rest.largest {
		return scale{min(rest.sum/max(rest.count, 1), math.MaxFloat64), highest}
	}
	return scale{min((rest.sum+low.sum)/max(rest.count+low.count, 1), math.MaxFloat64), math.Inf(-1)}
}

// eachBlock visits arrays of real numbers and of one length, a part at a time. It ends early if the context does.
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
