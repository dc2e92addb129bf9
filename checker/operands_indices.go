package checker

import (
	"slices"

	"onnxtui/model"
)

func indexOperands() operandTable {
	return operandTable{
		"Gather":                  func(c *operandCheck) { fitIndices(c, c.dim(0, c.settings.Int("axis"))) },
		"GatherElements":          fitElements,
		"Scatter ScatterElements": func(c *operandCheck) { fitElements(c); c.like(2, 1) },
		"GatherND":                fitGatherND,
		"ScatterND":               fitUpdates,
		"OneHot":                  func(c *operandCheck) { single(1)(c); c.shaped(2, model.Fixed(2)) },
		"ReverseSequence":         func(c *operandCheck) { c.shaped(1, c.dim(0, c.settings.Int("batch_axis"))) },
	}
}

// fitIndices requires constant indices, in input 1, to lie within axes, which they address in turn.
func fitIndices(c *operandCheck, axes ...model.Dim) {
	if !slices.ContainsFunc(axes, func(d model.Dim) bool { return number(d) > 0 }) {
		return
	}
	for i, index := range c.integers(1) {
		if size := number(axes[i%len(axes)]); size > 0 && (index < -size || index >= size) {
			c.fail("takes index %d on an axis of %d, which fails in the first run", index, size)
			return
		}
	}
}

func fitElements(c *operandCheck) {
	data, known := c.shape(0)
	indices, alsoKnown := c.shape(1)
	if !known || !alsoKnown {
		return
	}
	fits, rank, own := len(data) == len(indices), int64(len(data)), c.settings.Int("axis")
	for axis := int64(0); fits && axis < rank; axis++ {
		fits = (axis-own)%rank == 0 || number(data[axis]) < 0 || number(indices[axis]) <= number(data[axis])
	}
	if !fits {
		c.misfit(1, "to lie within "+shapeText(data)+" on all axes but its own")
	}
	fitIndices(c, c.dim(0, own))
}

func fitGatherND(c *operandCheck) {
	data, _ := c.shape(0)
	indices, _ := c.shape(1)
	batch, depth := c.settings.Int("batch_dims"), number(c.dim(1, -1))
	if batch < 0 || batch >= int64(len(indices)) || depth < 0 || depth > int64(len(data))-batch {
		return
	}
	c.tolerated(func() { c.shaped(1, slices.Concat(data[:batch], indices[batch:])...) })
	fitIndices(c, data[batch:batch+depth]...)
}

func fitUpdates(c *operandCheck) {
	data, known := c.shape(0)
	indices, _ := c.shape(1)
	switch depth := number(c.dim(1, -1)); {
	case !known || depth < 0:
	case depth > int64(len(data)):
		c.misfit(1, "to reach no deeper than "+shapeText(data))
	default:
		c.shaped(2, slices.Concat(indices[:len(indices)-1], data[depth:])...)
		fitIndices(c, data[:depth]...)
	}
}
