package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

func normalizationKernels() family {
	return family{
		"LayerNormalization RMSNormalization SimplifiedLayerNormalization": inPlace(floatKernel(layerNorm[float32], layerNorm[float64])),

		"BatchNormalization":                       floatKernel(batchNorm[float32], batchNorm[float64]),
		"InstanceNormalization GroupNormalization": inPlace(floatKernel(groupNorm[float32], groupNorm[float64])),
		"LpNormalization":                          floatKernel(lpNorm[float32], lpNorm[float64]),
		"MeanVarianceNormalization":                meanVarianceNorm,
		"LRN":                                      localResponseNorm,
	}
}

// normalizeRow divides a row by its standard deviation about its mean, or if not centered, about zero. It may work in place.
func normalizeRow[T array.Float](out, row []T, epsilon float64, centered bool) (mean, invStdDev T) {
	var center, variance float64
	if centered {
		center, variance = moments(row)
	} else {
		variance = sumOfSquares[float64](row) / float64(len(row))
	}
	mean, invStdDev = T(center), T(1/math.Sqrt(variance+epsilon))
	simd.Affine(out, row, 1, -mean)
	simd.Affine(out, out, invStdDev, 0)
	return mean, invStdDev
}

// scaleAndShift returns x*scale + shift. The shift may have no data.
func scaleAndShift[T array.Float](c *call, x, scale, shift tensor[T]) tensor[T] {
	c.require(scale.shape.BroadcastsTo(x.shape) && shift.shape.BroadcastsTo(x.shape),
		"its scale %s and its bias %s must broadcast to %s", scale.shape, shift.shape, c.operand(0))
	if x = zipRuns(c, x, scale, simd.Multiply[T]); shift.data == nil {
		return x
	}
	return zipRuns(c, x, shift, simd.Add[T])
}

// normalizeFrom normalizes the elements from an axis on as one row. The statistics have a size of 1 in those axes.
func normalizeFrom[T array.Float](c *call, x tensor[T], axis int, centered bool) (y, means, invStdDevs tensor[T]) {
	epsilon := c.Float("epsilon")
	size, reduced := x.shape[axis:].Len(), slices.Concat(x.shape[:axis], slices.Repeat([]int{1}, len(x.shape)-axis))
	y, means, invStdDevs = uninitializedTensor[T](c, x.shape...), zeroTensor[T](c, reduced...), zeroTensor[T](c, reduced...)
	c.parallelFor(len(means.data), 4*size, func(i int) {
		means.data[i], invStdDevs.data[i] = normalizeRow(y.row(i, size), x.row(i, size), epsilon, centered)
	})
	return y, means, invStdDevs
}

func layerNorm[T array.Float](c *call) {
	x, centered := input[T](c, 0), c.OpType() == "LayerNormalization"
	axis := c.axis(c.Int("axis"), len(x.shape))
	y, means, invStdDevs := normalizeFrom(c, x, axis, centered)
	// onnxruntime takes parameters of the right length in any shape.
	parameter := func(slot int) (t tensor[T]) {
		if c.hasInput(slot) {
			if t = input[T](c, slot); len(t.data) == x.shape[axis:].Len() && !t.shape.BroadcastsTo(x.shape) {
				t.shape = x.shape[axis:]
			}
		}
		return t
	}
	c.elem = c.in(1).Elem
	c.setResult(0, scaleAndShift(c, y, parameter(1), parameter(2)))
	if c.elem = c.elemAttribute("stash_type", model.Float32); centered {
		c.setResult(1, means)
		c.setResult(2, invStdDevs)
	} else {
		c.setResult(1, invStdDevs)
	}
}

func batchNorm[T array.Float](c *call) {
	x := as[T](c, c.inOfMinRank(0, 1))
	shape, channels := x.shape, array.Shape{1}
	if len(shape) > 1 {
		channels = shape[1:2]
	}
	if c.IntOr("spatial", 1) == 0 {
		channels = shape[1:]
	}
	x.shape = array.Shape{shape[0], channels.Len(), shape[min(1+len(channels), len(shape)):].Len()}
	parameter := func(slot int) tensor[float64] {
		return as[float64](c, c.inOfShape(slot, channels...)).reshaped(channels.Len(), 1)
	}
	mean, variance, epsilon := parameter(3), parameter(4), c.Float("epsilon")
	if c.Flag("training_mode") || !c.Since(14) && len(c.outputs) > 1 && c.hasOutput(1) {
		mean, variance = batchStatistics(c, x, mean, variance, channels)
	}
	factor := zipEach(c, parameter(1), variance, func(scale, variance float64) T { return T(scale / math.Sqrt(variance+epsilon)) })
	y, bias, size := uninitializedTensor[T](c, shape...), parameter(2), x.shape[2]
	c.parallelFor(len(y.data)/max(size, 1), size, func(i int) {
		channel, out := i%x.shape[1], y.row(i, size)
		simd.Affine(out, x.row(i, size), 1, -T(mean.data[channel]))
		simd.Affine(out, out, factor.data[channel], T(bias.data[channel]))
	})
	c.setResult(0, y)
}

