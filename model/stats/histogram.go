package stats

import (
	"context"
	"errors"
	"math"

	"onnxtui/model"
)

func newScanner(ctx context.Context, t model.Tensor, progress Progress) *scanner {
	var done int64
	return &scanner{ctx: ctx, advance: func(bytes int64) {
		if done += bytes; progress != nil {
			progress(done, stored(t).Size())
		}
	}}
}

// Histogram counts a tensor's finite values in equal bins from low to high, which
// must hold them all. Progress may be nil.
func Histogram(ctx context.Context, t model.Tensor, low, high float64, bins int, progress Progress) ([]int64, error) {
	counts, scale := make([]int64, bins), float64(bins)/(high/2-low/2)
	count := func(v float64, times int64) {
		if bin := (v/2 - low/2) * scale; bin >= 0 && bin < float64(bins) {
			counts[int(bin)] += times
		} else if v >= low && v <= high {
			counts[bins-1] += times
		}
	}
	count(0, t.Len()-stored(t).Len())
	return counts, newScanner(ctx, t, progress).distinct(stored(t), count)
}

// NextNotFinite returns the flat index of a tensor's first NaN or infinity from an
// index on, or -1. With onlyNaN it passes over infinities.
func NextNotFinite(ctx context.Context, t model.Tensor, from int64, onlyNaN bool, progress Progress) (int64, error) {
	indexes, err := sparseIndexes(t)
	if err != nil {
		return -1, err
	}
	errFound := errors.New("found")
	var position, found int64
	err = newScanner(ctx, t, progress).blocks(stored(t), func(block []byte, count int64) error {
		values, err := numbers(t.Elem(), block, count)
		for _, v := range values {
			if found, position = position, position+1; indexes != nil {
				found = indexes[found]
			}
			if found >= from && (math.IsNaN(v) || !onlyNaN && math.IsInf(v, 0)) {
				return errFound
			}
		}
		return err
	})
	if errors.Is(err, errFound) {
		return found, nil
	}
	return -1, err
}
