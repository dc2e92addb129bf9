package compare

import (
	"slices"

	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// findNearest searches by content, for the values of B that no proposed partner already equals.
func (p *pairing) findNearest() {
	inA := p.a.byForm()
	for form, list := range p.b.byForm() {
		s := shelf{inOrder: inA[form]}
		s.sort()
		for i, b := range list {
			least := p.approach(b, p.proposals(b), noDistance)
			if least > sameDistance && p.ctx.Err() == nil {
				p.approach(b, s.near(b, float64(i)/float64(len(list))), least)
			}
		}
	}
}

// approach tries candidates for b's nearest value, and returns the least distance so far. Among equals, the same operator wins.
func (p *pairing) approach(b *record, candidates []*record, least float64) float64 {
	for _, a := range candidates {
		d := distance(a, b)
		if known, isKnown := p.closest[a]; !isKnown || d < known {
			p.closest[a] = d
		}
		if d < least || d == least && d < noDistance && a.isBy(b.node.OpType()) && !p.nearest[b].isBy(b.node.OpType()) {
			p.nearest[b], least = a, d
		}
	}
	return least
}

// isFreeFor reports whether no other value of B is clearly nearer to a.
func (p *pairing) isFreeFor(a, b *record) bool {
	closest, isKnown := p.closest[a]
	return !isKnown || distance(a, b) <= 1.25*closest+sameDistance
}

// partnerOf returns nil if A has no value that means what b does.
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
	if expected != nil && (distance(expected, b) <= sameDistance || b.sample == nil) {
		return expected
	}
	rival := p.rivalFor(b)
	if expected == nil || rival != nil && distance(rival, b) < min(distance(expected, b), relatedDistance)/2 {
		return rival
	}
	return expected
}

// rivalFor returns the best partner that neither name nor [diff.Match] need have proposed.
func (p *pairing) rivalFor(b *record) *record {
	twin, nearest := p.nearestTwin(b), p.nearest[b]
	if nearest == nil || distance(nearest, b) > relatedDistance || !p.isFreeFor(nearest, b) {
		return twin
	}
	if twin != nil && distance(twin, b) <= 2*distance(nearest, b)+sameDistance {
		return twin
	}
	return nearest
}

// nearestTwin looks among the readers of the partner of b's first input that is not fixed.
func (p *pairing) nearestTwin(b *record) (best *record) {
	inputs := reads(b.node)
	i := slices.IndexFunc(inputs, func(v model.Value) bool { return !p.b.isFixed(v) })
	if i < 0 || p.links[inputs[i]] == nil {
		return nil
	}
	least := float64(noDistance)
	for _, use := range p.readersOf(p.links[inputs[i]].a) {
		for _, a := range p.a.resultsOf(use.Node) {
			if d := distance(a, b); d < least && p.isTwin(a, b) && p.isFreeFor(a, b) {
				best, least = a, d
			}
		}
	}
	return best
}

// originalOf returns the value of A that a quantized, dequantized or cast value stands for.
func (p *pairing) originalOf(b *record) *record {
	if b.sample == nil || quant.Output(b.node, 0) != b.value || !quant.Converts(b.node) && !b.isBy("Cast", "Identity") {
		return nil
	}
	input := quant.Input(b.node, 0)
	if input.IsWeight() && !b.isBy("Identity") {
		return p.weightFor(b)
	}
	l := p.links[input]
	if l == nil || l.a.form != b.form || l.a.sample == nil {
		return nil
	}
	// A quantizer takes the place of a Relu or a Clip if it cannot hold what they remove.
	if uses := p.readersOf(l.a); b.grid != nil && len(uses) == 1 {
		after := p.a.resultsOf(uses[0].Node)
		if len(after) == 1 && after[0].isBy("Relu", "Clip") && distance(after[0], b) < distance(l.a, b) && !b.hasNegativesBeyond(after[0]) {
			return after[0]
		}
	}
	return l.a
}

func (r *record) hasNegativesBeyond(other *record) bool {
	return len(r.sample) > 0 && slices.Min(r.sample) < 0 && slices.Min(other.sample) >= 0
}

// weightFor returns the weight of A that a dequantized or cast weight stands for.
func (p *pairing) weightFor(b *record) *record {
	numbers := p.load(b).parts[0]
	v, found := p.weights.find(p.ctx, quant.Input(b.node, 0).Name(), numbers)
	if !found || v.isTransposed {
		return nil
	}
	if p.a.records[v.value] == nil {
		p.a.records[v.value] = &record{value: v.value, form: b.form, elem: v.elem, sample: v.sample, isFixed: true, precision: precisionOf(v.elem)}
	}
	return p.a.records[v.value]
}
