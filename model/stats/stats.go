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

	"onnxtui/model"
)

// Stats are exact. Min, Max, Mean and Std are over the finite values, and are
// NaN if there are none. Std is the population's.
type Stats struct {
	Min, Max, Mean, Std float64
	Finite              int64
	Zeros, NaN, Inf     int64

	// Overflow and Vanish count the finite values that float16 would round to
	// infinity, and those other than zero that it would round to zero.
	Overflow, Vanish int64

	// Err says why the tensor could not be read, in which case the rest means nothing.
	Err error
}

// Where float16's rounding changes: halfway above its largest value, and halfway to its smallest.
const (
	overflowsFrom = 65520
	vanishesUpTo  = 0x1p-25
)

// A Progress is told how many bytes of a job are done. It may be called concurrently.
type Progress func(done, total int64)

// Of returns the statistics of one tensor. Progress may be nil.
func Of(ctx context.Context, t model.Tensor, progress Progress) Stats {
	return All(ctx, []model.Tensor{t}, progress)[0]
}

// All is like [Of] for many tensors, which it reads on all cores.
func All(ctx context.Context, tensors []model.Tensor, progress Progress) []Stats {
	var total int64
	for _, t := range tensors {
		total += min(stored(t).Size(), math.MaxInt64-total)
	}
	results := make([]Stats, len(tensors))
	var next, done atomic.Int64
	var group errgroup.Group
	for range min(runtime.GOMAXPROCS(0), len(tensors), 8) {
		group.Go(func() error {
			s := scanner{ctx: ctx, advance: func(bytes int64) {
				if now := done.Add(bytes); progress != nil {
					progress(now, total)
				}
			}}
			for i := next.Add(1) - 1; i < int64(len(tensors)); i = next.Add(1) - 1 {
				results[i] = s.stats(tensors[i])
			}
			return nil
		})
	}
	_ = group.Wait() // errors are in the results
	return results
}

// stored returns a sparse tensor's values, or else the tensor.
func stored(t model.Tensor) model.Tensor {
	if values, _, sparse := t.Sparse(); sparse {
		return values
	}
	return t
}

// A tally gathers statistics. It holds the sum of squared deviations in place
// of Std, and merges by Chan's formula, which keeps a large mean from
// swallowing a small spread.
type tally struct {
	Stats
	squares float64
}

func newTally() tally { return tally{Stats: Stats{Min: math.Inf(1), Max: math.Inf(-1)}} }

func (t *tally) merge(count int64, mean, squares float64) {
	if count == 0 {
		return
	}
	share, delta := float64(count)/float64(t.Finite+count), mean-t.Mean
	if t.Finite > 0 {
		t.squares += delta * delta * float64(t.Finite) * share
	}
	t.Finite, t.Mean, t.squares = t.Finite+count, t.Mean+delta*share, t.squares+squares
}

// add counts a value so many times.
func (t *tally) add(v float64, times int64) {
	if times > 0 && t.classify(v, times) {
		t.Min, t.Max = min(t.Min, v), max(t.Max, v)
		t.merge(times, v, 0)
	}
}

// classify counts a value among the unusual ones, and reports whether it is finite.
func (t *tally) classify(v float64, times int64) bool {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		t.NaN += times
		return false
	case math.IsInf(v, 0):
		t.Inf += times
		return false
	case v == 0:
		t.Zeros += times
	case size >= overflowsFrom:
		t.Overflow += times
	case size <= vanishesUpTo:
		t.Vanish += times
	}
	return true
}

func (t *tally) result(err error) Stats {
	s := t.Stats
	if s.Err, s.Std = err, math.Sqrt(max(t.squares, 0)/float64(s.Finite)); s.Finite == 0 {
		s.Min, s.Max, s.Mean, s.Std = math.NaN(), math.NaN(), math.NaN(), math.NaN()
	}
	return s
}
