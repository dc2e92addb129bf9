package infer

import (
	"slices"

	"onnxtui/model/internal/dim"
)

func reshapingRules() family {
	return family{
		"Reshape":      reshape,
		"Flatten":      flatten,
		"Squeeze":      squeeze,
		"Unsqueeze":    func(c *call) { unsqueeze(c, c.inputOrAttribute("axes")) },
		"Transpose":    transpose,
		"Expand":       expand,
		"Tile":         tile,
		"Pad":          pad,
		"DepthToSpace": depthToSpace,
		"SpaceToDepth": spaceToDepth,
	}
}

func reshape(c *call) {
	target, in := c.inputOrAttribute("shape"), c.in(0)
	c.stopUnless(target != nil)
	out, inferred := slices.Clone(target), -1
	for i, d := range target {
		switch {
		case d.Is(0) && !c.flag("allowzero") && !in.ranked:
			out[i] = dim.Expr{}
		case d.Is(0) && !c.flag("allowzero") && i >= len(in.shape):
			c.conflict("the 0 in %s copies axis %d, which %s does not have", shapeText(target), i, in)
		case d.Is(0) && !c.flag("allowzero"):
			out[i] = in.shape[i]
		case d.Is(-1) && inferred < 0:
			out[i], inferred = dim.Expr{}, i
		case dim.LessThan(d, zero):
			c.conflict("the shape %s may hold one -1, and no other negative number", shapeText(target))
		case c.options.Strict && mayBeZeroOrMinusOne(c, d, i):
			out[i] = dim.Expr{}
		}
	}
	// A single unknown entry is also determined by the others, unless one of those is 0.
	mayBeEmpty := c.options.Strict && slices.ContainsFunc(out, func(d dim.Expr) bool { return d.Known() && !dim.AtMost(one, d) })
	if unknowns := slices.DeleteFunc(slices.Clone(out), dim.Expr.Known); len(unknowns) == 1 && inferred < 0 && !mayBeEmpty {
		inferred = slices.Index(out, dim.Expr{})
	}
	if in.ranked {
		matchElementCount(c, out, inferred, target)
	}
	c.setReshaped(out)
}

// mayBeZeroOrMinusOne reports whether an entry of a Reshape's target might be -1 at run time, or a 0 that copies a different dim.
func mayBeZeroOrMinusOne(c *call, entry dim.Expr, axis int) bool {
	in := c.in(0)
	copiesAnother := !c.flag("allowzero") && (!in.ranked || axis < len(in.shape) && !dim.Same(entry, in.shape[axis]))
	return !dim.AtMost(zero, entry) || copiesAnother && !dim.AtMost(one, entry)
}

// matchElementCount checks that out has as many elements as the input. If inferred is not negative, it computes the size of that axis
// instead.
func matchElementCount(c *call, out shape, inferred int, target shape) {
	from, to := slices.Clone(c.in(0).shape), shape{}
	for i, d := range out {
		if at := slices.IndexFunc(from, func(e dim.Expr) bool { return dim.Same(d, e) }); at >= 0 && !d.Is(0) {
			from = slices.Delete(from, at, at+1)
		} else if i != inferred {
			to = append(to, d)
		}
	}
	have, want := dim.Product(from), dim.Product(to)
	if inferred < 0 && differentConstants(have, want) || inferred >= 0 && differentConstants(dim.Mod(have, want), zero) {
		c.conflict("%s cannot be reshaped to %s", c.in(0), shapeText(target))
	}
	if inferred >= 0 {
		out[inferred] = dim.Div(have, want)
	} else {
		c.recordConstraint(have, want, false)
	}
}

func flattenAxis(c *call) int {
	axis, err := c.attributes().FlattenAxis(c.rank(0))
	c.check(err)
	return axis
}

func flatten(c *call) {
	c.setShape(0, make(shape, 2)...)
	in, axis := c.shape(0), flattenAxis(c)
	c.setReshaped(shape{dim.Product(in[:axis]), dim.Product(in[axis:])})
}

func squeeze(c *call) {
	in, list := c.shape(0), c.inputOrAttribute("axes")
	axes := c.axes(list, len(in))
	var out shape
	for i, d := range in {
		switch listed := slices.Contains(axes, i); {
		case listed && differentConstants(d, one):
			c.conflict("axis %d of %s cannot be squeezed, since it is not 1", i, c.in(0))
		case listed:
			c.recordConstraint(d, one, false)
		case len(list) == 0 && d.Is(1):
		default:
			c.stopUnless(len(list) > 0 || dim.Differ(d, one))
			out = append(out, d)
		}
	}
	// For an empty list, the specification and the runtime disagree.
	c.stopUnless(list == nil || len(list) > 0 || len(out) == len(in))
	c.setReshaped(out)
}

