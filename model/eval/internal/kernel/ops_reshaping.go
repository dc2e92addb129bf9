package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
)

func reshapingKernels() family {
	return family{
		"Identity MemcpyFromHost MemcpyToHost": identity,

		"Shape": func(c *call) {
			dims := c.in(0).Shape.Dims()
			first, count := op.SliceRange(int64(len(dims)), c.Int("start"), c.IntOr("end", int64(len(dims))), 1)
			c.set(0, vector(dims[first:][:count]))
		},
		"Size":    func(c *call) { c.set(0, array.Of([]int64{int64(c.in(0).Len())})) },
		"Reshape": reshape, "Flatten": flatten, "Squeeze": squeeze, "Unsqueeze": unsqueeze,
		"Transpose": func(c *call) {
			perm, err := c.Permutation(c.in(0).Rank())
			c.checkAgainstInput(err)
			c.set(0, c.transpose(c.in(0), perm...))
		},
		"Expand": func(c *call) {
			shape := c.shapeInput(1)
			c.checkShape(shape)
			c.set(0, c.expand(c.in(0), c.broadcast(c.in(0).Shape, shape)))
		},
		"Tile": tile, "DepthToSpace": depthToSpace, "SpaceToDepth": spaceToDepth,
	}
}

// reshapeTo sets the output to the input's elements in another shape.
func (c *call) reshapeTo(shape array.Shape) {
	c.checkShape(shape)
	c.set(0, c.in(0).Reshaped(shape...))
}

func reshape(c *call) {
	x := c.in(0)
	target, _ := c.inputOrAttribute("shape")
	c.require(len(target) <= maxRank, "its result would have %d axes, and the limit is %d", len(target), maxRank)
	shape, inferred := array.ShapeOf(target), -1
	for axis, size := range shape {
		switch {
		case size == -1 && inferred < 0:
			shape[axis], inferred = 1, axis
		case size < 0:
			c.fail("its target shape %s may hold one -1, and no other negative size", array.ShapeOf(target))
		case size == 0 && !c.Flag("allowzero"):
			c.require(axis < x.Rank(), "the 0 in its target shape %s copies an axis that %s lacks", array.ShapeOf(target), c.operand(0))
			shape[axis] = x.Shape[axis]
		}
	}
	if inferred >= 0 {
		c.require(shape.Len() > 0,
			"the -1 in its target shape %s is undefined, since another size is 0; its input is %s", array.ShapeOf(target), c.operand(0))
		shape[inferred] = x.Len() / shape.Len()
	}
	if shape.Len() != x.Len() {
		c.fail("%s has %d elements, which do not fit the target shape %s", c.operand(0), x.Len(), array.ShapeOf(target))
	}
	c.reshapeTo(shape)
}

func flatten(c *call) {
	shape := c.in(0).Shape
	axis, err := c.FlattenAxis(len(shape))
	c.checkAgainstInput(err)
	c.reshapeTo(array.Shape{shape[:axis].Len(), shape[axis:].Len()})
}

func squeeze(c *call) {
	list, _ := c.inputOrAttribute("axes")
	axes, err := op.Axes(list, c.in(0).Rank())
	c.checkAgainstInput(err)
	var shape array.Shape
	for axis, size := range c.in(0).Shape {
		named := slices.Contains(axes, axis)
		c.require(!named || size == 1, "axis %d of %s cannot be squeezed, since its size is not 1", axis, c.operand(0))
		if !named && (size != 1 || len(axes) > 0) {
			shape = append(shape, size)
		}
	}
	c.reshapeTo(shape)
}

func unsqueeze(c *call) {
	list, _ := c.inputOrAttribute("axes")
	shape := slices.Clone(c.in(0).Shape)
	c.require(len(list) <= maxRank, "it adds %d axes, and the limit is %d", len(list), maxRank)
	for _, axis := range slices.Sorted(slices.Values(c.axes(list, len(shape)+len(list)))) {
		shape = slices.Insert(shape, axis, 1)
	}
	c.reshapeTo(shape)
}

func tile(c *call) {
	x := c.in(0)
	var repeats array.Shape
	if c.Since(6) {
		c.inOfLen(1, x.Rank())
		repeats = c.shapeInput(1)
	} else {
		repeats = alongAxis(int(c.scalarInt(1)), c.axis(c.scalarInt(2), x.Rank()), x.Rank())
	}
	c.checkShape(repeats)
	// Each axis is preceded by one along which the input repeats.
	var view array.Layout
	shape := make(array.Shape, x.Rank())
	for axis, stride := range x.Shape.Layout().Strides {
		view.Shape, view.Strides = append(view.Shape, repeats[axis], x.Shape[axis]), append(view.Strides, 0, stride)
		shape[axis] = view.Shape[2*axis:].Len()
	}
	y := c.zeros(x.Elem, shape...)
	c.copy(y, view.Shape.Layout(), x, view)
	c.set(0, y)
}

func depthToSpace(c *call) {
	x, block := c.inOfRank(0, 4), c.positiveInt("blocksize")
	n, depth, height, width := x.Shape[0], x.Shape[1], x.Shape[2], x.Shape[3]
	c.require(depth%(block*block) == 0, "the channels of %s do not divide into blocks of %d by %[2]d", c.operand(0), block)
	depth /= block * block
	view := array.Shape{n, block, block, depth, height, width}.Layout().Transposed(0, 3, 4, 1, 5, 2)
	if c.Since(11) && c.enumAttribute("mode", "DCR", "CRD") == "CRD" {
		view = array.Shape{n, depth, block, block, height, width}.Layout().Transposed(0, 1, 4, 2, 5, 3)
	}
	c.set(0, c.view(x, view).Reshaped(n, depth, height*block, width*block))
}

func spaceToDepth(c *call) {
	x, block := c.inOfRank(0, 4), c.positiveInt("blocksize")
	n, depth, height, width := x.Shape[0], x.Shape[1], x.Shape[2], x.Shape[3]
	c.require(height%block == 0 && width%block == 0, "%s does not divide into blocks of %d by %[2]d", c.operand(0), block)
	view := array.Shape{n, depth, height / block, block, width / block, block}.Layout().Transposed(0, 3, 5, 1, 2, 4)
	c.set(0, c.view(x, view).Reshaped(n, depth*block*block, height/block, width/block))
}
