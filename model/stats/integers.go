package stats

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"onnxtui/internal/base/elements"
	"onnxtui/model"
)

// scanInt64 computes the statistics of a tensor of 64-bit integers, whose minimum and maximum may not be exact as float64.
func scanInt64[T int64 | uint64](s *elements.Scanner, t model.Tensor, acc accumulator) Stats {
	var low, high T // a sparse tensor's zeros are in acc already
	err := s.Blocks(t, func(block []byte, _ int64) error {
		for ; len(block) > 0; block = block[8:] {
			v := T(binary.LittleEndian.Uint64(block))
			if acc.moments.Count == 0 {
				low, high = v, v
			}
			low, high = min(low, v), max(high, v)
			acc.add(float64(v), 1)
		}
		return nil
	})
	result := acc.result(err)
	if result.Finite > 0 {
		result.ExactMin, result.ExactMax = fmt.Sprint(low), fmt.Sprint(high)
	}
	return result
}

// formatInteger formats the minimum or maximum of a narrower integer tensor. v is NaN for an empty tensor, which gives "".
func formatInteger(v float64) string {
	if math.IsNaN(v) {
		return ""
	}
	return strconv.FormatInt(int64(v), 10)
}
