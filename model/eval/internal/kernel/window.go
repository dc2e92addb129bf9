package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
)

// A window maps the taps of a kernel to positions in one channel of an image, for any number of spatial axes. A tap is one
// position in the kernel. Use a window to scatter or to compute indexes; [paddedImage] is faster for reading.
type window struct {
	slides          []op.Slide
	in, out, kernel array.Shape

	// runs holds, for each tap, the ranges of the output at which the tap lies inside the input, in order.
	runs [][]run

	// step is the distance in the input between two neighbours in a run.
	step int
}

// A run is n neighbouring output positions, and the input position of the first. Both are flat.
type run struct{ out, in, n int }

// windowAttributes reads the node's window for a kernel of a shape.
func (c *call) windowAttributes(kernel array.Shape) op.Window {
	c.require(len(kernel) > 0 && slices.Min(kernel) > 0 && slices.Max(kernel) <= 1<<30, "its kernel cannot have the shape %s", kernel)
	settings, err := c.Window(len(kernel))
	c.checkAgainstInput(err)
	return settings
}

// slides returns the node's window along each axis of an input of some spatial sizes, and the output's sizes.
func (c *call) slides(in, kernel array.Shape) (slides []op.Slide, out array.Shape) {
	c.require(len(in) == len(kernel), "its kernel %s does not fit the spatial axes of %s", kernel, c.operand(0))
	c.checkShape(in)
	settings := c.windowAttributes(kernel)
	for axis := range kernel {
		s := settings.Slide(axis, in[axis], kernel[axis])
		c.require(s.Out >= 0, "its kernel %s is larger than the padded input %s", kernel, c.operand(0))
		slides, out = append(slides, s), append(out, s.Out)
	}
	return slides, out
}

func (c *call) slidingWindow(in, kernel array.Shape) window {
	slides, _ := c.slides(in, kernel)
	return c.newWindow(slides)
}

func (c *call) newWindow(slides []op.Slide) window {
	last := len(slides) - 1
	w := window{slides: slides, step: slides[last].Stride}
	for _, s := range slides {
		w.in, w.out, w.kernel = append(w.in, s.In), append(w.out, s.Out), append(w.kernel, s.Kernel)
	}
	c.checkShape(w.in)
	if w.runs = scratch[[]run](c, w.kernel...); w.out.Len() == 0 {
		return w
	}
	all, taps := scratch[run](c, len(w.runs), w.out[:last].Len())[:0], make([]int, len(slides))

	var addRuns func(axis, out, in int)
	addRuns = func(axis, out, in int) {
		s := slides[axis]
		from, to := s.Positions(taps[axis])
		for position := from; position < to; position++ {
			nextOut, nextIn := out*s.Out+position, in*s.In+position*s.Stride+taps[axis]*s.Dilation-s.Before
			if axis == last {
				all = append(all, run{nextOut, nextIn, to - from})
				return
			}
			addRuns(axis+1, nextOut, nextIn)
		}
	}
	c.serialChunks(len(w.runs), w.out[:last].Len(), func(from, to int) {
		for tap := from; tap < to; tap++ {
			start := len(all)
			unravel(taps, tap, w.kernel)
			addRuns(0, 0, 0)
			w.runs[tap] = all[start:]
		}
	})
	return w
}

// unravel turns a flat index into coordinates.
func unravel(coordinates []int, index int, shape array.Shape) {
	for axis, size := range slices.Backward(shape) {
		coordinates[axis], index = index%size, index/size
	}
}

// forEachTap runs work for every tap of every one of some channels, with the channels in parallel.
func (c *call) forEachTap(channels int, w window, work func(channel, tap int)) {
	if w.out.Len() == 0 {
		return
	}
	c.parallelFor(channels, len(w.runs)*w.out.Len(), func(channel int) {
		c.serialChunks(len(w.runs), w.out.Len(), func(from, to int) {
			for tap := from; tap < to; tap++ {
				work(channel, tap)
			}
		})
	})
}

// withChannelsLast adapts a channels-first kernel to an input and an output whose channels are the last axis.
func withChannelsLast(k Kernel) Kernel {
	return func(c *call) {
		perm := axesLast(c.inOfMinRank(0, 3).Rank(), 1)
		inputs := slices.Clone(c.inputs)
		inputs[0] = c.transpose(c.in(0), inversePermutation(perm)...)
		c.set(0, c.transpose(c.runKernel(k, inputs...), perm...))
	}
}
