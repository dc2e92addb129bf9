package kernel

import (
	"slices"
	"sort"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
)

// A window is where the taps of a kernel meet one channel of an image, for any number of
// spatial axes. Convolutions and poolings, and their transposes, all go through its runs.
type window struct {
	slides          []op.Slide
	in, out, kernel array.Shape

	// runs holds, for each tap, the stretches of the output at which the tap lies inside the input, in order.
	runs [][]run

	// step is the distance in the input between two neighbours in a run.
	step int
}

// A run is n neighbouring output positions, and the input position of the first. Both are flat.
type run struct{ out, in, n int }

// windowSettings reads the node's window for a kernel of a shape.
func (c *call) windowSettings(kernel array.Shape) op.Window {
	c.require(len(kernel) > 0 && slices.Min(kernel) > 0 && slices.Max(kernel) <= 1<<30, "its kernel cannot have the shape %s", kernel)
	settings, err := c.Window(len(kernel))
	c.checkAgainstInput(err)
	return settings
}

// slidingWindow returns the node's window over an input of some spatial sizes.
func (c *call) slidingWindow(in, kernel array.Shape) window {
	c.require(len(in) == len(kernel), "its kernel %s does not fit the spatial axes of %s", kernel, c.operand(0))
	settings, slides := c.windowSettings(kernel), make([]op.Slide, len(kernel))
	for axis := range slides {
		slides[axis] = settings.Slide(axis, in[axis], kernel[axis])
		c.require(slides[axis].Out >= 0, "its kernel %s is larger than the padded input %s", kernel, c.operand(0))
	}
	return c.newWindow(slides)
}

func (c *call) newWindow(slides []op.Slide) window {
	last := len(slides) - 1
	w := window{slides: slides, step: slides[last].Stride}
	for _, s := range slides {
		w.in, w.out, w.kernel = append(w.in, s.In), append(w.out, s.Out), append(w.kernel, s.Kernel)
	}
	c.checkShape(w.in)
	w.runs = scratch[[]run](c, w.kernel...)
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
	c.serial(len(w.runs), w.out[:last].Len(), func(from, to int) {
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

// runsWithin visits the runs of a tap, cut to a range of the output.
func (w window) runsWithin(tap, from, to int, visit func(r run)) {
	runs := w.runs[tap]
	for _, r := range runs[sort.Search(len(runs), func(i int) bool { return runs[i].out+runs[i].n > from }):] {
		if r.out >= to {
			return
		}
		skip := max(from-r.out, 0)
		visit(run{r.out + skip, r.in + skip*w.step, min(r.n, to-r.out) - skip})
	}
}

// isPointwise reports whether each output position reads just the same position of the input.
func (w window) isPointwise() bool {
	return !slices.ContainsFunc(w.slides, func(s op.Slide) bool { return s.Kernel != 1 || s.Stride != 1 || s.Before != 0 || s.In != s.Out })
}

// forEachTap runs work for every tap of every one of some channels, with the channels in parallel.
func (c *call) forEachTap(channels int, w window, work func(channel, tap int)) {
	if w.out.Len() == 0 {
		return
	}
	c.each(channels, len(w.runs)*w.out.Len(), func(channel int) {
		c.serial(len(w.runs), w.out.Len(), func(from, to int) {
			for tap := from; tap < to; tap++ {
				work(channel, tap)
			}
		})
	})
}

// channelsFirst runs a kernel on an input whose channels are its last axis, and gives the result the same layout.
func channelsFirst(k Kernel) Kernel {
	return func(c *call) {
		perm := axesLast(c.inOfLeastRank(0, 3).Rank(), 1)
		inputs := slices.Clone(c.inputs)
		inputs[0] = c.transpose(c.in(0), inversePermutation(perm)...)
		c.set(0, c.transpose(c.apply(k, inputs...), perm...))
	}
}
