package convert

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func poolingRows() []Row {
	return []Row{
		{"MaxPool", 8, "It can give the indices", nil, func(n *node) {
			if !n.wants(1) {
				n.keepOutputs(1)
				n.drop("storage_order")
			}
		}},
		{"AveragePool", 10, "It has ceil_mode", nil, withoutCeilMode},
		{"MaxPool", 10, "It has ceil_mode and dilations", nil, withoutCeilMode},
		{"LpPool", 18, "It has ceil_mode and dilations", nil, withoutCeilMode},
		{"AveragePool", 19, "It has dilations, and count_include_pad no longer counts what ceil_mode adds", countOverhang, skipOverhang},
		{"AveragePool LpPool MaxPool", 22, "With ceil_mode, a window that would start in the padding is dropped", settleLastWindow, settleLastWindow},
	}
}

func (n *node) dropUnitDilations() {
	if !slices.ContainsFunc(n.list("dilations"), func(d int64) bool { return d != 1 }) {
		n.drop("dilations")
	}
}

// A ceiling is how a pooling with ceil_mode differs from one without.
type ceiling struct {
	op.Window
	kernel []int64

	// overhang is what each axis needs beyond its own end padding to give the same windows without ceil_mode.
	overhang []int64

	// dropsWindow is set if a last window may start in the padding. Runtimes drop that at every opset, and ONNX does from 22 on.
	dropsWindow bool
}

// ceiling returns false if ceil_mode is off, or the padding is chosen to fit.
func (n *node) ceiling() (c ceiling, matters bool) {
	if !n.flag("ceil_mode") {
		return c, false
	}
	for _, a := range n.attributes {
		n.given(a.Name())
	}
	var err error
	c.kernel = n.list("kernel_shape")
	if c.Window, err = op.Of(n.origin).Window(len(c.kernel)); err != nil {
		n.refuse("is not valid: %v", err)
	}
	for axis, kernel := range c.kernel {
		stride, span, after := c.Strides[axis], (kernel-1)*c.Dilations[axis]+1, c.Pads[axis+len(c.kernel)]
		overhang, drops := min(stride-1, span-1-after), after+stride > span
		if size, isFixed := n.dim(n.in(0), int64(axis+2)).Size(); isFixed && !c.IsSame() {
			room := size + c.Pads[axis] + after - span
			last := int64(c.Slide(axis, int(size), int(kernel)).Out-1) * stride
			overhang, drops = max(last-room, min(overhang, 0)), last < room
		}
		c.overhang, c.dropsWindow = append(c.overhang, overhang), c.dropsWindow || drops
	}
	return c, !c.IsSame()
}

func (c ceiling) overhangs() bool {
	return slices.ContainsFunc(c.overhang, func(extra int64) bool { return extra > 0 })
}

// padInstead turns ceil_mode off, and pads the ends so that the windows stay, at any size of the input.
func (n *node) padInstead(c ceiling, pads []int64) {
	pads = slices.Clone(pads)
	for axis, extra := range c.overhang {
		end := axis + len(c.kernel)
		if pads[end] += extra; pads[end] >= c.kernel[axis] || pads[end] < 0 {
			n.refuse("has ceil_mode, and the padding that would replace it does not fit its kernel")
		}
	}
	if c.dropsWindow {
		n.warn(ShorterPool)
	}
	n.touch()
	n.drop("ceil_mode", "auto_pad")
	n.set(model.IntsAttr("pads", pads...))
}

func withoutCeilMode(n *node) {
	if c, matters := n.ceiling(); matters && (c.overhangs() || c.dropsWindow) {
		n.padInstead(c, c.Pads)
	}
	n.drop("ceil_mode")
	n.dropUnitDilations()
}

func countOverhang(n *node) {
	if !n.flag("count_include_pad") {
		return
	}
	if c, matters := n.ceiling(); matters && c.overhangs() {
		n.changesMeaning()
		n.padInstead(c, c.Pads)
	}
}

// skipOverhang makes the padding part of the input, so that it alone is counted.
func skipOverhang(n *node) {
	if n.dropUnitDilations(); !n.flag("count_include_pad") {
		return
	}
	c, matters := n.ceiling()
	if !matters || !c.overhangs() {
		return
	}
	n.changesMeaning()
	if axes := len(c.kernel); slices.Max(c.Pads) > 0 {
		n.setInput(0, n.do("Pad", n.in(0), n.vector(slices.Concat([]int64{0, 0}, c.Pads[:axes], []int64{0, 0}, c.Pads[axes:])...)))
	}
	n.drop("count_include_pad")
	n.padInstead(c, make([]int64, len(c.Pads)))
}

// settleLastWindow gives a pooling the form on which ONNX and the runtimes agree at every opset.
func settleLastWindow(n *node) {
	c, matters := n.ceiling()
	if !matters || !c.dropsWindow {
		return
	}
	const overhangIsSkippedSince = 19
	if n.changesMeaning(); n.op == "AveragePool" && n.flag("count_include_pad") && c.overhangs() && n.schema.Since() >= overhangIsSkippedSince {
		skipOverhang(n)
	} else {
		n.padInstead(c, c.Pads)
	}
}
