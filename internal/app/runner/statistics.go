package runner

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

// Statistics describe the numbers of a value. Min, Max and the moments are over the finite ones, and mean nothing if Count is 0.
// A complex number counts as its magnitude, a bool as 0 or 1, and a map as its values.
type Statistics struct {
	elements.Moments
	Min, Max        float64
	Zeros, NaN, Inf int64
	NegativeInf     int64 // also counted in Inf

	// ExactMin and ExactMax hold every digit of the extremes of a tensor of 64-bit integers.
	ExactMin, ExactMax string
}

// IsFinite reports whether the value has no NaN and no infinity.
func (s Statistics) IsFinite() bool { return s.NaN+s.Inf == 0 }

// Largest returns the largest finite magnitude, or 0 if no element is finite.
func (s Statistics) Largest() float64 {
	if s.Count == 0 {
		return 0
	}
	return math.Abs(s.Extreme())
}

// Extreme returns the finite number that is furthest from zero.
func (s Statistics) Extreme() float64 {
	if s.Max < -s.Min {
		return s.Min
	}
	return s.Max
}

func (s *Statistics) merge(other Statistics) {
	if s.Count == 0 {
		s.Min, s.Max = other.Min, other.Max
	} else if other.Count > 0 {
		s.Min, s.Max = min(s.Min, other.Min), max(s.Max, other.Max)
	}
	s.Add(other.Count, other.Mean, other.Squares)
	s.Zeros, s.NaN, s.Inf, s.NegativeInf = s.Zeros+other.Zeros, s.NaN+other.NaN, s.Inf+other.Inf, s.NegativeInf+other.NegativeInf
}

// An array is split into parts for the threads, and a part into blocks. The sizes are fixed, so the threads never change a result.
const partSize, blockSize = 1 << 16, 1 << 12

// Measure returns the statistics of a value, which are incomplete if the context ends.
func Measure(ctx context.Context, v array.Value, threads int) (s Statistics) {
	switch v := v.(type) {
	case *array.Array:
		return measureArray(ctx, v, threads)
	case array.Map:
		return measureArray(ctx, v.Values, threads)
	case array.Optional:
		return Measure(ctx, v.Value, threads)
	case array.Sequence:
		for _, item := range v.Items {
			s.merge(Measure(ctx, item, threads))
		}
	}
	return s
}

func measureArray(ctx context.Context, a *array.Array, threads int) (s Statistics) {
	if a.Elem == model.String || a.Len() == 0 {
		return s
	}
	parts := make([]Statistics, (a.Len()+partSize-1)/partSize)
	threads = max(min(threads, len(parts)), 1)
	work := func(thread int) {
		for i := thread * len(parts) / threads; i < (thread+1)*len(parts)/threads && ctx.Err() == nil; i++ {
			parts[i] = measurePart(a.Range(i*partSize, min((i+1)*partSize, a.Len())))
		}
	}
	var others sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		others.Go(func() { work(thread) })
	}
	work(0)
	others.Wait()
	for _, part := range parts {
		s.merge(part)
	}
	switch a.Elem {
	case model.Int64:
		s.ExactMin, s.ExactMax = extremes(array.Data[int64](a))
	case model.Uint64:
		s.ExactMin, s.ExactMax = extremes(array.Data[uint64](a))
	}
	return s
}

func extremes[T int64 | uint64](values []T) (low, high string) {
	return fmt.Sprint(slices.Min(values)), fmt.Sprint(slices.Max(values))
}

func measurePart(a *array.Array) (s Statistics) {
	switch {
	case a.Elem == model.Complex64:
		return measureEach(magnitudes(array.Data[complex64](a)))
	case a.Elem == model.Complex128:
		return measureEach(magnitudes(array.Data[complex128](a)))
	case array.StoredAs(a.Elem) != model.Float32 && a.Elem.Bits() > 16:
		return measureEach(array.Data[float64](a.As(model.Float64)))
	}
	for block := range slices.Chunk(array.Data[float32](a.As(model.Float32)), blockSize) {
		origin, count := block[0], float64(len(block))
		sum, squares := simd.Moments(block, float64(origin))
		if math.IsNaN(squares) || math.IsInf(squares, 0) {
			s.merge(measureEach(block))
			continue
		}
		low, high, zeros := simd.MinMax(block)
		moments := elements.Moments{Count: int64(len(block)), Mean: float64(origin) + sum/count, Squares: squares - sum*sum/count}
		s.merge(Statistics{Moments: moments, Min: float64(low), Max: float64(high), Zeros: int64(zeros)})
	}
	return s
}

// measureEach is the slow path, which also handles NaN and infinity.
func measureEach[T array.Float](values []T) Statistics {
	s := Statistics{Min: math.Inf(1), Max: math.Inf(-1)}
	var origin, sum, squares float64
	for _, element := range values {
		switch v := float64(element); {
		case math.IsNaN(v):
			s.NaN++
		case math.IsInf(v, 0):
			s.Inf, s.NegativeInf = s.Inf+1, s.NegativeInf+int64(array.FromBool(v < 0))
		default:
			if s.Count++; s.Count == 1 {
				origin = v
			}
			s.Min, s.Max, s.Zeros = min(s.Min, v), max(s.Max, v), s.Zeros+int64(array.FromBool(v == 0))
			sum, squares = sum+(v-origin), squares+(v-origin)*(v-origin)
		}
	}
	s.Mean, s.Squares = origin+sum/float64(s.Count), squares-sum*sum/float64(s.Count)
	return s
}

func magnitudes[T complex64 | complex128](values []T) []float64 {
	sizes := make([]float64, len(values))
	for i, v := range values {
		sizes[i] = cmplx.Abs(complex128(v))
	}
	return sizes
}
