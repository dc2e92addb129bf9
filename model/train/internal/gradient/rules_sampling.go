package gradient

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

func samplingRules() family {
	return family{"Resize Upsample": first(resize), "GridSample": gridSample}
}

// resize multiplies each axis that changes by the transpose of the matrix that interpolates along it.
func resize(c *call) expr {
	if c.node.Text("coordinate_transformation_mode") == "tf_crop_and_resize" {
		patch.Refuse("its rule does not cover tf_crop_and_resize")
	}
	if c.node.Text("mode") == "nearest" && c.Opset >= addingScatterFrom {
		return c.traced(model.Int32, true)
	}
	if policy := c.node.Text("keep_aspect_ratio_policy"); policy != "" && policy != "stretch" {
		patch.Refuse("its rule does not cover the keep_aspect_ratio_policy %s", policy)
	}
	rank, axes := c.x.rank(), c.node.Ints("axes")
	if len(axes) == 0 {
		axes = span(0, rank)
	}
	slot, _ := c.node.InputSlot("scales")
	sizesSlot, takesSizes := c.node.InputSlot("sizes")
	bySize := takesSizes && c.has(sizesSlot)
	if bySize {
		slot = sizesSlot
	}
	g, scales := c.dy, c.elements(slot)
	for i, axis := range axes {
		axis = c.x.axis(axis)
		keepsSize := c.y.Ranked && c.x.Shape[axis] == c.y.Shape[axis] && c.x.Shape[axis] != model.Dim{}
		if bySize && keepsSize || !bySize && len(scales) > i && scales[i] == "1" {
			continue
		}
		matrix := c.interpolation(c.x.sizes(axis), slot, bySize, c.in(slot).original.with("Gather", c.list(int64(i))))
		if last := rank - 1; int(axis) == last {
			g = g.matMul(matrix.transpose(1, 0))
		} else {
			g = g.swap(rank, int(axis), last).matMul(matrix.transpose(1, 0)).swap(rank, int(axis), last)
		}
	}
	return g
}

// interpolation has the operator itself resize the rows of an identity matrix, by a scale or to a size that it takes at a slot. Each row
// is a channel of an image, whose height doubles because onnxruntime copies an image that keeps its size, whatever the scales.
func (c *call) interpolation(size expr, slot int, bySize bool, amount expr) expr {
	identity := c.filled(c.join(size, size), 0).apply("EyeLike").unsqueeze(0, 2)
	inputs := append([]expr{identity}, c.originals()[1:]...)
	if inputs[slot] = c.concat(0, c.constant(model.NewTensor([]float32{1, 1, 2}, 3)), amount); bySize {
		inputs[slot] = c.concat(0, c.list(1), size, c.list(2), amount)
	}
	return c.emit(c.node.OpType(), inputs, 1, c.attributesBut("axes")...)[0].pick(2, 0).pick(0, 0)
}

// gridSample goes over the four pixels around each point. Points are [batch, count, 2], with x before y.
func gridSample(c *call, slot int) expr {
	padding := c.node.Text("padding_mode")
	if c.x.rank() != 4 || !slices.Contains([]string{"linear", "bilinear"}, c.node.Text("mode")) || padding == "reflection" {
		patch.Refuse("its rule covers only bilinear sampling of images, with zeros or the border as padding")
	}
	sizes := c.x.sizes(3, 2).cast(c.elem)
	last, stretch := sizes.plus(-1), sizes.plus(-float64(c.node.Int("align_corners"))).times(0.5)
	clamped := func(w expr) expr { return w.with("Min", last).with("Max", c.number(0)) }
	points := c.in(1).reshape(c.list(0, -1, 2)).mul(stretch).add(last.times(0.5))
	if padding == "border" {
		stretch, points = stretch.only(points.with("Equal", clamped(points))), clamped(points)
	}
	first := points.apply("Floor")
	pixels, dy := c.x.reshape(c.list(0, 0, -1)), c.dy.reshape(c.list(0, 0, -1))
	byChannel := func(w expr) expr { return w.transpose(0, 2, 1) }
	pair := func(x, y float64) expr { return c.constant(c.tensor([]float64{x, y}, 2)) }
	g := c.filled(pixels.apply("Shape"), 0)
	if slot == 1 {
		g = expr{}
	}
	for _, corner := range [][2]float64{{0, 0}, {1, 0}, {0, 1}, {1, 1}} {
		at := first.add(pair(corner[0], corner[1]))
		inside := at.with("Equal", clamped(at)).cast(c.elem)
		shares := points.sub(at).apply("Abs").from(1).mul(inside).split(2, 2)
		places := clamped(at).cast(model.Int64).mul(c.join(c.list(1), c.x.sizes(3))).sum(2)
		places = byChannel(places).with("Expand", dy.apply("Shape"))
		if slot == 0 {
			g = g.scatter(places, dy.mul(byChannel(shares[0].mul(shares[1]))), 2, true)
			continue
		}
		effect := byChannel(pixels.with("GatherElements", places, model.IntAttr("axis", 2)).mul(dy).sum(1))
		g = sumOf(g, c.concat(2, shares[1], shares[0]).mul(inside).mul(pair(2*corner[0]-1, 2*corner[1]-1)).mul(effect))
	}
	if slot == 1 {
		g = g.mul(stretch)
	}
	return g.shapedLike(c.in(slot))
}
