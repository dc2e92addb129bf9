package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
)

var gridSampleKernel = floatKernel(gridSample[float32], gridSample[float64])

// samplingKernels are the operators that read an image at computed positions.
func samplingKernels() family {
	return family{
		"GridSample": gridSampleKernel,
		"AffineGrid": affineGrid,
		"DeformConv": floatKernel(deformConv[float32], deformConv[float64]),
	}
}

// gridSample applies padding_mode to each pixel that it reads, and not to the sample point. PyTorch and onnxruntime do the same.
func gridSample[T array.Float](c *call) {
	if !array.IsReal(c.elem) || c.elem.IsInteger() && c.elem.Bits() > 16 {
		c.unsupported("on " + c.elem.String())
	}
	x := as[T](c, c.inOfMinRank(0, 3))
	axes, channels := len(x.shape)-2, x.shape[1]
	c.checkSampledAxes(axes)
	outSizes := c.inOfRank(1, axes+2).Shape[1 : axes+1]
	grid := as[T](c, c.inOfShape(1, slices.Concat(x.shape[:1], outSizes, array.Shape{axes})...))
	modes := []string{"nearest", "linear", "cubic"}
	if !c.Since(20) {
		modes = []string{"nearest", "bilinear", "bicubic"}
	}
	settings := sampler{
		sizes: x.shape[2:], taps: 1 << slices.Index(modes, c.enumAttribute("mode", modes...)),
		padding: c.enumAttribute("padding_mode", "zeros", "border", "reflection"), aligned: c.Flag("align_corners"),
	}
	y, points, pixels := zeroTensor[T](c, slices.Concat(x.shape[:2], outSizes)...), outSizes.Len(), x.shape[2:].Len()
	c.require(pixels > 0 || len(y.data) == 0, "%s has no pixels to sample", c.operand(0))
	c.parallelChunks(len(y.data)/max(channels, 1), (channels+8)<<(2*axes), func(from, to int) {
		s := settings
		for i := from; i < to; i++ {
			s.moveTo(func(axis int) float64 {
				fromEdge, size := grid.row(i, axes)[axes-1-axis]+1, T(s.sizes[axis])
				if s.aligned {
					return float64(fromEdge / 2 * (size - 1))
				}
				return float64((T(fromEdge*size) - 1) / 2) //nolint:unconvert // it rounds the product, so that no processor fuses it
			})
			for plane := i / points * channels; plane < (i/points+1)*channels; plane++ {
				y.data[plane*points+i%points] = T(sampleOf(&s, x.row(plane, pixels)))
			}
		}
	})
	c.setResult(0, y)
}

// affineGrid puts the only pixel of an axis at 1 if the corners are aligned, as onnxruntime does.
func affineGrid(c *call) {
	size, aligned := c.shapeInput(1), c.Flag("align_corners")
	c.require(len(size) == 4 || len(size) == 5, "%s must hold 4 or 5 sizes", c.operand(1))
	axes, sizes := len(size)-2, size[2:]
	c.require(slices.Equal(c.in(0).Shape, array.Shape{size[0], axes, axes + 1}),
		"%s must have the shape [%d,%d,%d] for the size %s", c.operand(0), size[0], axes, axes+1, size)
	theta, y := input[float64](c, 0), zeroTensor[float64](c, slices.Concat(size[:1], sizes, array.Shape{axes})...)
	c.parallelFor(len(y.data)/axes, 64, func(i int) {
		point, rest := [4]float64{}, i
		for axis := range axes {
			n := sizes[axes-1-axis]
			switch pixel := float64(rest % n); {
			case !aligned:
				point[axis] = (2*pixel+1)/float64(n) - 1
			case n > 1:
				point[axis] = 2*pixel/float64(n-1) - 1
			default:
				point[axis] = 1
			}
			rest /= n
		}
		point[axes] = 1
		for axis := range axes {
			y.data[i*axes+axis] = innerProduct(theta.row(rest*axes+axis, axes+1), point[:])
		}
	})
	c.setResult(0, y)
}

// deformConv samples what each tap of the kernel sees at each position, and multiplies those columns by the weights.
func deformConv[T array.Float](c *call) {
	kernel, x, weight := c.filterShape(1), input[T](c, 0), input[T](c, 1)
	batch, filters, depth, groups := x.shape[0], weight.shape[0], weight.shape[1:].Len(), c.filterGroups(x.shape[1], weight.shape, 1)
	c.checkSampledAxes(len(kernel))
	w := c.slidingWindow(x.shape[2:], kernel)
	columns := deformedColumns(c, x, w).reshaped(batch, groups, depth, w.out.Len())
	y := outputWithBias[T](c, 3, batch, filters, w.out)
	products := matMulTensors(c, weight.reshaped(groups, filters/groups, depth), columns)
	c.setResult(0, zipRuns(c, y, products.reshaped(y.shape...), simd.Add[T]))
}

// deformedColumns returns the samples by image, channel, tap and position.
func deformedColumns[T array.Float](c *call, x tensor[T], w window) tensor[T] {
	batch, axes, groups := x.shape[0], len(w.slides), c.positiveInt("offset_group")
	c.require(x.shape[1]%groups == 0, "the channels of %s do not divide into %d offset groups", c.operand(0), groups)
	channels, taps, positions, pixels := x.shape[1]/groups, w.kernel.Len(), w.out.Len(), w.in.Len()
	perTap := func(slot, n int) []T {
		return as[T](c, c.inOfShape(slot, slices.Concat(array.Shape{batch, array.Shape{groups, taps, n}.Len()}, w.out)...)).data
	}
	offsets, mask := perTap(2, axes), []T(nil)
	if c.hasInput(4) {
		mask = perTap(4, 1)
	}
	columns := zeroTensor[T](c, batch, x.shape[1], taps, positions)
	tapStrides, outStrides := w.kernel.Layout().Strides, w.out.Layout().Strides
	c.parallelChunks(len(offsets)/axes, (channels+8)<<axes, func(from, to int) {
		s := sampler{sizes: x.shape[2:], taps: 2, padding: "zeros"}
		for i := from; i < to; i++ {
			group, tap, position, factor := i/positions/taps, i/positions%taps, i%positions, T(1)
			s.moveTo(func(axis int) float64 {
				along := w.slides[axis]
				pixel := position/outStrides[axis]%along.Out*along.Stride + tap/tapStrides[axis]%along.Kernel*along.Dilation - along.Before
				return float64(pixel) + float64(offsets[(i/positions*axes+axis)*positions+position])
			})
			if mask != nil {
				factor = mask[i]
			}
			for plane := group * channels; plane < (group+1)*channels; plane++ {
				columns.data[(plane*taps+tap)*positions+position] = factor * T(sampleOf(&s, x.row(plane, pixels)))
			}
		}
	})
	return columns
}
