package infer

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/dimtrace"
)

// visitReshape infers a Reshape with a target that keeps each factor's position in the flat order of elements. It returns the
// output's factors.
func (p *propagator) visitReshape(c *call) (factors []dimFactor) {
	proven := c.try(func() { factors = p.fixReshapeTarget(c) })
	// A target that is computed from a length or a height needs no proof: the model may split such a dim in any way.
	if !proven && (p.mayBeBatch || !c.in(1).traceInfo().dependsOnSize) {
		p.addFinding(c, &p.report.Unproven)
	}
	c.evaluate()
	return factors
}

// fixReshapeTarget adds a fix if the target needs one. It stops like a rule if it cannot prove the target correct.
func (p *propagator) fixReshapeTarget(c *call) []dimFactor {
	in, target := c.shape(0), c.inputOrAttribute("shape")
	from, given := p.oldShape(in), resolveTarget(c, in, target)
	to, isComputed := resolveTarget(c, from, p.oldShape(target)), slices.ContainsFunc(target, p.containsDim)
	c.stopUnless(!c.in(0).traceInfo().shapeUnknown && dim.Same(dim.Product(from), dim.Product(to)))
	var factors []dimFactor
	for _, factor := range p.factorsOf(c.in(0)) {
		positions, usual := p.positionsAfterReshape(factor.dimPosition, factor.size.SubstituteName(p.Name, p.Was), from, to)
		c.stopUnless(len(positions) > 0)
		chosen := slices.IndexFunc(positions, func(position dimPosition) bool {
			return isComputed && sameDims(p.newShape(to, []dimFactor{{position, factor.size}}), given)
		})
		if chosen < 0 {
			chosen = p.choosePosition(c, positions, usual)
		}
		factors = append(factors, dimFactor{positions[chosen], factor.size})
	}
	if wanted := p.newShape(to, factors); !sameDims(wanted, given) {
		c.stopUnless(p.mayBeBatch || !isComputed || !dim.Same(dim.Product(in), dim.Product(given)))
		c.stopUnless(c.hasInput(1) && !slices.Contains(wanted, dim.Expr{}))
		c.stopUnless(p.addListFix(c, 1, p.encodeTarget(c, in, target, wanted)))
		c.replaceList(1, wanted)
	}
	return factors
}

// choosePosition returns the index of the position that the [positionSolver] chose, or else of the most likely position.
func (p *propagator) choosePosition(c *call, positions, usual []dimPosition) int {
	if len(positions) == 1 {
		return 0
	}
	solved, i := p.solved[c.node], -1
	if solved != nil {
		axis := solved.positions[solved.remaining()[0]].axis
		i = slices.IndexFunc(positions, func(position dimPosition) bool { return position.axis == axis })
	}
	if i < 0 || solved.guessed || p.followsLeadingOne || !slices.ContainsFunc(usual, positions[i].equals) {
		p.addFinding(c, &p.report.Assumed)
	}
	return max(i, 0)
}

// newShape returns an old shape with the factors at their new sizes.
func (p *propagator) newShape(old shape, factors []dimFactor) shape {
	resized := slices.Clone(old)
	for _, factor := range factors {
		resized[factor.axis] = dim.Mul(dim.Div(resized[factor.axis], factor.size.SubstituteName(p.Name, p.Was)), factor.size)
	}
	return resized
}

// encodeTarget returns a Reshape target that gives the wanted shape, and changes few entries. For each entry it prefers a
// constant, then 0, then -1, and last a computed size.
func (p *propagator) encodeTarget(c *call, in, target, wanted shape) []dimtrace.Entry {
	entries, given := unchangedEntries(target), resolveTarget(c, in, target)
	plain := func(i int) (dimtrace.Entry, bool) {
		if size, fixed := p.atNewSize(wanted[i]).Int(); fixed {
			return dimtrace.Entry{Constant: size}, true
		}
		return dimtrace.Entry{}, i < len(in) && dim.Same(in[i], wanted[i]) && !c.flag("allowzero")
	}
	inferred := slices.Index(target, minusOne)
	for i := range target {
		if target[i].Is(-1) || dim.Same(given[i], wanted[i]) {
			continue
		}
		var ok bool
		if entries[i], ok = plain(i); ok {
			continue
		}
		if inferred >= 0 { // only one entry may be -1
			other, isPlain := plain(inferred)
			if entries[i], ok = p.entryFor(c, wanted[i]); ok && !isPlain {
				continue
			}
			if !isPlain {
				other, ok = p.entryFor(c, wanted[inferred])
				c.stopUnless(ok)
			}
			entries[inferred] = other
		}
		entries[i], inferred = dimtrace.Entry{Constant: -1}, i
	}
	return entries
}

// unchangedEntries returns the entries that leave a list as it is.
func unchangedEntries(list shape) []dimtrace.Entry {
	entries := make([]dimtrace.Entry, len(list))
	for i, d := range list {
		size, fixed := d.Int()
		entries[i] = dimtrace.Entry{Constant: size, Keep: !fixed}
	}
	return entries
}

// atNewSize substitutes the dim's new size in d, if the new size is a constant and no other input is pending.
func (p *propagator) atNewSize(d dim.Expr) dim.Expr {
	if size, fixed := p.Now.Size(); fixed && !p.otherInputsPending {
		return d.SubstituteName(p.Name, size)
	}
	return d
}

// entryFor returns the entry for a size that is a number, a multiple of an axis of the
// node's first input, or a number plus a multiple of the dim.
func (p *propagator) entryFor(c *call, d dim.Expr) (dimtrace.Entry, bool) {
	if size, fixed := p.atNewSize(d).Int(); fixed {
		return dimtrace.Entry{Constant: size}, true
	}
	for axis, size := range c.in(0).shape {
		quotient, exact := dim.DivExact(d, size)
		if times, fixed := quotient.Int(); exact && fixed && c.sizesInput() > 0 {
			return dimtrace.Entry{PerAxis: times, Axis: int64(axis)}, true
		}
	}
	base := d.SubstituteName(p.Name, 0)
	step, exact := dim.DivExact(dim.Sub(d, base), dim.Name(p.Name, 1))
	if numbers, fixed := dim.Ints(shape{base, step}); exact && fixed && canAddShapeNodes(c) {
		return dimtrace.Entry{Constant: numbers[0], PerDim: numbers[1]}, true
	}
	return dimtrace.Entry{}, false
}

// canAddShapeNodes reports whether a fix can add nodes that read the dim from a model input.
func canAddShapeNodes(c *call) bool {
	return c.node.Graph().Function() == nil && c.defaultOpset() >= 7
}

// addListFix records a new list for an input. It reports false if the opset is too old to compute the list.
func (p *propagator) addListFix(c *call, slot int, entries []dimtrace.Entry) bool {
	fix := dimtrace.Fix{Node: c.node, Slot: slot, List: entries}
	if fix.Constants() == nil && c.defaultOpset() < 7 {
		return false
	}
	p.nodeFixes = append(p.nodeFixes, fix)
	return true
}

func (c *call) replaceList(slot int, list shape) {
	c.inputs[slot] = tensor(model.Int64, dim.Const(int64(len(list))))
	c.inputs[slot].setIntegers(list...)
}