func unsqueeze(c *call, list []dim.Expr) {
	in := c.shape(0)
	c.stopUnless(list != nil)
	out := make(shape, len(in)+len(list))
	if _, known := dim.Ints(list); !known {
		c.setShape(0, out...)
		return
	}
	axes := slices.Sorted(slices.Values(c.axes(list, len(out))))
	if len(slices.Compact(slices.Clone(axes))) < len(axes) {
		c.conflict("the axes %s contain the same axis twice", shapeText(list))
	}
	for _, axis := range axes {
		in = slices.Insert(in, axis, one)
	}
	c.setReshaped(in)
}

func permutation(c *call, rank int) []int {
	perm, err := c.attributes().Permutation(rank)
	c.check(err)
	return perm
}

func permuted(in shape, perm []int) shape {
	out := make(shape, len(perm))
	for i, axis := range perm {
		out[i] = in[axis]
	}
	return out
}

func transpose(c *call) {
	rank := len(c.ints("perm"))
	if rank == 0 {
		rank = c.rank(0)
	}
	in, perm := c.shapeOfRank(0, rank), permutation(c, rank)
	c.setShape(0, permuted(in, perm)...)
	c.propagateData(0, []int{0}, func(at []int64) element {
		from := make([]int64, len(at))
		for i, axis := range perm {
			from[axis] = at[i]
		}
		return c.in(0).at(from)
	})
}

func expand(c *call) {
	target := c.intList(1)
	for i, d := range target {
		if d.Is(-1) { // not allowed, but some exporters mean "keep" by it
			target[i] = dim.Expr{}
		}
	}
	c.setShape(0, c.broadcast(c.shape(0), target)...)
	c.propagateData(0, []int{0}, c.in(0).at)
}

func tile(c *call) {
	in := c.shape(0)
	out := make(shape, len(in))
	c.setShape(0, out...)
	c.stopUnless(c.since(6))
	repeats := c.intList(1)
	if len(repeats) != len(in) {
		c.conflict("%s needs a repeat for each axis, not %s", c.in(0), shapeText(repeats))
	}
	for i := range out {
		out[i] = dim.Mul(in[i], repeats[i])
	}
	c.propagateData(0, []int{0}, func(at []int64) element {
		sizes, _ := c.in(0).staticShape()
		for i, size := range sizes {
			sizes[i] = at[i] % size
		}
		return c.in(0).at(sizes)
	})
}

func pad(c *call) {
	out := c.shape(0)
	c.setShape(0, make(shape, len(out))...)
	axes := c.axesOrAll(c.inputOrAttribute("axes"), len(out))
	pads := append(c.inputOrAttribute("pads"), constDims(c.ints("paddings")...)...)
	if len(pads) != 2*len(axes) {
		c.conflict("padding %d axes of %s takes %d numbers, not %s", len(axes), c.in(0), 2*len(axes), shapeText(pads))
	}
	for i, axis := range axes {
		out[axis] = dim.Add(out[axis], dim.Add(pads[i], pads[i+len(axes)]))
	}
	c.setShape(0, out...)
}

// divideDim returns d / n, and reports a conflict if d is not a multiple of n.
func (c *call) divideDim(d dim.Expr, n int64, what string) dim.Expr {
	if n <= 0 || differentConstants(dim.Mod(d, dim.Const(n)), zero) {
		c.conflict("%s is not divisible by %s (%d); its input is %s", d, what, n, c.in(0))
	}
	return dim.Div(d, dim.Const(n))
}

func depthToSpace(c *call) {
	in, block := c.shapeOfRank(0, 4), c.int("blocksize")
	channels := c.divideDim(c.divideDim(in[1], block, "the block size"), block, "the block size")
	c.setShape(0, in[0], channels, in[2].Times(block), in[3].Times(block))
}

func spaceToDepth(c *call) {
	in, block := c.shapeOfRank(0, 4), c.int("blocksize")
	height, width := c.divideDim(in[2], block, "the block size"), c.divideDim(in[3], block, "the block size")
	c.setShape(0, in[0], in[1].Times(block).Times(block), height, width)
}
