package infer

import (
	"math"
	"slices"

	"onnxtui/model/internal/dim"
)

func indexingRules() family {
	return family{
		"Scatter ScatterElements ScatterND TensorScatter Trilu ReverseSequence": sameShape,

		"Gather":             func(c *call) { gather(c, c.int("axis")) },
		"GatherElements":     func(c *call) { c.copyShape(0, 1) },
		"GatherND":           gatherND,
		"Slice DynamicSlice": slice,
		"Compress":           compress,
		"OneHot":             oneHot,
		"TopK":               topK,
		"Unique":             unique,
		"NonZero": func(c *call) {
			c.setShape(0, make(shape, 2)...)
			c.stopUnless(len(c.shape(0)) > 0) // for a scalar, the specification and the runtime disagree
			c.setShape(0, dim.Const(int64(len(c.shape(0)))), dim.Expr{})
		},
	}
}

func gather(c *call, givenAxis int64) {
	data, indices := c.shapeOfMinRank(0, 1), c.shape(1)
	axis := c.axis(givenAxis, len(data))
	c.setShape(0, slices.Concat(data[:axis], indices, data[axis+1:])...)
	c.propagateData(0, []int{0, 1}, func(at []int64) element {
		size, _ := data[axis].Int()
		index, known := c.in(1).at(at[axis : axis+len(indices)]).integer().Int()
		if !known {
			return element{}
		}
		if index < -size || index >= size {
			c.conflict("index %d is out of range for axis %d of %s", index, axis, c.in(0))
		}
		return c.in(0).at(slices.Concat(at[:axis], []int64{(index + size) % size}, at[axis+len(indices):]))
	})
}

func gatherND(c *call) {
	data, indices := c.shape(0), c.shapeOfMinRank(1, 1)
	depth, known := indices[len(indices)-1].Plus(c.intOr("batch_dims", 0)).Int()
	c.stopUnless(known)
	if depth < 0 || depth > int64(len(data)) {
		c.conflict("the indices %s address %d axes, which does not fit the rank of %s", c.in(1), depth, c.in(0))
	}
	c.setShape(0, slices.Concat(indices[:len(indices)-1], data[depth:])...)
}

func slice(c *call) {
	out := c.shape(0)
	c.setShape(0, make(shape, len(out))...)
	list := c.inputOrAttribute("axes")
	starts, ends, steps := c.inputOrAttribute("starts"), c.inputOrAttribute("ends"), c.inputOrAttribute("steps")
	if steps == nil {
		steps = slices.Repeat(shape{one}, len(starts))
	}
	if len(ends) != len(starts) || len(steps) != len(starts) || list != nil && len(list) != len(starts) || len(starts) > len(out) {
		c.conflict("starts %s, ends %s, axes and steps must have the same length, at most the rank of %s",
			shapeText(starts), shapeText(ends), c.in(0))
	}
	axes := c.axesOrAll(list, len(out))[:len(starts)]
	for i, axis := range axes {
		if steps[i].Is(0) {
			c.conflict("a step cannot be 0")
		}
		// By the specification, going backwards to the largest integer takes nothing. In onnxruntime it goes to the start.
		if c.options.Strict && dim.LessThan(steps[i], zero) && (ends[i].Is(math.MaxInt64) || ends[i].Is(math.MaxInt32)) {
			ends[i] = dim.Expr{}
		}
		starts[i], out[axis] = sliceAxis(out[axis], starts[i], ends[i], steps[i])
	}
	c.setShape(0, out...)
	c.propagateData(0, []int{0}, func(at []int64) element {
		from := slices.Clone(at)
		for i, axis := range axes {
			var known bool
			if from[axis], known = dim.Add(starts[i], steps[i].Times(at[axis])).Int(); !known {
				return element{}
			}
		}
		return c.in(0).at(from)
	})
}

// sliceAxis returns the first index and the length of a slice of one axis.
func sliceAxis(size, start, end, step dim.Expr) (first, length dim.Expr) {
	switch {
	case dim.LessThan(zero, step):
		first = clampIndex(start, size, zero, size)
		return first, dim.Max(dim.CeilDiv(dim.Sub(clampIndex(end, size, zero, size), first), step), zero)
	case dim.LessThan(step, zero):
		last := size.Plus(-1)
		first = clampIndex(start, size, zero, last)
		return first, dim.Max(dim.CeilDiv(dim.Sub(first, clampIndex(end, size, dim.Const(-1), last)), step.Times(-1)), zero)
	}
	return dim.Expr{}, dim.Expr{}
}

// clampIndex resolves an index that may count from the end, and clamps it to the range from low to high.
func clampIndex(index, size, low, high dim.Expr) dim.Expr {
	// Exporters write "to the end" as a billion or more.
	const toEnd = 1_000_000_000
	n, fixed := index.Int()
	_, sizeFixed := size.Int()
	switch {
	case fixed && !sizeFixed && n >= toEnd:
		return high
	case fixed && !sizeFixed && n <= -toEnd:
		return dim.Min(low, high)
	case dim.AtMost(zero, index):
		return dim.Min(index, high)
	case dim.LessThan(index, zero):
		return dim.Min(dim.Max(dim.Add(index, size), low), high)
	}
	return dim.Expr{}
}

func compress(c *call) {
	a, ok := c.attribute("axis")
	if !ok {
		c.setShape(0, dim.Expr{})
		return
	}
	out := c.shape(0)
	out[c.axis(a.Int(), len(out))] = dim.Expr{}
	c.setShape(0, out...)
}

func oneHot(c *call) {
	in, depth := c.shape(0), dim.Expr{}
	if elements := c.in(1).elements(); len(elements) == 1 {
		depth = elements[0].floor()
	}
	c.setShape(0, slices.Insert(in, c.axis(c.int("axis"), len(in)+1), depth)...)
}

func topK(c *call) {
	out, k := c.shape(0), c.scalarInt(1)
	if !c.since(10) {
		k = dim.Const(c.int("k"))
	} else if in := c.in(1); in.ranked && (len(in.shape) != 1 || differentConstants(in.shape[0], one)) {
		c.conflict("its K is %s, and must have the shape [1]", in)
	}
	axis := c.axis(c.int("axis"), len(out))
	if differentConstants(k, out[axis]) && dim.LessThan(out[axis], k) {
		c.conflict("axis %d of %s is smaller than K, which is %s", axis, c.in(0), k)
	}
	out[axis] = k
	c.setShape(0, out...)
	c.setShape(1, out...)
}

func unique(c *call) {
	count := c.newAnonymousDim(0)
	for slot := 1; slot <= 3; slot++ {
		c.setShape(slot, count)
	}
	c.setShape(2, dim.Expr{})
	a, alongAxis := c.attribute("axis")
	if !alongAxis {
		c.setShape(0, count)
		c.setShape(2, dim.Product(c.shape(0)))
		return
	}
	out := c.shape(0)
	axis := c.axis(a.Int(), len(out))
	c.setShape(2, out[axis])
	out[axis] = count
	c.setShape(0, out...)
}
