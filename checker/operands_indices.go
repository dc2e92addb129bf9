package checker

import (
	"slices"

	"onnxtui/model"
)

func indexOperands() operandTable {
	return operandTable{
		"Gather":                  func(c *operandCheck) { checkIndexRange(c, c.dim(0, c.attrs.Int("axis"))) },
		"GatherElements":          checkElementIndices,
		"Scatter ScatterElements": func(c *operandCheck) { checkElementIndices(c); c.requireSameShape(2, 1) },
		"GatherND":                checkGatherND,
		"ScatterND":               checkScatterND,
		"OneHot":                  func(c *operandCheck) { scalarInputs(1)(c); c.requireShape(2, model.Fixed(2)) },
		"ReverseSequence":         func(c *operandCheck) { c.requireShape(1, c.dim(0, c.attrs.Int("batch_axis"))) },
	}
}

// checkIndexRange requires the constant indices in input 1 to be in range. With several axes, the indices are tuples that have one index
// for each axis.
func checkIndexRange(c *operandCheck, axes ...model.Dim) {
	if !slices.ContainsFunc(axes, func(d model.Dim) bool { return knownSize(d) > 0 }) {
		return
	}
	for i, index := range c.constantInts(1) {
		if size := knownSize(axes[i%len(axes)]); size > 0 && (index < -size || index >= size) {
			c.fail("takes index %d on an axis of %d, which fails in the first run", index, size)
			return
		}
	}
}

func checkElementIndices(c *operandCheck) {
	data, known := c.shape(0)
	indices, alsoKnown := c.shape(1)
	if !known || !alsoKnown {
		return
	}
	fits, rank, indexedAxis := len(data) == len(indices), int64(len(data)), c.attrs.Int("axis")
	for axis := int64(0); fits && axis < rank; axis++ {
		fits = (axis-indexedAxis)%rank == 0 || knownSize(data[axis]) < 0 || knownSize(indices[axis]) <= knownSize(data[axis])
	}
	if !fits {
		c.failInput(1, "to lie within "+shapeText(data)+" on all axes but its own")
	}
	checkIndexRange(c, c.dim(0, indexedAxis))
}

func checkGatherND(c *operandCheck) {
	data, _ := c.shape(0)
	indices, _ := c.shape(1)
	batch, depth := c.attrs.Int("batch_dims"), knownSize(c.dim(1, -1))
	if batch < 0 || batch >= int64(len(indices)) || depth < 0 || depth > int64(len(data))-batch {
		return
	}
	c.asWarnings(func() { c.requireShape(1, slices.Concat(data[:batch], indices[batch:])...) })
	checkIndexRange(c, data[batch:batch+depth]...)
}

func checkScatterND(c *operandCheck) {
	data, known := c.shape(0)
	indices, _ := c.shape(1)
	switch depth := knownSize(c.dim(1, -1)); {
	case !known || depth < 0:
	case depth > int64(len(data)):
		c.failInput(1, "to index no more axes than those of "+shapeText(data))
	default:
		c.requireShape(2, slices.Concat(indices[:len(indices)-1], data[depth:])...)
		checkIndexRange(c, data[:depth]...)
	}
}
