package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/simd"
)

var (
	maxPoolKernel     = numericKernel(maxPool[float32], maxPool[float64], maxPool[int64], nil)
	averagePoolKernel = floatKernel(averagePool[float32], averagePool[float64])
)

func poolingKernels() family {
	return family{
		"MaxPool": maxPoolKernel, "AveragePool": averagePoolKernel, "LpPool": lpPool, "MaxUnpool": maxUnpool,

		"GlobalAveragePool": floatKernel(globalPool(average[float32]), globalPool(average[float64])),
		"GlobalMaxPool":     floatKernel(globalPool(slices.Max[[]float32]), globalPool(slices.Max[[]float64])),
		"GlobalLpPool": func(c *call) {
			p := c.normOrder()
			globalPool(func(row []float64) (total float64) {
				for _, v := range row {
					total += math.Pow(math.Abs(v), p)
				}
				return math.Pow(total, 1/p)
			})(c)
		},
	}
}

func average[T array.Float](row []T) T { return T(sumOf[float64](row) / float64(len(row))) }

func globalPool[T array.Float](f func(row []T) T) Kernel {
	return func(c *call) {
		x := as[T](c, c.inOfMinRank(0, 2))
		c.require(x.shape[2:].Len() > 0, "%s has no positions to pool", c.operand(0))
		c.setResult(0, reduceRows(c, x, op.AxisRange(2, len(x.shape)), f))
	}
}

// normOrder returns the attribute p, which is a float in version 1.
func (c *call) normOrder() float64 {
	p := c.Float("p") + float64(c.Int("p"))
	c.require(p > 0, "its attribute p is %g, and must be positive", p)
	return p
}

// pool slides the node's window over each channel, and combines the taps with apply. It also returns the window's slides.
func pool[T array.Number](c *call, x tensor[T], padding T, apply func(to, from []T, m *simd.Moves, taps []int)) (tensor[T], []op.Slide) {
	slides, out := c.slides(c.inOfMinRank(0, 3).Shape[2:], array.ShapeOf(c.Ints("kernel_shape")))
	y := uninitializedTensor[T](c, slices.Concat(x.shape[:2], out)...)
	slideOverChannels(c, slides, x.data, y.data, 1, padding, func(to, from []T, m *simd.Moves, taps []int, _ int) {
		apply(to, from, m, taps)
	})
	return y, slides
}

// maxPool propagates NaN, and takes the first of equal elements.
func maxPool[T array.Number](c *call) {
	x := input[T](c, 0)
	lowest, _ := typeLimits[T](c.elem)
	y, slides := pool(c, x, lowest, simd.MaxOfTaps[T])
	if c.setResult(0, y); c.hasOutput(1) {
		c.set(1, maxIndexes(c, c.newWindow(slides), x, y).array())
	}
}

func maxIndexes[T array.Number](c *call, w window, x, y tensor[T]) tensor[int64] {
	indexes, in, out := uninitializedTensor[int64](c, y.shape...), w.in.Len(), w.out.Len()
	// The taps go backwards, so that the index of the first maximum is written last.
	c.forEachTap(y.shape[:2].Len(), w, func(channel, tap int) {
		if tap == 0 {
			fill(indexes.row(channel, out), -1)
		}
		for _, r := range w.runs[len(w.runs)-1-tap] {
			found, maxima, from := indexes.data[channel*out+r.out:][:r.n], y.data[channel*out+r.out:][:r.n], channel*in+r.in
			for j, index := range found {
				if v := x.data[from]; array.FromBool(v == maxima[j])|array.FromBool(isNaN(v)) != 0 { // which compiles to no branch
					index = int64(from)
				}
				found[j], from = index, from+w.step
			}
		}
	})
	if c.Flag("storage_order") {
		columnMajor := w.in.Layout()
		for axis := range w.in {
			columnMajor.Strides[axis] = w.in[:axis].Len()
		}
		c.parallelFor(len(indexes.data), 16, func(i int) {
			if index := int(indexes.data[i]); index >= 0 {
				indexes.data[i] = int64(index/in*in + columnMajor.At(index%in))
			}
		})
	}
	return indexes
}

// windowSums adds up the elements under each position of the window.
func windowSums[T array.Float](c *call, x tensor[T]) (tensor[T], []op.Slide) {
	ones := uninitializedTensor[T](c, array.ShapeOf(c.Ints("kernel_shape"))...).data
	fill(ones, 1)
	return pool(c, x, 0, func(to, from []T, m *simd.Moves, taps []int) { simd.WeightedTaps(to, from, m, taps, ones, 0) })
}

// averagePool follows onnxruntime where ceil_mode makes a window reach beyond the padding: count_include_pad counts those positions only
// before version 19.
func averagePool[T array.Float](c *call) {
	sums, slides := windowSums(c, input[T](c, 0))
	counts := tensor[T]{data: []T{1}}
	for axis, s := range slides {
		if c.Flag("count_include_pad") {
			if s.In, s.Before = s.Before+s.In+s.After, 0; !c.Since(19) {
				s.In += s.Kernel
			}
		}
		along := zeroTensor[T](c, alongAxis(s.Out, axis, len(slides))...)
		c.parallelFor(s.Out, 8, func(position int) {
			from, to := s.Taps(position)
			along.data[position] = T(max(to-from, 1))
		})
		counts = zipRuns(c, counts, along, simd.Multiply[T])
	}
	c.setResult(0, zipRuns(c, sums, counts, simd.Divide[T]))
}

func lpPool(c *call) {
	p := c.normOrder()
	sums, _ := windowSums(c, mapEach(c, input[float64](c, 0), func(v float64) float64 { return math.Pow(math.Abs(v), p) }))
	c.setResult(0, mapEach(c, sums, func(v float64) float64 { return math.Pow(v, 1/p) }))
}

// maxUnpool reads its indices as positions in the output, as onnxruntime and PyTorch do. ONNX's reference evaluator reads them
// as positions in the shape without output_shape. So indices that no MaxPool of the output could give are rejected.
func maxUnpool(c *call) {
	x, w := c.in(0), c.transposedWindow(array.ShapeOf(c.Ints("kernel_shape")))
	indexes, shape := as[int64](c, c.inOfShape(1, x.Shape...)).data, slices.Concat(x.Shape[:2], w.in)
	isResized := c.hasInput(2) && !slices.Equal(c.shapeInput(2), shape)
	if isResized {
		c.inOfLen(2, x.Rank())
		shape = c.shapeInput(2)
	}
	y, from, to := c.zeros(x.Elem, shape...), make([]int, len(w.in)), make([]int, len(w.in))
	c.serialChunks(len(indexes), 16, func(first, last int) {
		for i := first; i < last; i++ {
			if indexes[i] < 0 || indexes[i] >= int64(y.Len()) {
				c.fail("%s holds the index %d, and its output %s has only %d elements", c.operand(1), indexes[i], y, y.Len())
			}
			unravel(from, i, w.out)
			unravel(to, int(indexes[i]), shape[2:])
			for axis, s := range w.slides {
				if tap := to[axis] - from[axis]*s.Stride + s.Before; isResized && (tap < 0 || tap >= s.Kernel) {
					c.unsupported("with an output_shape in which an index lies outside its window, since runtimes disagree on that")
				}
			}
			y.CopyRun(int(indexes[i]), x, i, 1)
		}
	})
	c.set(0, y)
}
