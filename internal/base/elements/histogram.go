package elements

import (
	"context"
	"errors"
	"math"

	"onnxtui/model"
)

// Histogram counts a tensor's finite values in equal bins from low to high. It ignores values outside that range. Progress may be nil.
func Histogram(ctx context.Context, t model.Tensor, low, high float64, bins int, progress Progress) ([]int64, error) {
	counts, scale := make([]int64, bins), float64(bins)/(high/2-low/2)
	count := func(v float64, times int64) {
		if bin := (v/2 - low/2) * scale; bin >= 0 && bin < float64(bins) {
			counts[int(bin)] += times
		} else if v >= low && v <= high {
			counts[bins-1] += times
		}
	}
	count(0, t.Len()-StoredValues(t).Len())
	return counts, scannerOf(ctx, t, progress).Distinct(StoredValues(t), count)
}

// NotFinite returns the flat indexes of up to limit NaNs and infinities, starting at index from. onlyNaN skips infinities.
func NotFinite(ctx context.Context, t model.Tensor, from int64, limit int, onlyNaN bool, progress Progress) (found []int64, err error) {
	indexes, err := SparseIndexes(t)
	if err != nil {
		return nil, err
	}
	errEnough := errors.New("enough")
	var position int64
	err = scannerOf(ctx, t, progress).Blocks(StoredValues(t), func(block []byte, count int64) error {
		values, err := decodeBlock(t.Elem(), block, count)
		for _, v := range values {
			index := position
			if position++; indexes != nil {
				index = indexes[index]
			}
			if index >= from && (math.IsNaN(v) || !onlyNaN && math.IsInf(v, 0)) {
				found = append(found, index)
			}
			if len(found) == limit {
				return errEnough
			}
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return found, nil
	}
	return found, err
}
