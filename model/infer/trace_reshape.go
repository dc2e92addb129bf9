package infer

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/dimtrace"
)

// reshape evaluates a Reshape with a target that keeps each factor in its place among the elements, and returns the factors.
func (f *follower) reshape(c *call) (factors []factor) {
	proven := c.attempt(func() { factors = f.followTarget(c) })
	// A model that computes its target from a length or a height may split that as it likes.
	if !proven && (f.mayBeBatch || !c.in(1).marked().sized) {
		f.note(c, &f.report.Unproven)
	}
	c.evaluate()
	return factors
}

// followTarget ends early where it has no proof.
func (f *follower) followTarget(c *call) []factor {
	in, target := c.shape(0), c.namedList("shape")
	from, given := f.old(in), resolveTarget(c, in, target)
	to, isComputed := resolveTarget(c, from, f.old(target)), slices.ContainsFunc(target, f.has)
	c.need(!c.in(0).marked().lost && dim.Same(dim.Product(from), dim.Product(to)))
	var factors []factor
	for _, x := range f.factorsOf(c.in(0)) {
		places, usual := f.placesAfterReshape(x.place, x.size.With(f.Name, f.Was), from, to)
		c.need(len(places) > 0)
		own := slices.IndexFunc(places, func(p place) bool { return isComputed && sameDims(f.grow(to, []factor{{p, x.size}}), given) })
		if own < 0 {
			own = f.choose(c, places, usual)
		}
		factors = append(factors, factor{places[own], x.size})
	}
	if wanted := f.grow(to, factors); !sameDims(wanted, given) {
		c.need(f.mayBeBatch || !isComputed || !dim.Same(dim.Product(in), dim.Product(given)))
		c.need(c.has(1) && !slices.Contains(wanted, dim.Expr{}))
		c.need(f.want(c, 1, f.encode(c, in, target, wanted)))
		c.replaceList(1, wanted)
	}
	return factors
}

// choose returns the index of the place that the chooser advises, or else of the likeliest.
func (f *follower) choose(c *call, places, usual []place) int {
	if len(places) == 1 {
		return 0
	}
	advice, i := f.choices[c.node], -1
	if advice != nil {
		axis := advice.places[advice.open()[0]].axis
		i = slices.IndexFunc(places, func(p place) bool { return p.axis == axis })
	}
	if i < 0 || advice.guessed || f.followsOne || !slices.ContainsFunc(usual, places[i].equals) {
		f.note(c, &f.report.Assumed)
	}
	return max(i, 0)
}

// grow returns an old shape with the factors at their new sizes.
func (f *follower) grow(old shape, factors []factor) shape {
	grown := slices.Clone(old)
	for _, x := range factors {
		grown[x.axis] = dim.Mul(dim.Div(grown[x.axis], x.size.With(f.Name, f.Was)), x.size)
	}
	return grown
}

// encode returns a target that gives the wanted shape. It changes few entries, and
// prefers a number, a 0 and a -1, in that order, to an entry that is computed.
func (f *follower) encode(c *call, in, target, wanted shape) []dimtrace.Entry {
	entries, given := keepAll(target), resolveTarget(c, in, target)
	plain := func(i int) (dimtrace.Entry, bool) {
		if size, fixed := f.atNewSize(wanted[i]).Int(); fixed {
			return dimtrace.Entry{Constant: size}, true
		}
		return dimtrace.Entry{}, i < len(in) && dim.Same(in[i], wanted[i]) && !c.flag("allowzero")
	}
	rest := slices.Index(target, minusOne)
	for i := range target {
		if target[i].Is(-1) || dim.Same(given[i], wanted[i]) {
			continue
		}
		var ok bool
		if entries[i], ok = plain(i); ok {
			continue
		}
		if rest >= 0 { // only one entry may be -1
			other, isPlain := plain(rest)
			if entries[i], ok = f.entryFor(c, wanted[i]); ok && !isPlain {
				continue
			}
			if !isPlain {
				other, ok = f.entryFor(c, wanted[rest])
				c.need(ok)
			}
			entries[rest] = other
		}
		entries[i], rest = dimtrace.Entry{Constant: -1}, i
	}
	return entries
}

// keepAll returns the entries that leave a list as it is.
func keepAll(list shape) []dimtrace.Entry {
	entries := make([]dimtrace.Entry, len(list))
	for i, d := range list {
		size, fixed := d.Int()
		entries[i] = dimtrace.Entry{Constant: size, Keep: !fixed}
	}
	return entries
}

// atNewSize puts in the dim's new size, if that is a number and final.
func (f *follower) atNewSize(d dim.Expr) dim.Expr {
	if size, fixed := f.Now.Size(); fixed && !f.unfinished {
		return d.With(f.Name, size)
	}
	return d
}

// entryFor returns the entry for a size that is a number, a multiple of an axis of the
// node's first input, or a number plus a multiple of the dim.
func (f *follower) entryFor(c *call, d dim.Expr) (dimtrace.Entry, bool) {
	if size, fixed := f.atNewSize(d).Int(); fixed {
		return dimtrace.Entry{Constant: size}, true
	}
	for axis, size := range c.in(0).shape {
		quotient, exact := dim.Exact(d, size)
		if times, fixed := quotient.Int(); exact && fixed && c.sizesSlot() > 0 {
			return dimtrace.Entry{PerAxis: times, Axis: int64(axis)}, true
		}
	}
	base := d.With(f.Name, 0)
	step, exact := dim.Exact(dim.Sub(d, base), dim.Name(f.Name, 1))
	if numbers, fixed := integers(shape{base, step}); exact && fixed && canCompute(c) {
		return dimtrace.Entry{Constant: numbers[0], PerDim: numbers[1]}, true
	}
	return dimtrace.Entry{}, false
}

// canCompute reports whether nodes can be added that read the dim from an input of the model.
func canCompute(c *call) bool {
	return c.node.Graph().Function() == nil && c.defaultOpset() >= 7
}

// want records a new list for an input, if it can be written.
func (f *follower) want(c *call, slot int, entries []dimtrace.Entry) bool {
	fix := dimtrace.Fix{Node: c.node, Slot: slot, List: entries}
	if fix.Constants() == nil && c.defaultOpset() < 7 {
		return false
	}
	f.wanted = append(f.wanted, fix)
	return true
}

func (c *call) replaceList(slot int, list shape) {
	c.inputs[slot] = tensor(model.Int64, dim.Const(int64(len(list))))
	c.inputs[slot].setIntegers(list...)
}
