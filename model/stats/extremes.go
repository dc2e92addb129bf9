package stats

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"onnxtui/internal/base/elements"
	"onnxtui/model"
)

// scanWide tallies a tensor of 64-bit integers, whose extremes a float64 may not hold.
func scanWide[T int64 | uint64](s *elements.Scanner, t model.Tensor, sum tally) Stats {
	var low, high T // a sparse tensor's zeros are in sum already
	err := s.Blocks(t, func(block []byte, _ int64) error {
		for ; len(block) > 0; block = block[8:] {
			v := T(binary.LittleEndian.Uint64(block))
			if sum.moments.Count == 0 {
				low, high = v, v
			}
			low, high = min(low, v), max(high, v)
			sum.add(float64(v), 1)
		}
		return nil
	})
	result := sum.result(err)
	if result.Finite > 0 {
		result.ExactMin, result.ExactMax = fmt.Sprint(low), fmt.Sprint(high)
	}
	return result
}

// wholeNumber writes an extreme of narrower integers, which is NaN if there are none.
func wholeNumber(v float64) string {
	if math.IsNaN(v) {
		return ""
	}
	return strconv.FormatInt(int64(v), 10)
}
