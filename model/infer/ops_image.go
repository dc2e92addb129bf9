package infer

import (
	"math"
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func imageRules() family {
	return family{
		"Resize Upsample": resize,
		"GridSample":      gridSample,
		"CenterCropPad": func(c *call) {
			out := c.shape(0)
			c.setShape(0, make(shape, len(out))...)
			c.setShape(0, replaceAxes(c, out, c.intList(1))...)
		},
		"AffineGrid": func(c *call) {
			size := c.intList(1)
			c.stopUnless(len(size) > 2)
			batch := c.unifyDims(size[0], c.shapeOfRank(0, 3)[0], 1, 0, "the batch")
			c.setShape(0, slices.Concat(shape{batch}, size[2:], constDims(int64(len(size)-2)))...)
		},
		"RoiAlign": func(c *call) {
			c.setImageShape(c.shapeOfRank(1, 2)[0], c.shapeOfRank(0, 4)[1], constDims(c.int("output_height"), c.int("output_width")), false)
		},
		"MaxRoiPool": func(c *call) {
			c.setImageShape(c.shapeOfRank(1, 2)[0], c.shapeOfRank(0, 4)[1], constDims(c.ints("pooled_shape")...), false)
		},
		"NonMaxSuppression": func(c *call) { c.setShape(0, dim.Expr{}, dim.Const(3)) },
		"ImageDecoder": func(c *call) {
			channels := dim.Const(3)
			if c.text("pixel_format") == "Grayscale" {
				channels = one
			}
			c.setShape(0, dim.Expr{}, dim.Expr{}, channels)
		},
	}
}

func gridSample(c *call) {
	grid := c.shapeOfMinRank(1, 3)
	in := c.shapeOfRank(0, len(grid))
	c.setImageShape(c.unifyDims(in[0], grid[0], 0, 1, "the batch"), in[1], grid[1:len(grid)-1], false)
}

// targetAxes returns the axes that a list of sizes or scales applies to. The list has count entries.
func targetAxes(c *call, rank, count int) []int {
	axes := c.axesOrAll(constDims(c.ints("axes")...), rank)
	if len(axes) != count {
		c.conflict("it has %d sizes or scales for %d axes of %s", count, len(axes), c.in(0))
	}
	return axes
}

func replaceAxes(c *call, in shape, sizes []dim.Expr) shape {
	out := slices.Clone(in)
	for i, axis := range targetAxes(c, len(in), len(sizes)) {
		out[axis] = sizes[i]
	}
	return out
}

func resize(c *call) {
	in := c.shape(0)
	c.setShape(0, make(shape, len(in))...)
	if c.hasInput(3) && len(c.intList(3)) > 0 {
		c.setShape(0, replaceAxes(c, in, keepAspectRatio(c, in, c.intList(3)))...)
		if len(in) >= 4 { // a different batch size would be interpolated like a spatial axis
			c.recordConstraint(in[0], c.out(0).shape[0], false)
		}
		return
	}
	scales := resizeScales(c)
	sizes := make(shape, len(scales))
	for i, axis := range targetAxes(c, len(in), len(scales)) {
		sizes[i] = mulOp.apply(intElement(in[axis]).cast(model.Float32), scales[i], model.Float32).floor()
	}
	c.setShape(0, replaceAxes(c, in, sizes)...)
}

func resizeScales(c *call) []element {
	if a, ok := c.attribute("scales"); ok {
		return readElements(model.NewTensor(a.Floats(), c.listLength("scales")))
	}
	if height, ok := c.attribute("height_scale"); ok {
		width, _ := c.attribute("width_scale")
		return readElements(model.NewTensor([]float32{1, 1, height.Float(), width.Float()}, 4))
	}
	slot := 1
	if c.since(11) {
		slot = 2
	}
	if known := c.in(slot).elements(); known != nil {
		return known
	}
	return make([]element, len(c.intList(slot)))
}

// keepAspectRatio applies keep_aspect_ratio_policy: it adjusts the sizes so that all axes have the same scale.
func keepAspectRatio(c *call, in shape, sizes []dim.Expr) []dim.Expr {
	choose := map[string]func([]float32) float32{
		"not_larger": slices.Min[[]float32], "not_smaller": slices.Max[[]float32],
	}[c.text("keep_aspect_ratio_policy")]
	if choose == nil {
		return sizes
	}
	var from, scales []float32
	for i, axis := range targetAxes(c, len(in), len(sizes)) {
		pair, known := dim.Ints(shape{in[axis], sizes[i]})
		if !known {
			return make(shape, len(sizes))
		}
		from, scales = append(from, float32(pair[0])), append(scales, float32(pair[1])/float32(pair[0]))
	}
	for i := range sizes {
		sizes[i] = floatElement(math.Round(float64(choose(scales) * from[i]))).integer()
	}
	return sizes
}
