package gradient

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

func windowRules() family {
	return family{"Conv": conv, "ConvTranspose": convTranspose, "MaxPool": first(maxPool), "AveragePool": first(averagePool)}
}

// A window slides over the spatial axes of an image, and gives a smaller one.
type window struct {
	*call
	op.Window
	image         operand
	axes, kernel  []int64
	before, after expr // the padding
	groups        int64
}

func (c *call) window(image operand) window {
	w := window{call: c, image: image, kernel: c.node.Ints("kernel_shape"), groups: max(c.node.Int("group"), 1)}
	if len(w.kernel) == 0 {
		if w.kernel = c.in(1).sizes(c.in(1).axesFrom(2)...).known; w.kernel == nil {
			patch.Refuse("the size of its kernel is unknown")
		}
	}
	n := len(w.kernel)
	var err error
	if w.Window, err = c.node.Window(n); err != nil {
		patch.Refuse("%v", err)
	}
	w.axes, w.before, w.after = span(2, 2+n), c.list(w.Pads[:n]...), c.list(w.Pads[n:]...)
	if w.IsSame() {
		total := w.reach().sub(c.list(1))
		if strides := c.list(w.Strides...); slices.Max(w.Strides) > 1 {
			last := image.sizes(w.axes...).sub(c.list(1))
			total = total.sub(last.sub(last.div(strides).mul(strides))).atLeast(c.list(0))
		}
		if w.before, w.after = total.div(c.list(2)), total.sub(total.div(c.list(2))); w.AutoPad == op.SameLower {
			w.before, w.after = w.after, w.before
		}
	}
	return w
}

// reach returns how many elements the kernel spans.
func (w window) reach() expr {
	return w.list(w.kernel...).sub(w.list(1)).mul(w.list(w.Dilations...)).add(w.list(1))
}

func (w window) attributes(strides, dilations []int64) []model.Attribute {
	return []model.Attribute{model.IntsAttr("strides", strides...), model.IntsAttr("dilations", dilations...), model.IntAttr("group", w.groups)}
}

func (w window) padded(image expr) expr {
	return image.pad(w.join(w.list(0, 0), w.before, w.list(0, 0), w.after))
}

func (w window) cropped(image, sizes expr) expr {
	return image.slice(w.list(repeat(0, len(w.axes))...), sizes, w.axes...)
}

// spread takes a result's gradient back through filters to the image. What comes
// out is long enough for any input, and is then cut to this one.
func (w window) spread(dy, filters expr) expr {
	extra := model.IntsAttr("output_padding", w.list(w.Strides...).sub(w.list(1)).known...)
	whole := dy.with("ConvTranspose", filters, append(w.attributes(w.Strides, w.Dilations), extra)...)
	return whole.slice(w.before, w.before.add(w.image.sizes(w.axes...)), w.axes...)
}

// filters returns the gradient of the filters. It convolves the image with the
// result's gradient, in which the batch takes the place of the channels.
func (w window) filters(image, dy expr) expr {
	rank, x := len(w.axes)+2, w.padded(image)
	if w.groups == 1 {
		x = x.swap(rank, 0, 1)
	} else {
		sizes := w.image.sizes(w.axes...).add(w.before).add(w.after)
		perGroup := w.in(1).sizes(1)
		x = x.reshape(w.join(w.list(-1, w.groups), perGroup, sizes)).swap(rank+1, 0, 2).reshape(w.join(perGroup, w.list(-1), sizes))
	}
	g := x.with("Conv", dy.swap(rank, 0, 1), w.attributes(w.Dilations, w.Strides)...)
	return w.cropped(g, w.list(w.kernel...)).swap(rank, 0, 1)
}

func (w window) bias() expr { return w.dy.sumAway(append([]int64{0}, w.axes...)...) }

func conv(c *call, slot int) expr {
	switch w := c.window(c.x); slot {
	case 0:
		return w.spread(c.dy, c.in(1).expr)
	case 1:
		return w.filters(c.x.expr, c.dy)
	default:
		return w.bias()
	}
}

// convTranspose is conv with the roles of the input and the output exchanged.
func convTranspose(c *call, slot int) expr {
	w := c.window(c.y)
	if len(c.node.Ints("output_shape")) > 0 || w.IsSame() {
		patch.Refuse("its rule needs pads, in place of output_shape or auto_pad")
	}
	switch slot {
	case 0:
		return w.cropped(w.padded(c.dy).with("Conv", c.in(1).expr, w.attributes(w.Strides, w.Dilations)...), c.x.sizes(w.axes...))
	case 1:
		return w.filters(c.dy, c.x.expr)
	default:
		return w.bias()
	}
}

// maxPool has the operator say where each maximum lies.
func maxPool(c *call) expr {
	w := c.window(c.x)
	places := c.emit("MaxPool", []expr{c.x.expr}, 2, c.attributesBut("storage_order")...)[1]
	zeros := c.x.zeros().flat()
	if c.Opset >= addingScatterFrom {
		return zeros.scatter(places.flat(), c.dy.flat(), 0, true).shapedLike(c.x)
	}
	// Windows that are so many apart do not overlap, and so need no adding.
	apart := w.reach().sub(c.list(1)).div(c.list(w.Strides...)).add(c.list(1)).known
	phases := int64(1)
	for _, n := range apart {
		if phases *= n; phases > 256 {
			patch.Refuse("that needs ScatterElements of opset %d, and the model has opset %d", addingScatterFrom, c.Opset)
		}
	}
	g := zeros.scatter(places.flat(), c.dy.flat(), 0, false)
	for phase := int64(0); phases > 1 && phase < phases; phase++ {
		starts, rest := make([]int64, len(apart)), phase
		for axis, n := range apart {
			starts[axis], rest = rest%n, rest/n
		}
		part := func(of expr) expr {
			return c.op("Slice", of, c.list(starts...), c.list(repeat(math.MaxInt32, len(apart))...), c.list(w.axes...), c.list(apart...)).flat()
		}
		if share := zeros.scatter(part(places), part(c.dy), 0, false); phase == 0 {
			g = share
		} else {
			g = g.add(share)
		}
	}
	return g.shapedLike(c.x)
}

// averagePool treats each channel as an image of its own, under a filter of ones.
func averagePool(c *call) expr {
	w := c.window(c.x)
	single := func(sizes expr) expr { return c.join(c.list(1, 1), sizes) }
	filter, ones := c.filled(single(c.list(w.kernel...)), 1), c.filled(single(c.x.sizes(w.axes...)), 1)

	// The average of ones, over their sum, is 1 over whatever a window divides by.
	roomy := w
	roomy.after = w.after.add(c.list(w.Strides...))
	sums := w.cropped(roomy.padded(ones).with("Conv", filter, w.attributes(w.Strides, w.Dilations)...), c.y.sizes(w.axes...))
	shares := c.dy.mul(c.again(ones, c.node.Attributes()...).div(sums.atLeast(c.number(1))))
	return w.spread(shares.reshape(c.join(c.list(-1, 1), c.y.sizes(w.axes...))), filter).shapedLike(c.x)
}
