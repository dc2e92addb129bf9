package compare

import (
	"slices"
	"strings"

	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/diff"
)

// A valuePair is a [Pair] with the state that is needed to find its Added.
type link struct {
	Pair
	a, b *record

	// isEquivalent is set if both nodes have the same operator, and their inputs are paired.
	isTwin bool

	// localError is the error when B's node is given A's values. roundingError is the error of only rounding A's value to B's type.
	local, loss float64

	// isSubstituted is set if the replay gave B's nodes A's value instead of B's.
	isForced bool

	// isIgnored is set if later nodes undo the difference, which shows that the two values do not correspond.
	cancels bool
}

func (j *job) isReported(l *link) bool {
	return !l.cancels || l.B.IsOutput() || j.isEdit && l.isTwin && l.A.Name() == l.B.Name()
}

// A matcher finds A's value for each of B's. Names and structure propose a counterpart, and the elements can override the proposal.
type pairing struct {
	*job
	weights *Weights

	// nearest holds the value of A that is closest to each of B's. minDistance holds, for each of A's values, the distance to the closest
	// of B's.
	nearest map[*record]*record
	closest map[fingerprint]float64

	// claimed holds the first counterpart of each of A's values.
	claimed map[fingerprint]*record

	// trustsNames is set if the names that both models have mostly belong to similar values.
	trustsNames bool

	readers map[*record][]model.Use
}

func (j *job) pairValues() error {
	j.progress("Pairing", 0, 0)
	p := &pairing{job: j, nearest: map[*record]*record{}, readers: map[*record][]model.Use{}}
	p.closest, p.claimed = map[fingerprint]float64{}, map[fingerprint]*record{}
	// These passes over whole graphs only read data that no longer changes, so they can be abandoned if the context is canceled.
	matched := make(chan any, 1)
	go func() {
		defer func() { matched <- recover() }()
		j.matches = diff.Match(j.ctx, j.a.Model, j.b.Model)
		p.weights, p.trustsNames, j.isEdit = NewWeights(j.a.Model), p.namesAreAlike(), p.graphsAreAlike()
		p.findNearest()
	}()
	select {
	case cause := <-matched:
		if cause != nil {
			panic(cause) // where the caller can recover it
		}
	case <-j.ctx.Done():
		return nil
	}
	for nameB, nameA := range j.inputNames {
		if a, b := j.a.named(nameA), j.b.named(nameB); a != nil && b != nil {
			p.join(a, b)
		}
	}
	p.pairOutputs()
	for _, n := range j.b.ran {
		for _, b := range j.b.resultsOf(n) {
			if j.ctx.Err() != nil {
				return nil
			}
			if l := j.links[b.value]; l != nil {
				l.isTwin = p.isTwin(l.a, b)
			} else if a := p.acrossFolding(p.partnerOf(b), b); a != nil {
				p.join(a, b).isTwin = p.isTwin(a, b)
			}
		}
	}
	p.pairExtraOutputs()
	return nil
}

func (p *pairing) join(a, b *record) *link {
	if p.claimed[a.fingerprint] == nil {
		p.claimed[a.fingerprint] = b
	}
	p.links[b.value] = &link{Pair: Pair{A: a.value, B: b.value}, a: a, b: b}
	return p.links[b.value]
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

// graphsAreSimilar lets B differ by a tenth of its nodes, or by two nodes.
func (p *pairing) graphsAreAlike() bool {
	var byName, byStructure int
	for n := range p.b.graph.Nodes() {
		v := quant.Output(n, 0)
		if twin := p.twinByStructure(n); twin != (model.Node{}) {
			if byStructure++; quant.Output(twin, 0) != (model.Value{}) && quant.Output(twin, 0).Name() == v.Name() {
				byName++
			}
		}
	}
	nodes := p.b.graph.NumNodes()
	return p.roundsAlike || nodes-byName <= max(nodes/10, 2) || max(nodes, p.a.graph.NumNodes())-byStructure <= max(nodes/50, 2)
}

// matchByName returns A's value with b's name. It allows for a quantizer, which adds suffixes to names, and gives the name of a Relu's
// output to the Relu's input.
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
	return p.pastActivation(a, b)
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
