package infer

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model/internal/dim"
)

func convolutionRules() family {
	return family{
		"Conv ConvInteger DeformConv QLinearConv": convolve,

		"ConvTranspose":              convTranspose,
		"MaxPool AveragePool LpPool": func(c *call) { pool(c, false) },
		"MaxUnpool":                  maxUnpool,
		"Col2Im":                     col2Im,

		"GlobalAveragePool GlobalMaxPool GlobalLpPool": func(c *call) { globalPool(c, false) },
		"CausalConvWithState": func(c *call) {
			in, kernel := c.shapeOfRank(0, 3), c.shapeOfRank(1, 3)[2]
			c.setShape(0, in...)
			c.setShape(1, in[0], in[1], kernel.Plus(-1))
			c.recordMACs(elementCount(in...) * elementCount(kernel))
		},
	}
}

// A window computes on symbolic sizes what [op.Window.Slide] and [op.Window.TransposedSlide] compute on constants.
type window struct {
	op.Window
	kernel shape
}

func (c *call) window(kernel shape) window {
	w, err := c.attributes().Window(len(kernel))
	c.check(err)
	return window{w, kernel}
}

// extentMinusPads returns the dilated kernel size minus the padding on both sides.
func (w window) extentMinusPads(axis int) dim.Expr {
	return w.kernel[axis].Plus(-1).Times(w.Dilations[axis]).Plus(1).Plus(-w.Pads[axis]).Plus(-w.Pads[axis+len(w.kernel)])
}

func (w window) outputSizes(in shape) shape {
	out := make(shape, len(in))
	for i, size := range in {
		stride := dim.Const(w.Strides[i])
		switch lastStart := dim.Sub(size, w.extentMinusPads(i)); {
		case w.IsSame():
			out[i] = dim.CeilDiv(size, stride)
		case w.CeilMode: // a last window that starts in the padding is dropped
			out[i] = dim.Min(dim.CeilDiv(lastStart, stride).Plus(1), dim.CeilDiv(size.Plus(w.Pads[i]), stride))
		case differentConstants(lastStart, zero):
			out[i] = truncatedDiv(lastStart, stride).Plus(1)
		default:
			out[i] = dim.Div(lastStart, stride).Plus(1)
		}
	}
	return out
}

// sizeWithLastWindow returns the output size in ceil mode, counting a last window that starts in the padding.
func (w window) sizeWithLastWindow(size dim.Expr, axis int) dim.Expr {
	stride := dim.Const(w.Strides[axis])
	windows := dim.CeilDiv(dim.Sub(size, w.extentMinusPads(axis)), stride).Plus(1)
	if w.IsSame() {
		return dim.Max(windows, dim.CeilDiv(size, stride))
	}
	return windows
}

// transposedOutputSizes is the inverse of outputSizes, with explicit pads.
func (w window) transposedOutputSizes(in shape) shape {
	out := make(shape, len(in))
	for i, size := range in {
		out[i] = dim.Add(size.Plus(-1).Times(w.Strides[i]), w.extentMinusPads(i))
	}
	return out
}

// channelsFirstShape returns the shape of input 0 with the channels at axis 1.
func (c *call) channelsFirstShape(rank int, channelsLast bool) shape {
	in := c.shapeOfRank(0, rank)
	if channelsLast {
		return slices.Concat(in[:1], in[rank-1:], in[1:rank-1])
	}
	return in
}

func (c *call) setImageShape(batch, channels dim.Expr, spatial shape, channelsLast bool) {
	if channelsLast {
		c.setShape(0, slices.Concat(shape{batch}, spatial, shape{channels})...)
	} else {
		c.setShape(0, slices.Concat(shape{batch, channels}, spatial)...)
	}
}

// convOperands returns the shapes of a convolution's input and weight, and its window.
func (c *call) convOperands(weightSlot int, channelsLast bool) (in, weight shape, w window) {
	ranked := weightSlot
	if !c.in(ranked).ranked {
		ranked = 0
	}
	rank := len(c.shapeOfMinRank(ranked, 3))
	in, weight = c.channelsFirstShape(rank, channelsLast), c.shapeOfRank(weightSlot, rank)
	kernel := constDims(c.ints("kernel_shape")...)
	if len(kernel) == 0 {
		kernel = weight[2:]
	}
	if len(kernel) != rank-2 {
		c.conflict("kernel_shape %s does not fit %s", shapeText(kernel), c.in(ranked))
	}
	return in, weight, c.window(kernel)
}

