package kernel

import (
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
)

func unaryKernels() family {
	return family{
		"Abs":  numbers(pointwise(math.Abs), pointwise(math.Abs), exactly(func(v int64) int64 { return max(v, -v) }), identity),
		"Neg":  numbers(inPlace(negate[float32]), inPlace(negate[float64]), inPlace(negate[int64]), nil),
		"Sign": numbers(exactly(sign[float32]), exactly(sign[float64]), exactly(sign[int64]), exactly(sign[uint64])),
		"Clip": inPlace(numbers(clip[float32], clip[float64], clip[int64], clip[uint64])),

		"Ceil": pointwise(math.Ceil), "Floor": pointwise(math.Floor), "Round": pointwise(math.RoundToEven),
		"Exp": byRuns(exp[float32], exp[float64]), "Log": pointwise(math.Log),
		"Sqrt": byRuns(simd.Sqrt, simd.Sqrt), "Erf": byRuns(simd.Erf, simd.Erf),
		"Sin": pointwise(math.Sin), "Cos": pointwise(math.Cos), "Tan": pointwise(math.Tan),
		"Asin": pointwise(math.Asin), "Acos": pointwise(math.Acos), "Atan": pointwise(math.Atan),
		"Sinh": pointwise(math.Sinh), "Cosh": pointwise(math.Cosh),
		"Asinh": pointwise(math.Asinh), "Acosh": pointwise(math.Acosh), "Atanh": pointwise(math.Atanh),
		"Reciprocal": pointwise(func(v float64) float64 { return 1 / v }),

		"Not":        func(c *call) { c.setBools(mapEach(c, input[uint8](c, 0), func(v uint8) uint8 { return v ^ 1 })) },
		"BitwiseNot": exactly(func(v int64) int64 { return ^v }),
		"IsNaN":      func(c *call) { classify(c, math.IsNaN) },
		"IsInf": func(c *call) {
			positive, negative := c.Flag("detect_positive"), c.Flag("detect_negative")
			classify(c, func(v float64) bool { return positive && math.IsInf(v, 1) || negative && math.IsInf(v, -1) })
		},
	}
}

func identity(c *call) { c.set(0, c.value(0)) }

// exactly makes a kernel of a function on one type.
func exactly[T array.Number](f func(T) T) Kernel {
	return inPlace(func(c *call) { c.result(0, mapEach(c, input[T](c, 0), f)) })
}

// pointwise makes a kernel of a function on real numbers.
func pointwise(f func(float64) float64) Kernel {
	return byRuns(inFloat64[float32](f), inFloat64[float64](f))
}

// byRuns is like [pointwise] for a function on runs of numbers.
func byRuns(single func(out, x []float32), double func(out, x []float64)) Kernel {
	return inPlace(func(c *call) {
		if c.elem.IsFloat() && c.elem.Bits() <= 32 {
			c.result(0, mapRuns(c, input[float32](c, 0), single))
		} else {
			c.result(0, mapRuns(c, input[float64](c, 0), double))
		}
	})
}

func exp[T array.Float](out, x []T) { simd.Exp(out, x, 0) }

// inFloat64 applies a function to a run.
func inFloat64[T array.Float](f func(float64) float64) func(out, x []T) {
	return func(out, x []T) {
		for i, v := range x {
			out[i] = T(f(float64(v)))
		}
	}
}

func classify(c *call, holds func(float64) bool) {
	c.setBools(mapEach(c, input[float64](c, 0), func(v float64) uint8 { return array.FromBool(holds(v)) }))
}

func negate[T float32 | float64 | int64](c *call) {
	c.result(0, mapRuns(c, input[T](c, 0), func(out, x []T) { simd.Affine(out, x, -1, 0) }))
}

func sign[T array.Number](v T) T {
	var one T = 1
	switch {
	case v > 0:
		return one
	case v < 0:
		return -one
	}
	return v
}

func clip[T array.Number](c *call) {
	limit := func(slot int, name string, otherwise T) T {
		if c.has(slot) {
			return as[T](c, c.inOfLen(slot, 1)).data[0]
		} else if a, given := c.Setting(name); given {
			return T(a.Float())
		}
		return otherwise
	}
	lowest, highest := limits[T](c.elem)
	low, high := limit(1, "min", lowest), limit(2, "max", highest)
	c.result(0, mapRuns(c, input[T](c, 0), func(out, x []T) { simd.Clip(out, x, low, high) }))
}
