package compare

import (
	"slices"

	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// findNearest searches by elements, for the values of B that no proposed counterpart already equals.
func (p *pairing) findNearest() {
	inA := p.a.byForm()
	for form, list := range p.b.byForm() {
		s := newShelf(inA[form])
		for i, b := range list {
			least := p.approach(b, p.proposals(b), noDistance)
			if least > sameDistance && (least == noDistance || !p.roundsAlike) && p.ctx.Err() == nil {
				p.approach(b, s.near(b, float64(i)/float64(len(list))), least)
			}
		}
	}
}

// updateNearest tries candidates for b's nearest value, and returns the smallest distance so far. On a tie, the same operator wins.
func (p *pairing) approach(b *record, candidates []*record, least float64) float64 {
	for _, a := range candidates {
		d := distance(a, b)
		if known, isKnown := p.closest[a.fingerprint]; !isKnown || d < known {
			p.closest[a.fingerprint] = d
		}
		if d < least || d == least && d < noDistance && a.isBy(b.node.OpType()) && !p.nearest[b].isBy(b.node.OpType()) {
			p.nearest[b], least = a, d
		}
	}
	return least
}

// isAvailable reports whether no other value of B has claimed a, or is nearer to a by a margin. The margin is needed because a residual
// sum is near the previous sum.
func (p *pairing) isFreeFor(a, b *record, margin float64) bool {
	owner := p.claimed[a.fingerprint]
	if owner != nil && a.isDistinctive() && distance(owner, b) > sameDistance && distance(a, b) > distance(a, owner)/2 {
		return false
	}
	closest, isKnown := p.closest[a.fingerprint]
	return !isKnown || distance(a, b) <= margin*closest+sameDistance
}

// counterpartOf returns the value of A that corresponds to b, or nil.
func (p *pairing) partnerOf(b *record) *record {
	proposed := p.proposals(b)
	var expected *record
	if i := slices.IndexFunc(proposed, func(a *record) bool { return p.isTwin(a, b) }); i >= 0 {
		expected = proposed[i]
	} else if original := p.originalOf(b); original != nil {
		return original
	} else if a := p.namesake(b); a != nil && p.trustsNames && a.form == b.form && (a.sample == nil) == (b.sample == nil) {
		expected = a
	} else if i := slices.IndexFunc(proposed, func(a *record) bool { return distance(a, b) <= sameDistance }); i >= 0 {
		return proposed[i]
	}
	if expected != nil && (b.sample == nil || p.follows(expected, b)) {
		return expected
	}
	if rival := p.rivalFor(b); expected == nil || rival != nil && p.overrules(rival, expected, b) {
		return p.pastActivation(rival, b)
	}
	return expected
}

// isExplainedByInputs reports whether two values are no further apart than their inputs are.
func (p *pairing) follows(a, b *record) bool {
	var inherited float64
	for _, v := range operands(b.node) {
		if l := p.links[v]; l.isFirm() {
			inherited = max(inherited, distance(l.a, l.b))
		}
	}
	return distance(a, b) <= min(1.5*inherited, relatedDistance/4)+sameDistance
}

// overrides reports whether an alternative replaces the expected counterpart. Nearness is not enough, since among thousands of values it
// happens by chance. The alternative must be equal, or come from another node with the same inputs, or follow closely in the graph, as the
// end of a fused group does.
func (p *pairing) overrules(rival, expected, b *record) bool {
	d := distance(rival, b)
	if p.claimed[rival.fingerprint] != nil || d >= min(distance(expected, b), relatedDistance)/2 {
		return false
	}
	return d <= sameDistance || p.isTwin(rival, b) || !p.isTwin(expected, b) || !p.roundsAlike && p.leadsTo(expected, rival, 3)
}

// leadsTo reports whether a chain of at most steps single-consumer values leads from one value to another.
func (p *pairing) leadsTo(from, to *record, steps int) bool {
	for ; steps > 0 && from != nil && len(p.readersOf(from)) == 1; steps-- {
		if from = p.a.records[quant.Output(p.readersOf(from)[0].Node, 0)]; from == to {
			return true
		}
	}
	return false
}

// bestAlternative returns the best counterpart by elements, whether or not a name or [diff.Match] proposed it.
func (p *pairing) rivalFor(b *record) *record {
	sibling, nearest := p.nearestSibling(b), p.nearest[b]
	if nearest == nil || distance(nearest, b) > relatedDistance || !p.isFreeFor(nearest, b, 1.25) {
		return sibling
	}
	if sibling != nil && (distance(sibling, b) <= 2*distance(nearest, b) || p.follows(sibling, b)) {
		return sibling
	}
	return nearest
}

// nearestSibling searches the nodes of A that read the same input as b's node, for an equivalent node or one with a similar output.
func (p *pairing) nearestSibling(b *record) (best *record) {
	inputs := reads(b.node)
	i := slices.IndexFunc(inputs, func(v model.Value) bool { return !p.b.isFixed(v) })
	if i < 0 || p.links[inputs[i]] == nil {
		return nil
	}
	least := float64(noDistance)
	for _, use := range p.readersOf(p.links[inputs[i]].a) {
		for _, a := range p.a.resultsOf(use.Node) {
			d := distance(a, b)
			if d < least && (p.follows(a, b) && p.readsAlike(a, b) || p.isTwin(a, b) && p.isFreeFor(a, b, 4)) {
				best, least = a, d
			}
		}
	}
	return best
}