func convolve(c *call) {
	weightSlot, _ := op.FilterSlot(c.node)
	channelsLast := c.flag("channels_last")
	in, weight, w := c.convOperands(weightSlot, channelsLast)
	c.unifyDims(in[1], weight[1].Times(c.intOr("group", 1)), 0, weightSlot, "channels")
	c.setImageShape(in[0], weight[0], w.outputSizes(in[2:]), channelsLast)
	c.recordMACs(elementCount(c.out(0).shape...) * elementCount(weight[1:]...))
}

func convTranspose(c *call) {
	in, weight, w := c.convOperands(1, false)
	c.unifyDims(in[1], weight[0], 0, 1, "channels")
	spatial := w.transposedOutputSizes(in[2:])
	extra := c.ints("output_padding")
	if len(extra) != len(spatial) {
		extra = make([]int64, len(spatial))
	}
	for i, n := range extra {
		unpadded, scaled := spatial[i], in[2+i].Times(w.Strides[i])
		if spatial[i] = unpadded.Plus(n); w.IsSame() { // SAME padding can only shorten the output
			spatial[i] = c.runtimeOrReference(dim.Min(spatial[i], scaled), dim.Min(unpadded, scaled).Plus(n))
		}
	}
	if given := c.ints("output_shape"); len(given) >= len(spatial) {
		spatial = constDims(given[len(given)-len(spatial):]...)
	}
	c.setImageShape(in[0], weight[1].Times(c.int("group")), spatial, false)
	c.recordMACs(elementCount(in...) * elementCount(weight[1:]...))
}

func pool(c *call, channelsLast bool) {
	kernel := constDims(c.ints("kernel_shape")...)
	c.stopUnless(len(kernel) > 0)
	in := c.channelsFirstShape(len(kernel)+2, channelsLast)
	w := c.window(kernel)
	spatial := w.outputSizes(in[2:])
	for i, size := range referencePoolSizes(c, w, in[2:]) {
		spatial[i] = c.runtimeOrReference(spatial[i], size)
	}
	if c.options.Strict && w.DilatesWithSamePadding() {
		clear(spatial)
	}
	c.setImageShape(in[0], in[1], spatial, channelsLast)
	c.setShape(1, c.out(0).shape...)
}

// referencePoolSizes returns the sizes that the onnx package infers, or nil if they match onnxruntime's rules. The onnx package
// applies pads even with auto_pad, and below opset 22 keeps the last window of ceil mode.
func referencePoolSizes(c *call, w window, in shape) shape {
	pads := c.ints("pads")
	padsTwice, keepsLast := w.AutoPad != op.ExplicitPads && len(pads) > 0, w.CeilMode && !c.since(22)
	if c.schema.RuntimeOnly() || !padsTwice && !keepsLast {
		return nil
	}
	if padsTwice {
		w.AutoPad, w.Pads = op.ExplicitPads, pads
	}
	out := w.outputSizes(in)
	for i := 0; keepsLast && i < len(in); i++ {
		out[i] = w.sizeWithLastWindow(in[i], i)
	}
	return out
}

func globalPool(c *call, channelsLast bool) {
	in := c.channelsFirstShape(len(c.shapeOfMinRank(0, 2)), channelsLast)
	c.setImageShape(in[0], in[1], slices.Repeat(shape{one}, len(in)-2), channelsLast)
}

func maxUnpool(c *call) {
	kernel := constDims(c.ints("kernel_shape")...)
	in := c.shapeOfRank(0, len(kernel)+2)
	if !c.hasInput(2) {
		c.setImageShape(in[0], in[1], c.window(kernel).transposedOutputSizes(in[2:]), false)
		return
	}
	c.setShape(0, make(shape, len(in))...)
	c.setShape(0, c.intList(2)...)
}

func col2Im(c *call) {
	in := c.shapeOfRank(0, 3)
	c.setImageShape(in[0], dim.Div(in[1], dim.Product(c.intList(2))), c.intList(1), false)
}
