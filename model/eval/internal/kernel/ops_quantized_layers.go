package kernel

import (
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/simd"
)

// quantizedLayerKernels covers the quantized layers of com.microsoft. Most dequantize, run the float operator, and quantize.
func quantizedLayerKernels() family {
	return family{
		"QLinearSigmoid":           viaFloat(activations["Sigmoid"].kernel),
		"QLinearLeakyRelu":         viaFloat(activations["LeakyRelu"].kernel),
		"QLinearAveragePool":       orChannelsLast(viaFloat(averagePoolKernel)),
		"QLinearGlobalAveragePool": orChannelsLast(qlinearGlobalAveragePool),
		"NhwcMaxPool":              withChannelsLast(maxPoolKernel),
		"QLinearReduceMean": viaFloat(func(c *call) {
			axes, err := c.ReducedAxes(c.Ints("axes"), c.in(0).Rank())
			c.checkAgainstInput(err)
			c.setResult(0, applyKeepDims(c, reduceRows(c, input[float32](c, 0), axes, average[float32]), axes...))
		}),
		"QLinearSoftmax": viaFloat(func(c *call) {
			from, to := c.axis(c.Int("axis"), c.in(0).Rank()), c.in(0).Rank()
			if c.Int("opset") >= 13 {
				to = from + 1
			}
			c.setResult(0, mapAxes(c, input[float32](c, 0), from, to, softmaxRow[float32]))
		}),
		"QLinearAdd": qlinearAdd,
		"QLinearMul": func(c *call) {
			c.set(0, c.perTensor(6).quantize(c, zipRuns(c, c.dequantized(0), c.dequantized(3), simd.Multiply[float32]), c.elem))
		},
		"QLinearWhere": func(c *call) {
			chosen := c.runKernel(where, c.in(0), c.dequantized(1).array(), c.dequantized(4).array())
			c.set(0, c.perTensor(7).quantize(c, as[float32](c, chosen), c.in(1).Elem))
		},
		"QLinearConcat": func(c *call) {
			c.require(len(c.inputs)%3 == 2, "it must have a scale and a zero point for each tensor")
			var parts []*array.Array
			for slot := 2; slot < len(c.inputs); slot += 3 {
				parts = append(parts, c.dequantized(slot).array())
			}
			c.set(0, c.perTensor(0).quantize(c, as[float32](c, c.concat(parts, c.axis(c.Int("axis"), parts[0].Rank()))), c.in(1).Elem))
		},
	}
}

// dequantized dequantizes an input, whose scale and zero point are in the next two slots.
func (c *call) dequantized(slot int) tensor[float32] {
	return c.perTensor(slot+1).dequantize(c, c.in(slot))
}

// viaFloat wraps a float kernel: dequantize, run k, quantize. The inputs are a tensor, its scale and zero point, and the
// output's scale and zero point.
func viaFloat(k Kernel) Kernel {
	return func(c *call) {
		c.set(0, c.perTensor(3).quantize(c, as[float32](c, c.runKernel(k, c.dequantized(0).array())), c.elem))
	}
}

// qlinearAdd folds the scales and zero points together and rounds last, as onnxruntime's vector code does.
func qlinearAdd(c *call) {
	a, b, out := c.perTensor(1), c.perTensor(4), c.perTensor(6)
	left, right := a.scales[0]/out.scales[0], b.scales[0]/out.scales[0]
	fma := func(x, y, z float32) float32 { return float32(math.FMA(float64(x), float64(y), float64(z))) }
	offset := out.zeroPoints[0] - fma(left, a.zeroPoints[0], right*b.zeroPoints[0])
	sums := zipEach(c, input[float32](c, 0), input[float32](c, 3), func(a, b float32) float32 {
		return fma(a, left, fma(b, right, offset))
	})
	out.zeroPoints = []float32{0}
	c.set(0, out.rounded(c, sums, c.elem))
}

func qlinearGlobalAveragePool(c *call) {
	x, out := c.inOfMinRank(0, 3), c.perTensor(3)
	sums := reduceRows(c, c.minusZeroPoint(0, 2, nil), op.AxisRange(2, x.Rank()), sumOf[int32, int32])
	scale := c.perTensor(1).scales[0] / (out.scales[0] * float32(x.Shape[2:].Len()))
	c.set(0, out.rounded(c, c.timesScales(sums, tensor[float32]{data: []float32{scale}}), c.elem))
}
