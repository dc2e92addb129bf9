package convert

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func poolingAdapters() []Adapter {
	return []Adapter{
		{"MaxPool", 8, "It can give the indices", nil, func(n *node) {
			if !n.isOutputUsed(1) {
				n.truncateOutputs(1)
				n.dropAttributes("storage_order")
			}
		}},
		{"AveragePool", 10, "It has ceil_mode", nil, removeCeilMode},
		{"MaxPool", 10, "It has ceil_mode and dilations", nil, removeCeilMode},
		{"LpPool", 18, "It has ceil_mode and dilations", nil, removeCeilMode},
		{
			"AveragePool", 19, "It has dilations, and count_include_pad no longer counts what ceil_mode adds",
			upgradeCountIncludePad, downgradeCountIncludePad,
		},
		{
			"AveragePool LpPool MaxPool", 22, "With ceil_mode, a window that would start in the padding is dropped",
			disambiguateLastWindow, disambiguateLastWindow,
		},
	}
}

func (n *node) dropUnitDilations() {
	if !slices.ContainsFunc(n.ints("dilations"), func(d int64) bool { return d != 1 }) {
		n.dropAttributes("dilations")
	}
}

// ceilModeEffect describes how ceil_mode changes the windows of a pooling node.
type ceilModeEffect struct {
	op.Window
	kernel []int64

	// extraPads is the additional end padding that each axis needs to give the same windows without ceil_mode.
	extraPads []int64

	// dropsWindow is set if a last window may start in the padding. Runtimes drop that at every opset, and ONNX does from 22 on.
	dropsWindow bool
}

// ceilModeEffect reports no effect if ceil_mode is off, or if auto_pad is SAME_UPPER or SAME_LOWER.
func (n *node) ceilModeEffect() (c ceilModeEffect, hasEffect bool) {
	if !n.flag("ceil_mode") {
		return c, false
	}
	for _, a := range n.attributes {
		n.explicitAttribute(a.Name()) // refuses a reference to a function attribute
	}
	var err error
	c.kernel = n.ints("kernel_shape")
	if c.Window, err = op.Of(n.original).Window(len(c.kernel)); err != nil {
		n.refuse("is not valid: %v", err)
	}
	for axis, kernel := range c.kernel {
		stride, span, after := c.Strides[axis], (kernel-1)*c.Dilations[axis]+1, c.Pads[axis+len(c.kernel)]
		extraPad, drops := min(stride-1, span-1-after), after+stride > span
		if size, isFixed := n.dim(n.in(0), int64(axis+2)).Size(); isFixed && !c.IsSame() {
			room := size + c.Pads[axis] + after - span
			last := int64(c.Slide(axis, int(size), int(kernel)).Out-1) * stride
			extraPad, drops = max(last-room, min(extraPad, 0)), last < room
		}
		c.extraPads, c.dropsWindow = append(c.extraPads, extraPad), c.dropsWindow || drops
	}
	return c, !c.IsSame()
}

func (c ceilModeEffect) needsExtraPads() bool {
	return slices.ContainsFunc(c.extraPads, func(extra int64) bool { return extra > 0 })
}

// replaceCeilModeWithPads turns ceil_mode off, and pads the ends so that the windows stay, at any size of the input.
func (n *node) replaceCeilModeWithPads(c ceilModeEffect, pads []int64) {
	pads = slices.Clone(pads)
	for axis, extra := range c.extraPads {
		end := axis + len(c.kernel)
		if pads[end] += extra; pads[end] >= c.kernel[axis] || pads[end] < 0 {
			n.refuse("has ceil_mode, and the padding that would replace it does not fit its kernel")
		}
	}
	if c.dropsWindow {
		n.warn(ShorterPool)
	}
	n.markChanged()
	n.dropAttributes("ceil_mode", "auto_pad")
	n.setAttribute(model.IntsAttr("pads", pads...))
}

func removeCeilMode(n *node) {
	if c, hasEffect := n.ceilModeEffect(); hasEffect && (c.needsExtraPads() || c.dropsWindow) {
		n.replaceCeilModeWithPads(c, c.Pads)
	}
	n.dropAttributes("ceil_mode")
	n.dropUnitDilations()
}

func upgradeCountIncludePad(n *node) {
	if !n.flag("count_include_pad") {
		return
	}
	if c, hasEffect := n.ceilModeEffect(); hasEffect && c.needsExtraPads() {
		n.changesMeaning()
		n.replaceCeilModeWithPads(c, c.Pads)
	}
}

// downgradeCountIncludePad moves the padding into a Pad node, so that the average counts that padding but not what ceil_mode adds.
func downgradeCountIncludePad(n *node) {
	if n.dropUnitDilations(); !n.flag("count_include_pad") {
		return
	}
	c, hasEffect := n.ceilModeEffect()
	if !hasEffect || !c.needsExtraPads() {
		return
	}
	n.changesMeaning()
	if axes := len(c.kernel); slices.Max(c.Pads) > 0 {
		n.setInput(0, n.apply("Pad", n.in(0), n.vector(slices.Concat([]int64{0, 0}, c.Pads[:axes], []int64{0, 0}, c.Pads[axes:])...)))
	}
	n.dropAttributes("count_include_pad")
	n.replaceCeilModeWithPads(c, make([]int64, len(c.Pads)))
}

// disambiguateLastWindow rewrites a pooling node into a form on which ONNX and the runtimes agree at every opset.
func disambiguateLastWindow(n *node) {
	c, hasEffect := n.ceilModeEffect()
	if !hasEffect || !c.dropsWindow {
		return
	}
	const extraPadIgnoredSince = 19
	n.changesMeaning()
	if n.op == "AveragePool" && n.flag("count_include_pad") && c.needsExtraPads() && n.schema.Since() >= extraPadIgnoredSince {
		downgradeCountIncludePad(n)
	} else {
		n.replaceCeilModeWithPads(c, c.Pads)
	}
}
