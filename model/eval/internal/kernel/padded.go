package kernel

import (
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/simd"
	"onnxtui/model/internal/dim"
)

// A paddedImage is a copy of one channel in which a window needs no bounds and no strides: a tap lies
// at one offset from every position, and the positions of an output row lie side by side.
//
// Each axis is padded, and split into phases. A phase holds every stride-th element, from where one tap begins.
type paddedImage struct {
	in, out array.Shape
	size    int // with a spare vector

	taps      []int // the offset of each tap
	rowStarts []int // the offset of each row of the output

	fromChannel simd.Moves
	padding     []run
}

// A paddedAxis is one axis of a [paddedImage].
type paddedAxis struct {
	op.Slide
	phases, length int // how many phases there are, and how long each is
	shift          int // how far a tap lies from the one before it in its phase
}

func newPaddedAxis(s op.Slide) paddedAxis {
	common := int(dim.GCD(int64(s.Stride), int64(s.Dilation)))
	a := paddedAxis{Slide: s, phases: min(s.Stride/common, s.Kernel), shift: s.Dilation / common}
	if a.shift > s.Out { // the taps would share nothing
		a.phases = s.Kernel
	}
	a.length = s.Out + (s.Kernel-1)/a.phases*a.shift
	return a
}

// phase returns the part of a phase that lies inside the input.
func (a paddedAxis) phase(i int) run {
	a.Out = a.length
	from, to := a.Positions(i)
	return run{out: i*a.length + from, in: from*a.Stride + i*a.Dilation - a.Before, n: to - from}
}

// newPaddedImage needs an output that is not empty.
func (c *call) newPaddedImage(slides []op.Slide) *paddedImage {
	p := &paddedImage{taps: []int{0}, rowStarts: []int{0}}
	rowSources := []int{0} // where each row of the copy lies in the channel, or -1
	var shape array.Shape
	for axis, s := range slides {
		a := newPaddedAxis(s)
		size := array.Shape{a.phases, a.length}.Len()
		p.in, p.out, shape = append(p.in, s.In), append(p.out, s.Out), append(shape, size)
		p.taps = c.appendAxis(p.taps, size, s.Kernel, func(tap int) int { return tap%a.phases*a.length + tap/a.phases*a.shift })
		if axis == len(slides)-1 {
			p.rowStarts, p.size = c.appendAxis(p.rowStarts, size, 1, nil), min(shape.Len(), 1<<60)+simd.Lanes()
			c.planCopy(p, a, rowSources)
			break
		}
		p.rowStarts = c.appendAxis(p.rowStarts, size, s.Out, func(position int) int { return position })
		rowSources = c.appendAxis(rowSources, s.In, size, func(i int) int {
			if position := i%a.length*s.Stride + i/a.length*s.Dilation - s.Before; position < s.In {
				return position
			}
			return -1
		})
	}
	return p
}

// appendAxis extends flat indexes by one more axis of the given size, and takes n positions along that axis. A negative index
// or position gives -1.
func (c *call) appendAxis(indexes []int, size, n int, position func(i int) int) []int {
	extended := scratch[int](c, len(indexes), n)
	c.serialFor(len(extended), 16, func(i int) {
		outer, inner := indexes[i/n], 0
		if position != nil {
			inner = position(i % n)
		}
		if extended[i] = outer*size + inner; outer < 0 || inner < 0 {
			extended[i] = -1
		}
	})
	return extended
}

// planCopy lists the moves from a channel, and the padding between them.
func (c *call) planCopy(p *paddedImage, last paddedAxis, rowSources []int) {
	bytesPerPhase := 16*(last.length/simd.Lanes()+1) + 24
	c.reserve(int64(array.Shape{len(rowSources), last.phases, bytesPerPhase}.Len()))
	phases, end := make([]run, last.phases), 0
	for i := range phases {
		phases[i] = last.phase(i)
	}
	p.fromChannel.Skip = last.Stride - 1
	c.serialFor(len(rowSources), last.phases*last.length, func(row int) {
		for _, phase := range phases {
			if rowSources[row] < 0 || phase.n == 0 {
				continue
			}
			start := row*last.phases*last.length + phase.out
			if p.fromChannel.Add(start, rowSources[row]*last.In+phase.in, phase.n); start > end {
				p.padding = append(p.padding, run{out: end, n: start - end})
			}
			end = start + phase.n
		}
	})
	p.padding = append(p.padding, run{out: end, n: p.size - end})
}

// copyChannel reads the channel at an offset in x. It writes the padding last, since the moves spill into it.
func copyChannel[T array.Number](p *paddedImage, padded, x []T, offset int, padding T) {
	simd.Gather(padded, 0, x, []int{offset}, &p.fromChannel)
	for _, r := range p.padding {
		for i := r.out; i < r.out+r.n; i++ {
			padded[i] = padding
		}
	}
}

// outputRuns splits a range of the output into runs that are contiguous in the padded copy.
func (p *paddedImage) outputRuns(from, to int, visit func(r run)) {
	width := p.out[len(p.out)-1]
	for row, skip := from/width, from%width; from < to; row, skip = row+1, 0 {
		n := min(width-skip, to-from)
		visit(run{from, p.rowStarts[row] + skip, n})
		from += n
	}
}

// slideOverChannels applies a window to each channel separately. Each channel of x gives copies consecutive channels of y, and
// apply computes one of those.
func slideOverChannels[T array.Number](
	c *call, slides []op.Slide, x, y []T, copies int, padding T, apply func(to, from []T, m *simd.Moves, taps []int, channel int),
) {
	if len(y) == 0 {
		return
	}
	p := c.newPaddedImage(slides)
	in, out, lanes := p.in.Len(), p.out.Len(), simd.Lanes()
	c.reserve(32 * int64(len(p.rowStarts)+out/lanes))
	var batches []*simd.Moves
	c.serialChunks(out, len(p.taps)/32, func(from, to int) {
		m := new(simd.Moves)
		p.outputRuns(from, to, func(r run) { m.Add(r.out, r.in, r.n) })
		batches = append(batches, m)
	})
	channels := len(y) / out / copies
	parts := min(channels, 2*c.threads())
	padded, last := uninitializedTensor[T](c, parts, p.size), uninitializedTensor[T](c, parts, out+lanes)
	c.parallelFor(parts, channels/parts*out*len(p.taps)/2, func(part int) {
		from, end := padded.row(part, p.size), (part+1)*channels/parts*copies
		for i := part * channels / parts * copies; i < end; i++ {
			if i%copies == 0 {
				copyChannel(p, from, x, i/copies*in, padding)
			}
			// The last vector may reach beyond the channel, which is harmless only where this part writes later.
			to, isLast := y[i*out:end*out], (end-i)*out < out+lanes
			if isLast {
				to = last.row(part, out+lanes)
			}
			for _, m := range batches {
				c.checkCancelled()
				apply(to, from, m, p.taps, i)
			}
			if isLast {
				copy(y[i*out:][:out], to)
			}
		}
	})
}