// batchStatistics returns the mean and variance of each channel of the batch, and sets the outputs that update the running ones.
func batchStatistics[T array.Float](
	c *call, x tensor[T], runningMean, runningVariance tensor[float64], channels array.Shape,
) (mean, variance tensor[float64]) {
	if c.hasOutput(3) || c.hasOutput(4) {
		c.unsupported("with the outputs saved_mean and saved_var, which runtimes define differently")
	}
	mean = reduceRows(c, x, []int{0, 2}, func(row []T) float64 { mean, _ := moments(row); return mean }).reshaped(runningMean.shape...)
	variance = reduceRows(c, x, []int{0, 2}, func(row []T) float64 { _, variance := moments(row); return variance }).reshaped(mean.shape...)
	momentum := c.Float("momentum")
	blend := func(old, now float64) float64 { return old*momentum + now*(1-momentum) }
	c.set(1, c.cast(zipEach(c, runningMean, mean, blend).reshaped(channels...).array(), c.in(3).Elem))
	c.set(2, c.cast(zipEach(c, runningVariance, variance, blend).reshaped(channels...).array(), c.in(4).Elem))
	return mean, variance
}

// groupNorm has a scale for each group in version 18, and otherwise for each channel.
func groupNorm[T array.Float](c *call) {
	x := as[T](c, c.inOfMinRank(0, 2))
	groups, scales := x.shape[1], x.shape[1]
	if c.OpType() == "GroupNormalization" {
		if groups = c.positiveInt("num_groups"); c.ScalesByGroup() {
			scales = groups
		}
	}
	c.setResult(0, normalizeGroups(c, x, groups, scales))
}

// normalizeGroups normalizes each group of channels. Inputs 1 and 2, the scale and the bias, must each have scales elements.
func normalizeGroups[T array.Float](c *call, x tensor[T], groups, scales int) tensor[T] {
	c.require(x.shape[1]%max(groups, 1) == 0, "the channels of %s do not divide into %d groups", c.operand(0), groups)
	scale, bias := as[T](c, c.inOfShape(1, scales)).reshaped(scales, 1), as[T](c, c.inOfShape(2, scales)).reshaped(scales, 1)
	sample, epsilon := x.shape[1:].Len(), c.Float("epsilon")
	y, size := uninitializedTensor[T](c, x.shape[0], scales, sample/max(scales, 1)), sample/max(groups, 1)
	c.parallelFor(len(y.data)/max(size, 1), 4*size, func(i int) { normalizeRow(y.row(i, size), x.row(i, size), epsilon, true) })
	return scaleAndShift(c, y, scale, bias).reshaped(x.shape...)
}

// lpNorm leaves a row of zeros as it is.
func lpNorm[T array.Float](c *call) {
	x, p := input[T](c, 0), c.Int("p")
	c.require(p == 1 || p == 2, "its attribute p is %d, and must be 1 or 2", p)
	axis := c.axis(c.Int("axis"), len(x.shape))
	c.setResult(0, mapRows(c, x, axis, x.shape[axis], func(out, row []T) {
		norm := math.Sqrt(sumOfSquares[float64](row))
		if p == 1 {
			norm = l1Norm(row)
		}
		for i := 0; i < len(row) && norm != 0; i++ {
			out[i] = T(float64(row[i]) / norm)
		}
	}))
}

func meanVarianceNorm(c *call) {
	x := input[float64](c, 0)
	list := c.Ints("axes")
	if !c.Since(9) {
		if list = []int64{0, 2, 3}; c.Flag("across_channels") {
			list = []int64{0, 1, 2, 3}
		}
	}
	axes := slices.Sorted(slices.Values(c.axes(list, len(x.shape))))
	y := zipRuns(c, x, reduceRows(c, x, axes, average[float64]), simd.Subtract[float64])
	if c.IntOr("normalize_variance", 1) != 0 {
		const epsilon = 1e-9 // from the operator's function body
		y = zipRuns(c, y, reduceRows(c, x, axes, func(row []float64) float64 {
			_, variance := moments(row)
			return math.Sqrt(variance) + epsilon
		}), simd.Divide[float64])
	}
	c.setResult(0, y)
}

func localResponseNorm(c *call) {
	x, size := as[float64](c, c.inOfMinRank(0, 2)), c.positiveInt("size")
	alpha, beta, bias := c.Float("alpha"), c.Float("beta"), c.Float("bias")
	c.setResult(0, mapRows(c, x, 1, x.shape[1], func(out, row []float64) {
		for i, v := range row {
			near := row[max(i-(size-1)/2, 0):min(i+size/2+1, len(row))]
			out[i] = v / math.Pow(bias+alpha/float64(size)*sumOfSquares[float64](near), beta)
		}
	}))
}
