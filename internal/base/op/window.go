package op

import (
	"cmp"
	"fmt"
	"slices"
)

// The values of the auto_pad attribute.
const (
	ExplicitPads = "NOTSET"
	ValidPads    = "VALID"
	SameUpper    = "SAME_UPPER"
	SameLower    = "SAME_LOWER"
)

// maxWindowAttribute bounds strides, dilations and pads, so that arithmetic on them cannot overflow.
const maxWindowAttribute = 1 << 30

// A Window is how a convolution or a pooling slides over the spatial axes.
type Window struct {
	Strides, Dilations []int64
	Pads               []int64 // before each axis, then after each
	AutoPad            string
	CeilMode           bool
}

// AutoPad returns the attribute auto_pad. An empty string means the default.
func (n Node) AutoPad() string { return cmp.Or(n.Text("auto_pad"), ExplicitPads) }

// Window reads and validates the window attributes for the given number of spatial axes.
func (n Node) Window(axes int) (w Window, err error) {
	perAxis := func(name string, count int, minimum int64) []int64 {
		values := n.Ints(name)
		if len(values) == 0 {
			return slices.Repeat([]int64{minimum}, count)
		}
		if len(values) != count || slices.Min(values) < minimum || slices.Max(values) > maxWindowAttribute {
			err = fmt.Errorf("%s needs %d numbers from %d to 2^30, not %v", name, count, minimum, values)
		}
		return values
	}
	w = Window{perAxis("strides", axes, 1), perAxis("dilations", axes, 1), perAxis("pads", 2*axes, 0), n.AutoPad(), n.Flag("ceil_mode")}
	switch w.AutoPad {
	case ExplicitPads:
	case ValidPads, SameUpper, SameLower:
		w.Pads = make([]int64, 2*axes)
	default:
		err = fmt.Errorf("auto_pad must be NOTSET, VALID, SAME_UPPER or SAME_LOWER, not %q", w.AutoPad)
	}
	return w, err
}

// IsSame reports whether the padding is chosen so that only the strides change the size.
func (w Window) IsSame() bool { return w.AutoPad == SameUpper || w.AutoPad == SameLower }

// DilatesWithSamePadding reports whether dilation is combined with SAME padding. onnxruntime rejects this in a convolution, and
// pads too little in a pooling.
func (w Window) DilatesWithSamePadding() bool {
	return w.IsSame() && slices.ContainsFunc(w.Dilations, func(d int64) bool { return d > 1 })
}

// A Slide is a window along one axis, with every size worked out. At output position i,
// tap k of the kernel lies at input position i*Stride + k*Dilation - Before.
type Slide struct {
	In, Out, Kernel  int
	Stride, Dilation int
	Before, After    int // the padding
}

// Span returns how many input positions the kernel covers.
func (s Slide) Span() int { return (s.Kernel-1)*s.Dilation + 1 }

func (w Window) slide(axis, kernel int) Slide {
	return Slide{
		Kernel: kernel, Stride: int(w.Strides[axis]), Dilation: int(w.Dilations[axis]),
		Before: int(w.Pads[axis]), After: int(w.Pads[axis+len(w.Strides)]),
	}
}

// Slide returns the window along an axis of the input. Out is negative if the kernel is far too large.
func (w Window) Slide(axis, in, kernel int) Slide {
	s := w.slide(axis, kernel)
	s.In = in
	switch room := in + s.Before + s.After - s.Span(); {
	case w.IsSame():
		s.Out = ceilDiv(in, s.Stride)
		s.Before, s.After = w.splitPadding(max((s.Out-1)*s.Stride+s.Span()-in, 0))
	case w.CeilMode: // a last window that starts in the padding is dropped
		s.Out = min(ceilDiv(room, s.Stride)+1, ceilDiv(in+s.Before, s.Stride))
	default:
		s.Out = room/s.Stride + 1
	}
	return s
}

// TransposedSlide is like [Window.Slide] for a transposed convolution, so the node's input size is Out and its output size is
// In. Extra is the output_padding. Wanted is the output_shape, which determines the padding, or negative if there is none.
func (w Window) TransposedSlide(axis, out, kernel, extra, wanted int) Slide {
	s := w.slide(axis, kernel)
	s.Out = out
	full := (out-1)*s.Stride + s.Span() + extra
	switch {
	case wanted >= 0:
		s.In = wanted
	case w.IsSame():
		s.In = min(out*s.Stride, full)
	default:
		s.In = full - s.Before - s.After
		return s
	}
	s.Before, s.After = w.splitPadding(max(full-s.In, 0))
	return s
}

// splitPadding divides padding between the two ends. If the total is odd, the extra position goes at the end only for SAME_UPPER.
func (w Window) splitPadding(total int) (before, after int) {
	if w.AutoPad == SameUpper {
		return total / 2, total - total/2
	}
	return total - total/2, total / 2
}

// Taps returns the range of the kernel's taps that lie inside the input at an output position.
func (s Slide) Taps(position int) (from, to int) {
	start := position*s.Stride - s.Before
	from = min(max(ceilDiv(-start, s.Dilation), 0), s.Kernel)
	return from, min(max(ceilDiv(s.In-start, s.Dilation), from), s.Kernel)
}

// Positions returns the range of the output positions at which a tap lies inside the input.
func (s Slide) Positions(tap int) (from, to int) {
	start := tap*s.Dilation - s.Before
	from = min(max(ceilDiv(-start, s.Stride), 0), s.Out)
	return from, min(max(ceilDiv(s.In-start, s.Stride), from), s.Out)
}

// ceilDiv rounds up, for a positive divisor.
func ceilDiv(a, b int) int {
	if a > 0 {
		return (a-1)/b + 1
	}
	return a / b
}
