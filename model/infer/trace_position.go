package infer

import (
	"cmp"
	"slices"

	"onnxtui/model/internal/dim"
)

// A dimPosition locates the dim in a tensor. The size of the axis is outer × the dim × an inner size. Outer is measured with
// the dim at its old size.
type dimPosition struct {
	axis  int
	outer dim.Expr
}

func (p dimPosition) equals(q dimPosition) bool {
	return p.axis == q.axis && dim.Same(p.outer, q.outer)
}

// A dimFactor is a factor of an axis size that depends on the dim. Its size is the dim itself, or a size that an operator such
// as Conv computed from the dim.
type dimFactor struct {
	dimPosition
	size dim.Expr
}

func (f dimFactor) equals(g dimFactor) bool {
	return f.dimPosition.equals(g.dimPosition) && dim.Same(f.size, g.size)
}

// positionsAfterReshape returns the possible positions of a factor after a Reshape, most likely first. All sizes are old sizes.
// Reshape keeps the order of elements, so the product of the sizes before the factor stays the same. Only a factor of size 1
// can have several positions. usual holds those that exporters normally produce. Unless allowsUnusual is set, both results
// are the same.
func (t *tracedDim) positionsAfterReshape(p dimPosition, size dim.Expr, from, to shape) (positions, usual []dimPosition) {
	before := dim.Mul(dim.Product(from[:p.axis]), p.outer)
	var alone []dimPosition
	start := one
	for axis, d := range to {
		outer, reached := dim.DivExact(before, start)
		if _, fits := dim.DivExact(d, dim.Mul(outer, size)); reached && fits {
			if positions = append(positions, dimPosition{axis, outer}); d.Is(1) {
				alone = append(alone, dimPosition{axis, outer})
			}
		}
		start = dim.Mul(start, d)
	}
	slices.SortStableFunc(positions, func(a, b dimPosition) int { return cmp.Compare(a.penalty(to), b.penalty(to)) })
	// If the dim fills a whole axis, it usually still does afterwards, unless the Reshape drops some of the 1s around it.
	switch first, count := runOfOnes(from, p.axis); {
	case count == 0 || count > len(alone):
		usual = positions
	case count == len(alone):
		usual = alone[p.axis-first:][:1]
	default:
		usual = alone
	}
	if t.allowsUnusual {
		return positions, usual
	}
	return usual, usual
}

// runOfOnes returns the run of adjacent axes of size 1 that contains axis. The count is 0 if the size of axis is not 1.
func runOfOnes(s shape, axis int) (first, count int) {
	if !s[axis].Is(1) {
		return axis, 0
	}
	for first = axis; first > 0 && s[first-1].Is(1); {
		first--
	}
	for first+count < len(s) && s[first+count].Is(1) {
		count++
	}
	return first, count
}

// penalty ranks the positions of a dim whose old size is 1. The best is a whole axis, then the outer end of an axis, then any other.
func (p dimPosition) penalty(old shape) int {
	switch {
	case old[p.axis].Is(1):
		return 0
	case p.outer.Is(1):
		return 1
	}
	return 2
}

// resolveTarget returns the output shape for a Reshape's target, with each 0 and the -1 resolved.
func resolveTarget(c *call, from, target shape) shape {
	to := slices.Clone(target)
	for i, d := range to {
		if d.Is(0) && !c.flag("allowzero") {
			c.stopUnless(i < len(from))
			to[i] = from[i]
		}
	}
	if inferred := slices.Index(to, minusOne); inferred >= 0 {
		to[inferred] = one
		to[inferred] = dim.Div(dim.Product(from), dim.Product(to))
	}
	return to
}

var minusOne = dim.Const(-1)

func sameDims(a, b shape) bool { return slices.EqualFunc(a, b, dim.Same) }

// itemShape returns the shape of a tensor, or what the items of a sequence have in common.
func (v *value) itemShape() shape {
	if v.inner != nil {
		return v.inner.shape
	}
	return v.shape
}
