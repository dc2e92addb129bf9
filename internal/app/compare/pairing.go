package compare

import (
	"slices"
	"strings"

	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/diff"
)

// A link is a [Pair] with what is needed to find its Added.
type link struct {
	Pair
	a, b *record

	// isTwin is set if both nodes have one operator, and read values that are paired.
	isTwin bool

	// local is the error when B's node is given A's values, and loss that of only rounding A's value to B's type.
	local, loss float64

	// isForced is set if B's nodes were given A's value in place of this one.
	isForced bool

	// cancels is set if later nodes undo the difference, so that the two values do not mean the same after all.
	cancels bool
}

func (l *link) isReported() bool {
	return !l.cancels || l.B.IsOutput() || l.isTwin && l.A.Name() == l.B.Name()
}

// A pairing finds A's value for each of B's. Names and structure propose a partner, and the numbers can overrule them.
type pairing struct {
	*job
	weights *Weights

	// nearest holds the value of A that is closest to each of B's, and closest how near to each of A's a value of B comes.
	nearest map[*record]*record
	closest map[*record]float64

	// trustsNames is set if the names that both models have are mostly those of like values.
	trustsNames bool

	readers map[*record][]model.Use
}

func (j *job) pairValues() error {
	j.progress("Pairing", 0, 0)
	j.matches = diff.Match(j.ctx, j.a.Model, j.b.Model)
	p := &pairing{job: j, nearest: map[*record]*record{}, closest: map[*record]float64{}, readers: map[*record][]model.Use{}}
	p.weights, p.trustsNames = NewWeights(j.a.Model), p.namesAreAlike()
	for nameB, nameA := range j.inputNames {
		if a, b := j.a.named(nameA), j.b.named(nameB); a != nil && b != nil {
			j.join(a, b)
		}
	}
	p.findNearest()
	p.pairOutputs()
	for _, n := range j.b.ran {
		for _, b := range j.b.resultsOf(n) {
			if j.ctx.Err() != nil {
				return nil
			}
			if l := j.links[b.value]; l != nil {
				l.isTwin = p.isTwin(l.a, b)
			} else if a := p.partnerOf(b); a != nil {
				j.join(a, b).isTwin = p.isTwin(a, b)
			}
		}
	}
	p.pairExtraOutputs()
	return nil
}

func (j *job) join(a, b *record) *link {
	j.links[b.value] = &link{Pair: Pair{A: a.value, B: b.value}, a: a, b: b}
	return j.links[b.value]
}

func (r *run) named(name string) *record {
	v, _ := r.graph.Value(name)
	return r.records[v]
}

func (p *pairing) namesAreAlike() bool {
	var all, sameForm, sameOperator int
	for _, b := range p.b.records {
		if a := p.a.named(b.value.Name()); a != nil && a.isComputed() && b.isComputed() {
			all++
			if a.form == b.form {
				sameForm++
			}
			if a.isBy(b.node.OpType()) {
				sameOperator++
			}
		}
	}
	return 10*max(sameForm, sameOperator) >= 9*all
}

// namesake allows for a quantizer, which adds to names, and which gives the name of a Relu's result to the value before it.
func (p *pairing) namesake(b *record) *record {
	name := b.value.Name()
	a := p.a.named(name)
	for isQuantized := b.grid != nil || b.isBy("DequantizeLinear"); a == nil && isQuantized && strings.Contains(name, "_"); {
		name = name[:strings.LastIndex(name, "_")]
		a = p.a.named(name)
	}
	if a != nil && a.isBy("Relu", "Clip") && !b.isBy("Relu", "Clip", "DequantizeLinear", "FusedConv") && b.grid == nil {
		if uses := p.readersOf(b); len(uses) > 0 && uses[0].Node.OpType() == "QuantizeLinear" {
			return p.a.records[quant.Input(a.node, 0)]
		}
	}
	return a
}

func (p *pairing) proposals(b *record) []*record {
	return slices.DeleteFunc([]*record{p.namesake(b), p.a.records[p.matches[b.value]]}, func(a *record) bool { return a == nil })
}

func (p *pairing) readersOf(r *record) []model.Use {
	const most = 32
	if _, isKnown := p.readers[r]; !isKnown {
		uses := r.value.Uses()
		p.readers[r] = uses[:min(len(uses), most)]
	}
	return p.readers[r]
}

func (p *pairing) isTwin(a, b *record) bool {
	if !b.isComputed() || !a.isBy(b.node.OpType()) {
		return false
	}
	for slot := range max(a.node.NumInputs(), b.node.NumInputs()) {
		x, y := quant.Input(a.node, slot), quant.Input(b.node, slot)
		if l := p.links[y]; (l == nil || l.A != x) && (!p.a.isFixed(x) || !p.b.isFixed(y)) {
			return false
		}
	}
	_, slotA, _ := a.value.Producer()
	_, slotB, _ := b.value.Producer()
	return slotA == slotB
}

// isFixed also holds for an omitted input.
func (r *run) isFixed(v model.Value) bool { return r.records[v] == nil || r.records[v].isFixed }
