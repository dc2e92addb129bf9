package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
)

// gather reads only the needed rows of a large initializer from its file, if that is faster than reading the whole initializer.
func gather(c *call) {
	data, indices := c.value(0).Type(), input[int64](c, 1)
	dims := make(array.Shape, len(data.Shape))
	for axis, d := range data.Shape {
		size, _ := d.Size()
		dims[axis] = int(size)
	}
	axis, positions := c.axis(c.Int("axis"), len(dims)), scratch[int](c, len(indices.data))
	c.parallelFor(len(positions), 4, func(i int) { positions[i] = c.normalizeIndexIn(indices.data[i], axis, int64(dims[axis])) })
	shape := slices.Concat(dims[:axis], indices.shape, dims[axis+1:])
	c.checkShape(shape)

	const readCost = 1024 // in elements
	lazy, isLazy := c.value(0).(array.LazyTensor)
	switch outer, size, inner := dims.SplitAt(axis); {
	case !isLazy:
		c.set(0, c.takeAlong(c.in(0), axis, positions).Reshaped(shape...))
	case outer == 1 && inner*data.Elem.Bits()%8 == 0 && len(positions)*(inner+readCost) < size*inner:
		y := c.uninitialized(data.Elem, shape...)
		c.parallelFor(len(positions), inner+readCost, func(i int) {
			c.checkRead(lazy.ReadAt(c.host.Context(), y.Range(i*inner, (i+1)*inner), positions[i]*inner))
		})
		c.set(0, y)
	default:
		x, err := c.host.Read(lazy.Tensor)
		c.checkRead(err)
		c.set(0, c.takeAlong(x, axis, positions).Reshaped(shape...))
	}
}

func (c *call) checkRead(err error) {
	if err != nil {
		c.fail("the weight %s cannot be read: %w", c.operand(0), err)
	}
}
