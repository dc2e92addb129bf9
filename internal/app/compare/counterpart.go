package compare

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// findNearest finds the nearest value of A for each value of B, by comparing their samples. It stops early if a proposed counterpart is
// equal.
func (p *matcher) findNearest() {
	inA := p.a.byShapeKey()
	for shapeKey, list := range p.b.byShapeKey() {
		s := newCandidateIndex(inA[shapeKey])
		for i, b := range list {
			least := p.updateNearest(b, p.proposals(b), incomparable)
			if least > sameDistance && (least == incomparable || !p.roundsIdentically) && p.ctx.Err() == nil {
				p.updateNearest(b, s.near(b, float64(i)/float64(len(list))), least)
			}
		}
	}
}

// updateNearest tries candidates for b's nearest value, and returns the smallest distance so far. On a tie, the same operator wins.
func (p *matcher) updateNearest(b *valueRecord, candidates []*valueRecord, least float64) float64 {
	for _, a := range candidates {
		d := distance(a, b)
		if known, isKnown := p.minDistance[a.fingerprint]; !isKnown || d < known {
			p.minDistance[a.fingerprint] = d
		}
		if d < least || d == least && d < incomparable && a.isProducedBy(b.node.OpType()) && !p.nearest[b].isProducedBy(b.node.OpType()) {
			p.nearest[b], least = a, d
		}
	}
	return least
}

// isAvailable reports whether no other value of B has claimed a, or is nearer to a by a margin. The margin is needed because a residual
// sum is near the previous sum.
func (p *matcher) isAvailable(a, b *valueRecord, margin float64) bool {
	owner := p.claimed[a.fingerprint]
	if owner != nil && a.isDistinctive() && distance(owner, b) > sameDistance && distance(a, b) > distance(a, owner)/2 {
		return false
	}
	closest, isKnown := p.minDistance[a.fingerprint]
	return !isKnown || distance(a, b) <= margin*closest+sameDistance
}

// counterpartOf returns the value of A that corresponds to b, or nil.
func (p *matcher) counterpartOf(b *valueRecord) *valueRecord {
	proposed := p.proposals(b)
	var expected *valueRecord
	if i := slices.IndexFunc(proposed, func(a *valueRecord) bool { return p.isEquivalent(a, b) }); i >= 0 {
		expected = proposed[i]
	} else if original := p.originalOf(b); original != nil {
		return original
	} else if a := p.matchByName(b); a != nil && p.trustsNames && a.shapeKey == b.shapeKey && (a.sample == nil) == (b.sample == nil) {
		expected = a
	} else if i := slices.IndexFunc(proposed, func(a *valueRecord) bool { return distance(a, b) <= sameDistance }); i >= 0 {
		return proposed[i]
	}
	if expected != nil && (b.sample == nil || p.isExplainedByInputs(expected, b)) {
		return expected
	}
	if alternative := p.bestAlternative(b); expected == nil || alternative != nil && p.overrides(alternative, expected, b) {
		return p.skipFoldedActivation(alternative, b)
	}
	return expected
}

// isExplainedByInputs reports whether two values are no further apart than their inputs are.
func (p *matcher) isExplainedByInputs(a, b *valueRecord) bool {
	var inherited float64
	for _, v := range dataInputs(b.node) {
		if pair := p.pairs[v]; pair.isMeasurable() {
			inherited = max(inherited, distance(pair.a, pair.b))
		}
	}
	return distance(a, b) <= min(1.5*inherited, relatedDistance/4)+sameDistance
}

// overrides reports whether an alternative replaces the expected counterpart. Nearness is not enough, since among thousands of values it
// happens by chance. The alternative must be equal, or come from another node with the same inputs, or follow closely in the graph, as the
// end of a fused group does.
func (p *matcher) overrides(alternative, expected, b *valueRecord) bool {
	d := distance(alternative, b)
	if p.claimed[alternative.fingerprint] != nil || d >= min(distance(expected, b), relatedDistance)/2 {
		return false
	}
	return d <= sameDistance || p.isEquivalent(alternative, b) || !p.isEquivalent(expected, b) ||
		!p.roundsIdentically && p.leadsTo(expected, alternative, 3)
}

// leadsTo reports whether a chain of at most steps single-consumer values leads from one value to another.
func (p *matcher) leadsTo(from, to *valueRecord, steps int) bool {
	for ; steps > 0 && from != nil && len(p.consumersOf(from)) == 1; steps-- {
		if from = p.a.records[quant.Output(p.consumersOf(from)[0].Node, 0)]; from == to {
			return true
		}
	}
	return false
}

// bestAlternative returns the best counterpart by elements, whether or not a name or [diff.Match] proposed it.
func (p *matcher) bestAlternative(b *valueRecord) *valueRecord {
	sibling, nearest := p.nearestSibling(b), p.nearest[b]
	if nearest == nil || distance(nearest, b) > relatedDistance || !p.isAvailable(nearest, b, 1.25) {
		return sibling
	}
	if sibling != nil && (distance(sibling, b) <= 2*distance(nearest, b) || p.isExplainedByInputs(sibling, b)) {
		return sibling
	}
	return nearest
}

// nearestSibling searches the nodes of A that read the same input as b's node, for an equivalent node or one with a similar output.
func (p *matcher) nearestSibling(b *valueRecord) (best *valueRecord) {
	inputs := op.Operands(b.node)
	i := slices.IndexFunc(inputs, func(v model.Value) bool { return !p.b.isInputIndependent(v) })
	if i < 0 || p.pairs[inputs[i]] == nil {
		return nil
	}
	least := float64(incomparable)
	for _, use := range p.consumersOf(p.pairs[inputs[i]].a) {
		for _, a := range p.a.resultsOf(use.Node) {
			d := distance(a, b)
			if d < least && (p.isExplainedByInputs(a, b) && p.inputsCorrespond(a, b) || p.isEquivalent(a, b) && p.isAvailable(a, b, 4)) {
				best, least = a, d
			}
		}
	}
	return best
}
