package gradient

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

func windowRules() ruleTable {
	return ruleTable{
		"Conv": convGrad, "ConvTranspose": convTransposeGrad,
		"MaxPool": firstInputRule(maxPoolGrad), "AveragePool": firstInputRule(averagePoolGrad),
	}
}

// window describes the sliding window of a convolution or a pooling node over the spatial axes of an image.
type window struct {
	*call
	op.Window
	image            operand
	axes, kernel     []int64
	padBegin, padEnd expr // for each spatial axis, including auto_pad
	groups           int64
}

func (c *call) window(image operand) window {
	w := window{call: c, image: image, kernel: c.node.Ints("kernel_shape"), groups: max(c.node.Int("group"), 1)}
	if len(w.kernel) == 0 {
		if w.kernel = c.in(1).sizes(c.in(1).axesFrom(2)...).constInts; w.kernel == nil {
			patch.Refuse("the size of its kernel is unknown")
		}
	}
	n := len(w.kernel)
	var err error
	if w.Window, err = c.node.Window(n); err != nil {
		patch.Refuse("%v", err)
	}
	w.axes, w.padBegin, w.padEnd = op.Range(2, 2+n), c.ints(w.Pads[:n]...), c.ints(w.Pads[n:]...)
	if w.IsSame() {
		total := w.dilatedKernel().sub(c.ints(1))
		if strides := c.ints(w.Strides...); slices.Max(w.Strides) > 1 {
			last := image.sizes(w.axes...).sub(c.ints(1))
			total = total.sub(last.sub(last.div(strides).mul(strides))).maximum(c.ints(0))
		}
		if w.padBegin, w.padEnd = total.div(c.ints(2)), total.sub(total.div(c.ints(2))); w.AutoPad == op.SameLower {
			w.padBegin, w.padEnd = w.padEnd, w.padBegin
		}
	}
	return w
}

// dilatedKernel returns the kernel's size on each axis, including dilation.
func (w window) dilatedKernel() expr {
	return w.ints(w.kernel...).sub(w.ints(1)).mul(w.ints(w.Dilations...)).add(w.ints(1))
}

func (w window) attributes(strides, dilations []int64) []model.Attribute {
	return []model.Attribute{
		model.IntsAttr("strides", strides...), model.IntsAttr("dilations", dilations...), model.IntAttr("group", w.groups),
	}
}

func (w window) padded(image expr) expr {
	return image.pad(w.concatInts(w.ints(0, 0), w.padBegin, w.ints(0, 0), w.padEnd))
}

func (w window) cropped(image, sizes expr) expr {
	return image.slice(w.ints(repeat(0, len(w.axes))...), sizes, w.axes...)
}

// imageGrad returns the gradient of the image, by a transposed convolution. The output is padded to be long enough for any input, and
// then cropped.
func (w window) imageGrad(dy, filters expr) expr {
	extra := model.IntsAttr("output_padding", w.ints(w.Strides...).sub(w.ints(1)).constInts...)
	whole := dy.binary("ConvTranspose", filters, append(w.attributes(w.Strides, w.Dilations), extra)...)
	return whole.slice(w.padBegin, w.padBegin.add(w.image.sizes(w.axes...)), w.axes...)
}

// filterGrad returns the gradient of the filters. It convolves the image with dy, with the batch and channel axes swapped.
func (w window) filterGrad(image, dy expr) expr {
	rank, x := len(w.axes)+2, w.padded(image)
	if w.groups == 1 {
		x = x.swapAxes(rank, 0, 1)
	} else {
		sizes := w.image.sizes(w.axes...).add(w.padBegin).add(w.padEnd)
		perGroup := w.in(1).sizes(1)
		x = x.reshape(w.concatInts(w.ints(-1, w.groups), perGroup, sizes)).swapAxes(rank+1, 0, 2)
		x = x.reshape(w.concatInts(perGroup, w.ints(-1), sizes))
	}
	g := x.binary("Conv", dy.swapAxes(rank, 0, 1), w.attributes(w.Dilations, w.Strides)...)
	return w.cropped(g, w.ints(w.kernel...)).swapAxes(rank, 0, 1)
}

