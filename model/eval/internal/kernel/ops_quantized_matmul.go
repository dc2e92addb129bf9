package kernel

import (
	"fmt"
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model/eval/internal/gemm"
)

// The products accumulate in int32, and scale in float32 in onnxruntime's order, since different rounding can change a quantized result by
// 1.

func quantizedMatMulKernels() family {
	return family{
		"MatMulInteger": func(c *call) {
			c.set(0, matMulTensors(c, c.minusRowZeroPoints(0, 2), c.minusColumnZeroPoints(1, 3)).array())
		},
		"QLinearMatMul": func(c *call) {
			sums := matMulTensors(c, c.minusRowZeroPoints(0, 2), c.minusColumnZeroPoints(3, 5))
			c.set(0, c.requantize(sums, zipRuns(c, c.perRow(1), c.perColumn(4), simd.Multiply[float32]), 6))
		},
		"ConvInteger": func(c *call) {
			c.set(0, convolve(c, c.minusZeroPoint(0, 2, nil), c.minusZeroPoint(1, 3, c.perFilter(1)), 1, noSlot).array())
		},
		"QLinearConv": qlinearConv,
	}
}

func contribQuantizedMatMulKernels() family {
	return family{
		"QLinearConv":     orChannelsLast(qlinearConv),
		"MatMulInteger16": func(c *call) { c.set(0, matMulTensors(c, input[int32](c, 0), input[int32](c, 1)).array()) },
		"QGemm":           quantizedGemm,
		"MatMulIntegerToFloat": func(c *call) {
			c.elem = c.in(2).Elem
			sums := matMulTensors(c, c.minusRowZeroPoints(0, 4), c.minusColumnZeroPoints(1, 5))
			c.setResult(0, c.dequantizeSums(sums, c.perRow(2), c.perColumn(3), 6))
		},
		"DynamicQuantizeMatMul": func(c *call) {
			x, scale, zero := quantizeDynamically(c, input[float32](c, 0))
			sums := matMulTensors(c, mapEach(c, x, func(v uint8) int32 { return int32(v) - int32(zero) }), c.minusColumnZeroPoints(1, 3))
			c.setResult(0, c.dequantizeSums(sums, tensor[float32]{data: []float32{scale}}, c.perColumn(2), 4))
		},
		"DynamicQuantizeLSTM": dynamicQuantizeLSTM,
	}
}

// noSlot stands for an input that an operator does not have.
const noSlot = math.MaxInt

// orChannelsLast adds support for the attribute "channels_last" to a kernel.
func orChannelsLast(k Kernel) Kernel {
	return func(c *call) {
		if c.Flag("channels_last") {
			withChannelsLast(k)(c)
		} else {
			k(c)
		}
	}
}

// quantParameter returns a scale or a zero point in a shape that broadcasts.
// A vector takes the given shape, which is nil if only one number is allowed.
func quantParameter[T array.Number](c *call, slot int, vectorShape array.Shape) tensor[T] {
	switch t := input[T](c, slot); {
	case len(t.data) == 1:
		return t.reshaped()
	case len(t.shape) == 1:
		return as[T](c, c.inOfLen(slot, vectorShape.Len())).reshaped(vectorShape...)
	default:
		return t
	}
}

// minusZeroPoint subtracts the zero point, if it is given, from a quantized input.
func (c *call) minusZeroPoint(slot, zeroSlot int, vectorShape array.Shape) tensor[int32] {
	type derivation struct{ shapes string }
	compute := func() *array.Array {
		x := input[int32](c, slot)
		if !c.hasInput(zeroSlot) {
			return x.array()
		}
		zero := quantParameter[int32](c, zeroSlot, vectorShape)
		c.require(zero.shape.BroadcastsTo(x.shape), "%s does not fit %s", c.operand(zeroSlot), c.operand(slot))
		return zipRuns(c, x, zero, simd.Subtract[int32]).array()
	}
	sources := []*array.Array{c.in(slot)}
	if c.hasInput(zeroSlot) {
		sources = append(sources, c.in(zeroSlot))
	}
	cached := c.host.Derive(derivation{fmt.Sprint(sources, vectorShape)}, 8*int64(sources[0].Len()), compute, sources...)
	if cached == nil {
		cached = compute()
	}
	return as[int32](c, cached)
}

func (c *call) minusRowZeroPoints(slot, zeroSlot int) tensor[int32] {
	shape := c.inOfMinRank(slot, 1).Shape
	return c.minusZeroPoint(slot, zeroSlot, array.Shape{shape[max(len(shape)-2, 0)], 1})
}

func (c *call) minusColumnZeroPoints(slot, zeroSlot int) tensor[int32] {
	shape := c.inOfMinRank(slot, 1).Shape
	return c.minusZeroPoint(slot, zeroSlot, shape[len(shape)-1:])
}

func (c *call) perRow(slot int) tensor[float32] {
	return quantParameter[float32](c, slot, array.Shape{c.in(slot).Len(), 1})
}

func (c *call) perColumn(slot int) tensor[float32] {
	return quantParameter[float32](c, slot, array.Shape{c.in(slot).Len()})
}

func (c *call) perFilter(weightSlot int) array.Shape {
	weight := c.inOfMinRank(weightSlot, 3)
	return alongAxis(weight.Shape[0], 0, weight.Rank())
}

