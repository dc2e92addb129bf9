package kernel

import (
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/simd"
)

// fusedKernels covers onnxruntime's fusions of a product or an activation with its neighbours.
func fusedKernels() family {
	return family{
		"Gelu":          gelu.kernel,
		"QuickGelu":     activations["Swish"].kernel,
		"BiasGelu":      floatKernel(withBias[float32](gelu), withBias[float64](gelu)),
		"FastGelu":      floatKernel(withBias[float32](tanhGelu), withBias[float64](tanhGelu)),
		"BiasSplitGelu": biasSplitGelu,
		"BiasSoftmax":   floatKernel(biasSoftmax[float32], biasSoftmax[float64]),
		"BiasAdd": func(c *call) {
			skip := as[float32](c, c.inOfShape(2, c.in(0).Shape...))
			c.setResult(0, zipRuns(c, addBias(c, input[float32](c, 0), 1), skip, simd.Add[float32]))
		},

		"FusedMatMul TransposeMatMul": floatKernel(fusedMatMul[float32], fusedMatMul[float64]),
		"FusedGemm":                   floatKernel(fusedGemm[float32], fusedGemm[float64]),
		"GemmFastGelu": func(c *call) {
			y := addBias(c, matMulTensors(c, input[float32](c, 0), input[float32](c, 1)), 2)
			c.setResult(0, mapRuns(c, y, activationFunc[float32](tanhGelu, 0, 0)))
		},
		"MoE": mixtureOfExperts,
		"NhwcConv": withChannelsLast(func(c *call) { // the weight has its channels last too
			weight := c.inOfRank(1, c.in(0).Rank())
			c.inputs[1] = c.transpose(weight, inversePermutation(axesLast(weight.Rank(), 1))...)
			convKernel(c)
		}),
	}
}

// addBias adds the optional bias at a slot, which is a vector as long as the last axis of x.
func addBias[T array.Float](c *call, x tensor[T], slot int) tensor[T] {
	if !c.hasInput(slot) {
		return x
	}
	c.require(len(x.shape) > 0, "it cannot add %s to a scalar", c.operand(slot))
	return zipRuns(c, x, as[T](c, c.inOfShape(slot, x.shape[len(x.shape)-1])), simd.Add[T])
}

func withBias[T array.Float](a activation) Kernel {
	return inPlace(func(c *call) { c.setResult(0, mapRuns(c, addBias(c, input[T](c, 0), 1), activationFunc[T](a, 0, 0))) })
}

func biasSplitGelu(c *call) {
	x, half := addBias(c, as[float32](c, c.inOfRank(0, 3)), 1), c.in(0).Shape[2]/2
	c.require(x.shape[2] == 2*half, "the last axis of %s does not divide into two halves", c.operand(0))
	c.setResult(0, mapRows(c, x, 2, half, func(out, row []float32) {
		activationFunc[float32](gelu, 0, 0)(out, row[half:])
		simd.Multiply(out, out, row)
	}))
}

// biasSoftmax repeats each row of the bias if is_inner_broadcast is set, and otherwise the whole bias.
func biasSoftmax[T array.Float](c *call) {
	x, bias := input[T](c, 0), input[T](c, 1)
	size := x.shape[c.axis(c.Int("axis"), len(x.shape)):].Len()
	if len(x.data) == 0 {
		c.set(0, c.in(0))
		return
	}
	c.require(len(bias.data) > 0 && len(bias.data)%size == 0 && len(x.data)%len(bias.data) == 0,
		"%s does not broadcast to the rows of %s", c.operand(1), c.operand(0))
	y, repeats, inner := zeroTensor[T](c, x.shape...), len(x.data)/len(bias.data), c.Flag("is_inner_broadcast")
	c.parallelFor(len(x.data)/size, 8*size, func(i int) {
		row, biasRow := y.row(i, size), i%(len(bias.data)/size)
		if inner {
			biasRow = i / repeats
		}
		simd.Add(row, x.row(i, size), bias.row(biasRow, size))
		softmaxRow(row, row)
	})
	c.setResult(0, y)
}

func fusedMatMul[T array.Float](c *call) {
	operand := func(slot int, letter string) tensor[T] {
		x := as[T](c, c.inOfMinRank(slot, 1))
		return transposed(c, x, op.FusedMatMulAxes(len(x.shape), c.Flag("transBatch"+letter), c.Flag("trans"+letter))...)
	}
	y, alpha := matMulTensors(c, operand(0, "A"), operand(1, "B")), T(c.Float("alpha"))
	c.setResult(0, mapRuns(c, y, func(out, x []T) { simd.Affine(out, x, alpha, 0) }))
}

func fusedGemm[T array.Float](c *call) {
	y := gemmResult[T](c)
	if name := c.Text("activation"); name != "" {
		a, known := activations[name]
		if !known {
			c.unsupported("with the activation " + name)
		}
		var params [2]float64
		for i, setting := range a.attributes {
			value, given := c.Attr("activation_" + setting)
			c.require(given, "its attribute activation_%s is missing, and %s needs it", setting, name)
			params[i] = float64(value.Float())
		}
		y = mapRuns(c, y, activationFunc[T](a, params[0], params[1]))
	}
	c.setResult(0, y)
}
