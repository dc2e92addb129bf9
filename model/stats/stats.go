// Package stats describes the values of tensors. It streams them, so its memory
// does not depend on their size.
//
// A complex value counts as its magnitude, a bool as 0 or 1, and a sparse tensor
// as the dense one that it stands for.
package stats

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"onnxtui/internal/base/elements"
	"onnxtui/model"
)

// Stats describes all values of a tensor, without sampling. Min, Max, Mean and Std are over the finite values, and are
// NaN if there are none. Std is the population standard deviation.
type Stats struct {
	Min, Max, Mean, Std float64
	Finite              int64
	Zeros, NaN, Inf     int64

	// Overflow counts the finite values that would round to infinity in float16. Vanish counts the non-zero values that
	// would underflow to zero in float16.
	Overflow, Vanish int64

	// ExactMin and ExactMax hold every decimal digit of an integer tensor's extremes, which
	// Min and Max round above 2^53. They are empty for other types, and for an empty tensor.
	ExactMin, ExactMax string

	// Err says why the tensor could not be read. If Err is set, the other fields are invalid.
	Err error
}

// The magnitudes from which float16 rounds to infinity, and up to which it rounds to zero.
const (
	float16Overflow  = 65520
	float16Underflow = 0x1p-25
)

// Of returns the statistics of one tensor. Progress, which may be nil, is told how many
// bytes are done, and may be called concurrently.
func Of(ctx context.Context, t model.Tensor, progress func(done, total int64)) Stats {
	return All(ctx, []model.Tensor{t}, progress)[0]
}

// All is like [Of] for many tensors, which it reads on up to 8 cores.
func All(ctx context.Context, tensors []model.Tensor, progress func(done, total int64)) []Stats {
	var total int64
	for _, t := range tensors {
		total += min(elements.StoredValues(t).Size(), math.MaxInt64-total)
	}
	results := make([]Stats, len(tensors))
	var next, done atomic.Int64
	var group errgroup.Group
	for range min(runtime.GOMAXPROCS(0), len(tensors), 8) {
		group.Go(func() error {
			s := elements.NewScanner(ctx, func(bytes int64) {
				if now := done.Add(bytes); progress != nil {
					progress(now, total)
				}
			})
			for i := next.Add(1) - 1; i < int64(len(tensors)); i = next.Add(1) - 1 {
				results[i] = scan(s, tensors[i])
			}
			return nil
		})
	}
	_ = group.Wait() // errors are in the results
	return results
}

func scan(s *elements.Scanner, whole model.Tensor) Stats {
	t, acc := elements.StoredValues(whole), newAccumulator()
	acc.add(0, whole.Len()-t.Len())
	switch t.Elem() {
	case model.Float32:
		return acc.result(s.Blocks(t, func(block []byte, _ int64) error {
			acc.addFloat32s(block)
			return nil
		}))
	case model.Int64:
		return scanInt64[int64](s, t, acc)
	case model.Uint64:
		return scanInt64[uint64](s, t, acc)
	}
	result := acc.result(s.Distinct(t, acc.add))
	if t.Elem().IsInteger() {
		result.ExactMin, result.ExactMax = formatInteger(result.Min), formatInteger(result.Max)
	}
	return result
}
