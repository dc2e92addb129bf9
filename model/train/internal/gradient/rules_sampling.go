package gradient

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

func samplingRules() ruleTable {
	return ruleTable{"Resize Upsample": firstInputRule(resizeGrad), "GridSample": gridSampleGrad}
}

// resizeGrad multiplies each axis that changes by the transpose of the matrix that interpolates along it.
func resizeGrad(c *call) expr {
	if c.node.Text("coordinate_transformation_mode") == "tf_crop_and_resize" {
		patch.Refuse("its gradient rule does not support tf_crop_and_resize")
	}
	if c.node.Text("mode") == "nearest" && c.Opset >= scatterAddSince {
		return c.gradByIndexTracing(model.Int32, true)
	}
	if policy := c.node.Text("keep_aspect_ratio_policy"); policy != "" && policy != "stretch" {
		patch.Refuse("its gradient rule does not support the keep_aspect_ratio_policy %s", policy)
	}
	rank, axes := c.x.rank(), c.node.Ints("axes")
	if len(axes) == 0 {
		axes = op.Range(0, rank)
	}
	slot, _ := c.node.InputSlot("scales")
	sizesSlot, takesSizes := c.node.InputSlot("sizes")
	usesSizes := takesSizes && c.hasInput(sizesSlot)
	if usesSizes {
		slot = sizesSlot
	}
	g, scales := c.dy, c.constantElements(slot)
	for i, axis := range axes {
		axis = c.x.axis(axis)
		keepsSize := c.y.Ranked && c.x.Shape[axis] == c.y.Shape[axis] && c.x.Shape[axis] != model.Dim{}
		if usesSizes && keepsSize || !usesSizes && len(scales) > i && scales[i] == "1" {
			continue
		}
		matrix := c.interpolationMatrix(c.x.sizes(axis), slot, usesSizes, c.in(slot).original.binary("Gather", c.ints(int64(i))))
		if last := rank - 1; int(axis) == last {
			g = g.matMul(matrix.transpose(1, 0))
		} else {
			g = g.swapAxes(rank, int(axis), last).matMul(matrix.transpose(1, 0)).swapAxes(rank, int(axis), last)
		}
	}
	return g
}

// interpolationMatrix finds the interpolation weights along one axis by applying the operator to an identity matrix. amount is the
// scale or the size, and slot is the input that takes it. Each row of the matrix is a channel of an image. The image's height is
// doubled, because onnxruntime ignores the scales and copies an image whose size does not change.
func (c *call) interpolationMatrix(size expr, slot int, usesSizes bool, amount expr) expr {
	identity := c.full(c.concatInts(size, size), 0).unary("EyeLike").unsqueeze(0, 2)
	inputs := append([]expr{identity}, c.originalInputs()[1:]...)
	if inputs[slot] = c.concat(0, c.constant(model.NewTensor([]float32{1, 1, 2}, 3)), amount); usesSizes {
		inputs[slot] = c.concat(0, c.ints(1), size, c.ints(2), amount)
	}
	return c.emit(c.node.OpType(), inputs, 1, c.attributesExcept("axes")...)[0].indexAxis(2, 0).indexAxis(0, 0)
}

// gridSampleGrad handles the four pixels around each point. Points have the shape [batch, count, 2], with x before y.
func gridSampleGrad(c *call, slot int) expr {
	padding := c.node.Text("padding_mode")
	if c.x.rank() != 4 || !slices.Contains([]string{"linear", "bilinear"}, c.node.Text("mode")) || padding == "reflection" {
		patch.Refuse("its gradient rule supports only bilinear sampling of images, with zeros or the border as padding")
	}
	sizes := c.x.sizes(3, 2).cast(c.elem)
	last, scale := sizes.addScalar(-1), sizes.addScalar(-float64(c.node.Int("align_corners"))).mulScalar(0.5)
	clamped := func(v expr) expr { return v.binary("Min", last).binary("Max", c.scalar(0)) }
	points := c.in(1).reshape(c.ints(0, -1, 2)).mul(scale).add(last.mulScalar(0.5))
	if padding == "border" {
		scale, points = scale.zeroUnless(points.binary("Equal", clamped(points))), clamped(points)
	}
	topLeft := points.unary("Floor")
	pixels, dy := c.x.reshape(c.ints(0, 0, -1)), c.dy.reshape(c.ints(0, 0, -1))
	swapLastAxes := func(v expr) expr { return v.transpose(0, 2, 1) }
	pair := func(x, y float64) expr { return c.constant(c.tensor([]float64{x, y}, 2)) }
	g := c.full(pixels.unary("Shape"), 0)
	if slot == 1 {
		g = expr{}
	}
	for _, corner := range [][2]float64{{0, 0}, {1, 0}, {0, 1}, {1, 1}} {
		at := topLeft.add(pair(corner[0], corner[1]))
		inside := at.binary("Equal", clamped(at)).cast(c.elem)
		weights := points.sub(at).unary("Abs").subFrom(1).mul(inside).split(2, 2)
		indices := clamped(at).cast(model.Int64).mul(c.concatInts(c.ints(1), c.x.sizes(3))).sum(2)
		indices = swapLastAxes(indices).binary("Expand", dy.unary("Shape"))
		if slot == 0 {
			g = g.scatter(indices, dy.mul(swapLastAxes(weights[0].mul(weights[1]))), 2, true)
			continue
		}
		weightGradient := swapLastAxes(pixels.binary("GatherElements", indices, model.IntAttr("axis", 2)).mul(dy).sum(1))
		g = sumOf(g, c.concat(2, weights[1], weights[0]).mul(inside).mul(pair(2*corner[0]-1, 2*corner[1]-1)).mul(weightGradient))
	}
	if slot == 1 {
		g = g.mul(scale)
	}
	return g.reshapeLike(c.in(slot))
}