func (w window) biasGrad() expr { return w.dy.sumDropAxes(append([]int64{0}, w.axes...)...) }

func convGrad(c *call, slot int) expr {
	switch w := c.window(c.x); slot {
	case 0:
		return w.imageGrad(c.dy, c.in(1).expr)
	case 1:
		return w.filterGrad(c.x.expr, c.dy)
	default:
		return w.biasGrad()
	}
}

// convTransposeGrad is convGrad with the roles of the input and the output swapped.
func convTransposeGrad(c *call, slot int) expr {
	w := c.window(c.y)
	if len(c.node.Ints("output_shape")) > 0 || w.IsSame() {
		patch.Refuse("its gradient rule needs explicit pads instead of output_shape or auto_pad")
	}
	switch slot {
	case 0:
		return w.cropped(w.padded(c.dy).binary("Conv", c.in(1).expr, w.attributes(w.Strides, w.Dilations)...), c.x.sizes(w.axes...))
	case 1:
		return w.filterGrad(c.dy, c.x.expr)
	default:
		return w.biasGrad()
	}
}

// maxPoolGrad gets the index of each maximum from a second MaxPool node, and scatters the gradient to those indices.
func maxPoolGrad(c *call) expr {
	w := c.window(c.x)
	indices := c.emit("MaxPool", []expr{c.x.expr}, 2, c.attributesExcept("storage_order")...)[1]
	zeros := c.x.zeros().flatten()
	if c.Opset >= scatterAddSince {
		return zeros.scatter(indices.flatten(), c.dy.flatten(), 0, true).reshapeLike(c.x)
	}
	// Scatter cannot accumulate at this opset, so split the windows into groups that do not overlap, and scatter each group separately.
	spacing := w.dilatedKernel().sub(c.ints(1)).div(c.ints(w.Strides...)).add(c.ints(1)).constInts
	numGroups := int64(1)
	for _, n := range spacing {
		if numGroups *= n; numGroups > 256 {
			patch.Refuse("its gradient needs ScatterElements of opset %d, and the model has opset %d", scatterAddSince, c.Opset)
		}
	}
	g := zeros.scatter(indices.flatten(), c.dy.flatten(), 0, false)
	for group := int64(0); numGroups > 1 && group < numGroups; group++ {
		starts, rest := make([]int64, len(spacing)), group
		for axis, n := range spacing {
			starts[axis], rest = rest%n, rest/n
		}
		part := func(of expr) expr {
			begin, end := c.ints(starts...), c.ints(repeat(math.MaxInt32, len(spacing))...)
			return c.op("Slice", of, begin, end, c.ints(w.axes...), c.ints(spacing...)).flatten()
		}
		if scattered := zeros.scatter(part(indices), part(c.dy), 0, false); group == 0 {
			g = scattered
		} else {
			g = g.add(scattered)
		}
	}
	return g.reshapeLike(c.x)
}

// averagePoolGrad treats each channel as a separate image that is convolved with a filter of ones.
func averagePoolGrad(c *call) expr {
	w := c.window(c.x)
	single := func(sizes expr) expr { return c.concatInts(c.ints(1, 1), sizes) }
	filter, ones := c.full(single(c.ints(w.kernel...)), 1), c.full(single(c.x.sizes(w.axes...)), 1)

	// Pooling an image of ones and dividing by the window windowSums gives 1/divisor for each window.
	extended := w
	extended.padEnd = w.padEnd.add(c.ints(w.Strides...))
	windowSums := w.cropped(extended.padded(ones).binary("Conv", filter, w.attributes(w.Strides, w.Dilations)...), c.y.sizes(w.axes...))
	dividedDy := c.dy.mul(c.reapply(ones, c.node.Attributes()...).div(windowSums.maximum(c.scalar(1))))
	return w.imageGrad(dividedDy.reshape(c.concatInts(c.ints(-1, 1), c.y.sizes(w.axes...))), filter).reshapeLike(c.x)
}
