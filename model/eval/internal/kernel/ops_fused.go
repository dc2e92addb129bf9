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
		"BiasGelu":      floats(biased[float32](gelu), biased[float64](gelu)),
		"FastGelu":      floats(biased[float32](tanhGelu), biased[float64](tanhGelu)),
		"BiasSplitGelu": biasSplitGelu,
		"BiasSoftmax":   floats(biasSoftmax[float32], biasSoftmax[float64]),
		"BiasAdd": func(c *call) {
			skip := as[float32](c, c.inOfShape(2, c.in(0).Shape...))
			c.result(0, zipRuns(c, plusBias(c, input[float32](c, 0), 1), skip, simd.Add[float32]))
		},

		"FusedMatMul TransposeMatMul": floats(fusedMatMul[float32], fusedMatMul[float64]),
		"FusedGemm":                   floats(fusedGemm[float32], fusedGemm[float64]),
		"GemmFastGelu": func(c *call) {
			y := plusBias(c, product(c, input[float32](c, 0), input[float32](c, 1)), 2)
			c.result(0, mapRuns(c, y, runOf[float32](tanhGelu, 0, 0)))
		},
		"MoE": mixtureOfExperts,
		"NhwcConv": channelsFirst(func(c *call) { // the weight has its channels last too
			weight := c.inOfRank(1, c.in(0).Rank())
			c.inputs[1] = c.transpose(weight, inversePermutation(axesLast(weight.Rank(), 1))...)
			convKernel(c)
		}),
	}
}

// plusBias adds an optional input that has one element for each of the last axis.
func plusBias[T array.Float](c *call, x tensor[T], slot int) tensor[T] {
	if !c.has(slot) {
		return x
	}
	c.require(len(x.shape) > 0, "it cannot add %s to a scalar", c.operand(slot))
	return zipRuns(c, x, as[T](c, c.inOfShape(slot, x.shape[len(x.shape)-1])), simd.Add[T])
}

func biased[T array.Float](a activation) Kernel {
	return inPlace(func(c *call) { c.result(0, mapRuns(c, plusBias(c, input[T](c, 0), 1), runOf[T](a, 0, 0))) })
}

func biasSplitGelu(c *call) {
	x, half := plusBias(c, as[float32](c, c.inOfRank(0, 3)), 1), c.in(0).Shape[2]/2
	c.require(x.shape[2] == 2*half, "the last axis of %s does not divide into two halves", c.operand(0))
	c.result(0, mapRows(c, x, 2, half, func(out, row []float32) {
		runOf[float32](gelu, 0, 0)(out, row[half:])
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
	y, repeats, inner := newTensor[T](c, x.shape...), len(x.data)/len(bias.data), c.Flag("is_inner_broadcast")
	c.each(len(x.data)/size, 8*size, func(i int) {
		row, biasRow := y.row(i, size), i%(len(bias.data)/size)
		if inner {
			biasRow = i / repeats
		}
		simd.Add(row, x.row(i, size), bias.row(biasRow, size))
		softmaxRow(row, row)
	})
	c.result(0, y)
}

func fusedMatMul[T array.Float](c *call) {
	operand := func(slot int, letter string) tensor[T] {
		x := as[T](c, c.inOfLeastRank(slot, 1))
		return transposed(c, x, op.FusedMatMulAxes(len(x.shape), c.Flag("transBatch"+letter), c.Flag("trans"+letter))...)
	}
	y, alpha := product(c, operand(0, "A"), operand(1, "B")), T(c.Float("alpha"))
	c.result(0, mapRuns(c, y, func(out, x []T) { simd.Affine(out, x, alpha, 0) }))
}

func fusedGemm[T array.Float](c *call) {
	y := scaledProduct[T](c)
	if name := c.Text("activation"); name != "" {
		a, known := activations[name]
		if !known {
			c.unsupported("with the activation " + name)
		}
		var settings [2]float64
		for i, setting := range a.settings {
			value, given := c.Given("activation_" + setting)
			c.require(given, "it lacks the attribute activation_%s, which %s needs", setting, name)
			settings[i] = float64(value.Float())
		}
		y = mapRuns(c, y, runOf[T](a, settings[0], settings[1]))
	}
	c.result(0, y)
}
