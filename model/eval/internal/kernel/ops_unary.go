package kernel

import (
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
)

func unaryKernels() family {
	return family{
		"Abs":  numericKernel(floatUnary(math.Abs), floatUnary(math.Abs), typedUnary(func(v int64) int64 { return max(v, -v) }), identity),
		"Neg":  numericKernel(inPlace(negate[float32]), inPlace(negate[float64]), inPlace(negate[int64]), nil),
		"Sign": numericKernel(typedUnary(sign[float32]), typedUnary(sign[float64]), typedUnary(sign[int64]), typedUnary(sign[uint64])),
		"Clip": inPlace(numericKernel(clip[float32], clip[float64], clip[int64], clip[uint64])),

		"Ceil": floatUnary(math.Ceil), "Floor": floatUnary(math.Floor), "Round": floatUnary(math.RoundToEven),
		"Exp": vectorizedUnary(exp[float32], exp[float64]), "Log": floatUnary(math.Log),
		"Sqrt": vectorizedUnary(simd.Sqrt, simd.Sqrt), "Erf": vectorizedUnary(simd.Erf, simd.Erf),
		"Sin": floatUnary(math.Sin), "Cos": floatUnary(math.Cos), "Tan": floatUnary(math.Tan),
		"Asin": floatUnary(math.Asin), "Acos": floatUnary(math.Acos), "Atan": floatUnary(math.Atan),
		"Sinh": floatUnary(math.Sinh), "Cosh": floatUnary(math.Cosh),
		"Asinh": floatUnary(math.Asinh), "Acosh": floatUnary(math.Acosh), "Atanh": floatUnary(math.Atanh),
		"Reciprocal": floatUnary(func(v float64) float64 { return 1 / v }),

		"Not":        func(c *call) { c.setBools(mapEach(c, input[uint8](c, 0), func(v uint8) uint8 { return v ^ 1 })) },
		"BitwiseNot": typedUnary(func(v int64) int64 { return ^v }),
		"IsNaN":      func(c *call) { predicate(c, math.IsNaN) },
		"IsInf": func(c *call) {
			positive, negative := c.Flag("detect_positive"), c.Flag("detect_negative")
			predicate(c, func(v float64) bool { return positive && math.IsInf(v, 1) || negative && math.IsInf(v, -1) })
		},
	}
}

func identity(c *call) { c.set(0, c.value(0)) }

// typedUnary makes a kernel of a function on one type.
func typedUnary[T array.Number](f func(T) T) Kernel {
	return inPlace(func(c *call) { c.setResult(0, mapEach(c, input[T](c, 0), f)) })
}

// floatUnary makes a kernel of a function on real numbers.
func floatUnary(f func(float64) float64) Kernel {
	return vectorizedUnary(inFloat64[float32](f), inFloat64[float64](f))
}

// vectorizedUnary is like [floatUnary] for a function on runs of numbers.
func vectorizedUnary(single func(out, x []float32), double func(out, x []float64)) Kernel {
	return inPlace(func(c *call) {
		if c.elem.IsFloat() && c.elem.Bits() <= 32 {
			c.setResult(0, mapRuns(c, input[float32](c, 0), single))
		} else {
			c.setResult(0, mapRuns(c, input[float64](c, 0), double))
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

func predicate(c *call, holds func(float64) bool) {
	c.setBools(mapEach(c, input[float64](c, 0), func(v float64) uint8 { return array.FromBool(holds(v)) }))
}

func negate[T float32 | float64 | int64](c *call) {
	c.setResult(0, mapRuns(c, input[T](c, 0), func(out, x []T) { simd.Affine(out, x, -1, 0) }))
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
		if c.hasInput(slot) {
			return as[T](c, c.inOfLen(slot, 1)).data[0]
		} else if a, given := c.AttrOrDefault(name); given {
			return T(a.Float())
		}
		return otherwise
	}
	lowest, highest := typeLimits[T](c.elem)
	low, high := limit(1, "min", lowest), limit(2, "max", highest)
	c.setResult(0, mapRuns(c, input[T](c, 0), func(out, x []T) { simd.Clip(out, x, low, high) }))
}