func (c *call) timesScales(sums tensor[int32], scales tensor[float32]) tensor[float32] {
	c.require(scales.shape.BroadcastsTo(sums.shape),
		"its scales of the shape %s do not fit its result of the shape %s", scales.shape, sums.shape)
	return zipRuns(c, sums, scales, func(out []float32, sums []int32, scales []float32) {
		simd.FromIntegers(out, sums)
		simd.Multiply(out, out, scales)
	})
}

// dequantizeSums returns the real numbers that integer sums stand for, plus an optional bias for each column.
func (c *call) dequantizeSums(sums tensor[int32], left, right tensor[float32], biasSlot int) tensor[float32] {
	y := c.timesScales(sums, zipRuns(c, left, right, simd.Multiply[float32]))
	if !c.hasInput(biasSlot) {
		return y
	}
	c.require(c.in(biasSlot).Shape.BroadcastsTo(y.shape), "%s does not fit its result of the shape %s", c.operand(biasSlot), y.shape)
	return zipRuns(c, y, input[float32](c, biasSlot), simd.Add[float32])
}

// requantize turns integer sums with some scales into the integers of the output, whose scale and zero point start at a slot.
func (c *call) requantize(sums tensor[int32], scales tensor[float32], scaleSlot int) *array.Array {
	q := c.perTensor(scaleSlot)
	return q.rounded(c, c.timesScales(sums, q.scaled(c, scales)), c.in(scaleSlot+1).Elem)
}

func qlinearConv(c *call) {
	sums := convolve(c, c.minusZeroPoint(0, 2, nil), c.minusZeroPoint(3, 5, c.perFilter(3)), 3, 8)
	perChannel := quantParameter[float32](c, 4, alongAxis(sums.shape[1], 1, len(sums.shape)))
	c.set(0, c.requantize(sums, zipRuns(c, quantParameter[float32](c, 1, nil), perChannel, simd.Multiply[float32]), 6))
}

func quantizedGemm(c *call) {
	c.inOfRank(0, 2)
	a, b, columnAxis := c.minusZeroPoint(0, 2, nil), c.inOfRank(3, 2), 1-int(array.FromBool(c.Flag("transB")))
	weight := c.minusZeroPoint(3, 5, alongAxis(b.Shape[columnAxis], columnAxis, 2))
	sums := matMulViews(c, a.data, matrixView(a.shape, c.Flag("transA")), weight.data, matrixView(weight.shape, c.Flag("transB")))
	if c.hasInput(6) {
		sums = zipRuns(c, sums, as[int32](c, c.expand(c.in(6), sums.shape)), simd.Add[int32])
	}
	factor := float32(c.Float("alpha")) * float32(c.scalarFloat(1))
	scales := mapEach(c, c.perColumn(4), func(scale float32) float32 { return factor * scale })
	if c.hasInput(7) || c.hasInput(8) {
		c.set(0, c.requantize(sums, scales, 7))
	} else {
		c.set(0, c.timesScales(sums, scales).array())
	}
}

// dynamicQuantizeLSTM quantizes the whole input at once, and the hidden state at every step.
func dynamicQuantizeLSTM(c *call) {
	l := newRNNLayer(c)
	width := 4 * l.hidden
	var weights [3]tensor[int32]
	var scales [3]tensor[float32]
	for slot, depth := range map[int]int{1: l.features, 2: l.hidden} {
		perColumn := func(at int) *array.Array {
			given := c.inOfMinRank(at, 1)
			c.require(given.Shape[0] == l.directions && given.Rank() <= 2, "%s must have a row for each direction", c.operand(at))
			return c.expand(given.Reshaped(l.directions, 1, given.Len()/l.directions), array.Shape{l.directions, 1, width})
		}
		quantized := as[int32](c, c.inOfShape(slot, l.directions, depth, width))
		weights[slot] = zipRuns(c, quantized, as[int32](c, perColumn(7+2*slot)), simd.Subtract[int32])
		scales[slot] = as[float32](c, perColumn(6+2*slot))
	}
	rows := max(l.steps, 1) * l.batch
	centered, sums := zeroTensor[int32](c, rows, max(l.features, l.hidden)).data, zeroTensor[int32](c, rows, width).data
	scaled := uninitializedTensor[float32](c, len(centered)).data
	runRNN(l, func(out, x []float32, slot, direction, _, _ int) {
		scale, zero := dynamicScaleAndZeroPoint(x)
		simd.DivideBy(scaled[:len(x)], x, scale)
		simd.RoundAndClamp(scaled[:len(x)], scaled, -zero, math.MaxUint8-zero)
		clear(centered[:len(x)])
		simd.AddToIntegers(centered[:len(x)], scaled)
		depth := weights[slot].shape[1]
		clear(sums[:len(out)])
		gemm.Multiply(c.scheduler(), gemm.Product[int32]{
			Out: sums, A: gemm.RowMajor(centered, len(x)/depth, depth),
			B: gemm.RowMajor(weights[slot].row(direction, depth*width), depth, width),
		})
		for i := range out {
			out[i] = float32(sums[i]) * (scale * scales[slot].data[direction*width+i%width])
		}
	})
}
