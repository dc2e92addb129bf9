package kernel

import (
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

func binaryKernels() family {
	return family{
		"Add Sum": arithmetic(simd.Add, simd.Add, simd.Add, simd.Add),
		"Sub":     arithmetic(simd.Subtract, simd.Subtract, simd.Subtract, simd.Subtract),
		"Mul":     arithmetic(simd.Multiply, simd.Multiply, simd.Multiply, simd.Multiply),
		"Div":     checkDivisor(arithmetic(simd.Divide, simd.Divide, simd.Divide, simd.Divide)),
		"Max":     arithmetic(simd.Max, simd.Max, simd.Max, simd.Max),
		"Min":     arithmetic(simd.Min, simd.Min, simd.Min, simd.Min),
		"Mean":    floatKernel(mean[float32], mean[float64]),
		"Mod":     numericKernel(floatMod, floatMod, checkDivisor(integerMod[int64]), checkDivisor(integerMod[uint64])),
		"Pow":     numericKernel(power[float32], power[float64], integerPower, nil),

		"Equal Less LessOrEqual Greater GreaterOrEqual": func(c *call) {
			if c.elem == model.String {
				compare[string](c)
			} else {
				numericKernel(compare[float32], compare[float64], compare[int64], compare[uint64])(c)
			}
		},
		"And": logical(func(a, b uint8) uint8 { return a & b }), "BitwiseAnd": bitwise(func(a, b uint64) uint64 { return a & b }),
		"Or": logical(func(a, b uint8) uint8 { return a | b }), "BitwiseOr": bitwise(func(a, b uint64) uint64 { return a | b }),
		"Xor": logical(func(a, b uint8) uint8 { return a ^ b }), "BitwiseXor": bitwise(func(a, b uint64) uint64 { return a ^ b }),
		"BitShift": func(c *call) {
			if c.enumAttribute("direction", "LEFT", "RIGHT") == "LEFT" {
				bitwise(func(a, b uint64) uint64 { return a << b })(c)
			} else {
				bitwise(func(a, b uint64) uint64 { return a >> b })(c)
			}
		},
		"Where": where,
	}
}

// broadcastOperand returns an operand after the first. Before version 7, the attribute "axis" could align its shape with the
// first operand's.
func broadcastOperand[T array.Element](c *call, slot int) tensor[T] {
	b := input[T](c, slot)
	if a, given := c.Attr("axis"); given && c.Flag("broadcast") {
		rank := c.in(0).Rank()
		missing := rank - c.axis(a.Int(), rank) - len(b.shape)
		b.shape = slices.Concat(b.shape, slices.Repeat([]int{1}, max(missing, 0)))
	}
	return b
}

func arithmetic(
	single func(out, a, b []float32), double func(out, a, b []float64), signed func(out, a, b []int64), unsigned func(out, a, b []uint64),
) Kernel {
	return numericKernel(variadic(single), variadic(double), variadic(signed), variadic(unsigned))
}

// variadic makes a kernel that combines all inputs, from left to right.
func variadic[T array.Number](run func(out, a, b []T)) Kernel {
	return inPlace(func(c *call) { c.setResult(0, combineInputs(c, run)) })
}

func combineInputs[T array.Number](c *call, run func(out, a, b []T)) tensor[T] {
	total := input[T](c, 0)
	for slot := 1; slot < len(c.inputs); slot++ {
		total = zipRuns(c, total, broadcastOperand[T](c, slot), run)
	}
	return total
}

func mean[T array.Float](c *call) {
	count := T(len(c.inputs))
	c.setResult(0, mapEach(c, combineInputs(c, simd.Add[T]), func(sum T) T { return sum / count }))
}

func checkDivisor(k Kernel) Kernel {
	return func(c *call) {
		if !c.elem.IsFloat() && c.in(0).Len() > 0 && slices.Contains(c.ints(1), 0) {
			c.fail("it divides integers by %s, which holds a zero", c.operand(1))
		}
		k(c)
	}
}

func floatMod(c *call) {
	c.require(c.Flag("fmod"), "its attribute fmod must be 1 for %s", c.elem)
	c.setResult(0, zipEach(c, input[float64](c, 0), input[float64](c, 1), math.Mod))
}

func integerMod[T array.Integer](c *call) {
	signOfDivisor := !c.Flag("fmod")
	c.setResult(0, zipEach(c, input[T](c, 0), input[T](c, 1), func(a, b T) T {
		rest := a % b
		if signOfDivisor && rest != 0 && (rest < 0) != (b < 0) {
			return rest + b
		}
		return rest
	}))
}

func power[T array.Float](c *call) {
	if exponent := c.in(1); exponent.Len() == 1 && exponent.Rank() <= c.in(0).Rank() && c.scalarFloat(1) == 2 {
		c.setResult(0, mapRuns(c, input[T](c, 0), func(out, x []T) { simd.Multiply(out, x, x) }))
		return
	}
	c.setResult(0, zipEach(c, input[T](c, 0), broadcastOperand[float64](c, 1), func(base T, exponent float64) T {
		switch exponent {
		case 2:
			return base * base
		case 3:
			return base * base * base
		}
		return T(math.Pow(float64(base), exponent))
	}))
}

// integerPower is exact for whole exponents that are not negative.
func integerPower(c *call) {
	c.setResult(0, zipEach(c, input[int64](c, 0), input[float64](c, 1), func(base int64, exponent float64) int64 {
		if exponent < 0 || exponent != math.Trunc(exponent) || exponent >= 1<<63 {
			return int64(math.Pow(float64(base), exponent))
		}
		product := int64(1)
		for bits := int64(exponent); bits > 0; bits, base = bits>>1, base*base {
			if bits&1 != 0 {
				product *= base
			}
		}
		return product
	}))
}

// ordered is the element types that can be compared.
type ordered interface{ array.Number | string }

func compare[T ordered](c *call) {
	name, a, b := c.OpType(), input[T](c, 0), broadcastOperand[T](c, 1)
	run := func(out []uint8, a, b []T) {
		for i := range out {
			out[i] = array.FromBool(a[i] < b[i])
		}
	}
	if name == "Equal" {
		run = func(out []uint8, a, b []T) {
			for i := range out {
				out[i] = array.FromBool(a[i] == b[i])
			}
		}
	} else if strings.HasSuffix(name, "OrEqual") {
		run = func(out []uint8, a, b []T) {
			for i := range out {
				out[i] = array.FromBool(a[i] <= b[i])
			}
		}
	}
	if less := run; strings.HasPrefix(name, "Greater") {
		run = func(out []uint8, a, b []T) { less(out, b, a) }
	}
	c.setBools(zipRuns(c, a, b, run))
}

func logical(f func(a, b uint8) uint8) Kernel {
	return func(c *call) { c.setBools(zipEach(c, input[uint8](c, 0), broadcastOperand[uint8](c, 1), f)) }
}

func bitwise(f func(a, b uint64) uint64) Kernel {
	return func(c *call) { c.setResult(0, zipEach(c, input[uint64](c, 0), input[uint64](c, 1), f)) }
}

func where(c *call) {
	x, otherwise := c.in(1), c.in(2)
	shape := c.broadcast(c.broadcast(c.in(0).Shape, x.Shape), otherwise.Shape)
	y, condition := c.uninitialized(x.Elem, shape...), input[uint8](c, 0)
	spread := func(s array.Shape) array.Layout { return s.Layout().BroadcastTo(shape) }
	walk := array.NewWalk(shape.Layout(), spread(condition.shape), spread(x.Shape), spread(otherwise.Shape))
	c.parallelChunks(y.Len(), 2, func(from, to int) {
		walk.Runs(from, to, func(at array.Offsets, n int) { y.Select(condition.data, x, otherwise, at, walk.Steps(), n) })
	})
	c.set(0, y)
}
