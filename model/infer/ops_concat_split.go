package infer

import (
	"fmt"
	"slices"

	"onnxtui/model/internal/dim"
)

func concatSplitRules() family {
	return family{
		"Concat": func(c *call) { concat(c, c.allInputs()) },
		"Split":  split,
	}
}

func concat(c *call, slots []int) {
	ranked := slices.IndexFunc(slots, func(slot int) bool { return c.in(slot).ranked })
	c.stopUnless(ranked >= 0)
	first := slots[ranked]
	out := c.shape(first)
	axis := c.axis(c.intOr("axis", 1), len(out))
	out[axis] = zero
	for _, slot := range slots {
		for i, d := range c.shapeOfRank(slot, len(out)) {
			switch {
			case i == axis:
				out[i] = dim.Add(out[i], d)
			case differentConstants(out[i], d):
				c.unifyDims(out[i], d, first, slot, fmt.Sprint("axis ", i))
			default:
				out[i] = c.unifyDims(out[i], d, first, slot, "")
			}
		}
	}
	if c.options.Strict {
		dropUnprovenDims(c, slots, out, axis)
	}
	c.setShape(0, out...)
	c.stopUnless(slices.ContainsFunc(slots, func(slot int) bool { return c.in(slot).data != nil }))
	c.propagateData(0, nil, func(at []int64) element {
		at = slices.Clone(at)
		for _, slot := range slots {
			size, _ := c.shape(slot)[axis].Int()
			if at[axis] < size {
				return c.in(slot).at(at)
			}
			at[axis] -= size
		}
		return element{}
	})
}

// dropUnprovenDims makes a dim of a Concat's output unknown, unless all inputs have that dim, or an input that is surely not
// empty on the concatenated axis has it. Runtimes skip an empty input without checking its other dims.
func dropUnprovenDims(c *call, slots []int, out shape, axis int) {
	for i := range out {
		isShared, isProven := true, i == axis
		for _, slot := range slots {
			operand := c.shapeOfRank(slot, len(out))
			has := dim.Same(operand[i], out[i])
			isShared, isProven = isShared && has, isProven || has && dim.AtMost(one, operand[axis])
		}
		if !isShared && !isProven {
			out[i] = dim.Expr{}
		}
	}
}

func split(c *call) {
	in := c.shape(0)
	axis := c.axis(c.intOr("axis", 0), len(in))
	setSizes := func(sizes []dim.Expr) {
		for slot, size := range sizes {
			c.setShape(slot, slices.Replace(slices.Clone(in), axis, axis+1, size)...)
		}
	}
	c.stopUnless(len(c.outputs) > 0)
	setSizes(make(shape, len(c.outputs)))
	sizes := splitSizes(c, in[axis])
	setSizes(sizes)
	start := zero
	for slot, size := range sizes {
		if offset, known := start.Int(); known {
			c.propagateData(slot, []int{0}, func(at []int64) element {
				return c.in(0).at(slices.Replace(slices.Clone(at), axis, axis+1, at[axis]+offset))
			})
		}
		start = dim.Add(start, size)
	}
	if differentConstants(start, in[axis]) {
		c.conflict("the split sizes %s do not add up to axis %d of %s", shapeText(sizes), axis, c.in(0))
	}
	c.recordConstraint(start, in[axis], false)
}

func splitSizes(c *call, total dim.Expr) []dim.Expr {
	parts := int64(len(c.outputs))
	sizes := c.inputOrAttribute("split")
	if c.options.tracer != nil && c.hasInput(1) { // after a fix, the tracer passes the attribute as this input too
		sizes = c.intList(1)
	}
	if len(sizes) > 0 {
		if len(sizes) != len(c.outputs) {
			c.conflict("it has %d outputs, but its split sizes are %s", parts, shapeText(sizes))
		}
		return sizes
	}
	if _, uneven := c.attribute("num_outputs"); !uneven {
		return slices.Repeat(shape{c.divideDim(total, parts, "the number of outputs")}, len(c.outputs))
	}
	size := dim.CeilDiv(total, dim.Const(parts))
	return append(slices.Repeat(shape{size}, len(c.outputs)-1), dim.Sub(total, size.Times(parts-1)))
}
