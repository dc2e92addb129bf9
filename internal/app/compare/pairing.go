package compare

import (
	"slices"
	"strings"

	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/diff"
)

// A valuePair is a [Pair] with the state that is needed to find its Added.
type valuePair struct {
	Pair
	a, b *valueRecord

	// isEquivalent is set if both nodes have the same operator, and their inputs are paired.
	isEquivalent bool

	// localError is the error when B's node is given A's values. roundingError is the error of only rounding A's value to B's type.
	localError, roundingError float64

	// isSubstituted is set if the replay gave B's nodes A's value instead of B's.
	isSubstituted bool

	// isIgnored is set if the difference is harmless, or if the two values probably do not correspond.
	isIgnored bool
}

func (j *job) isReported(pair *valuePair) bool {
	return !pair.isIgnored || pair.B.IsOutput() || j.isEditedCopy && pair.isEquivalent && pair.A.Name() == pair.B.Name()
}

// A matcher finds A's value for each of B's. Names and structure propose a counterpart, and the elements can override the proposal.
type matcher struct {
	*job
	weights *Weights

	// nearest holds the value of A that is closest to each of B's. minDistance holds, for each of A's values, the distance to the closest
	// of B's.
	nearest     map[*valueRecord]*valueRecord
	minDistance map[fingerprint]float64

	// claimed holds the first counterpart of each of A's values.
	claimed map[fingerprint]*valueRecord

	// trustsNames is set if the names that both models have mostly belong to similar values.
	trustsNames bool

	consumers map[*valueRecord][]model.Use
}

func (j *job) pairValues() error {
	j.progress("Pairing", 0, 0)
	p := &matcher{job: j, nearest: map[*valueRecord]*valueRecord{}, consumers: map[*valueRecord][]model.Use{}}
	p.minDistance, p.claimed = map[fingerprint]float64{}, map[fingerprint]*valueRecord{}
	// These passes over whole graphs only read data that no longer changes, so they can be abandoned if the context is canceled.
	matched := make(chan any, 1)
	go func() {
		defer func() { matched <- recover() }()
		j.matches = diff.Match(j.ctx, j.a.Model, j.b.Model)
		p.weights, p.trustsNames, j.isEditedCopy = NewWeights(j.a.Model), p.namesAreSimilar(), p.graphsAreSimilar()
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
			p.addPair(a, b)
		}
	}
	p.pairOutputs()
	for _, n := range j.b.executed {
		for _, b := range j.b.resultsOf(n) {
			if j.ctx.Err() != nil {
				return nil
			}
			if pair := j.pairs[b.value]; pair != nil {
				pair.isEquivalent = p.isEquivalent(pair.a, b)
			} else if a := p.adjustForFoldedBatchNorm(p.counterpartOf(b), b); a != nil {
				p.addPair(a, b).isEquivalent = p.isEquivalent(a, b)
			}
		}
	}
	p.pairExtraOutputs()
	return nil
}

func (p *matcher) addPair(a, b *valueRecord) *valuePair {
	if p.claimed[a.fingerprint] == nil {
		p.claimed[a.fingerprint] = b
	}
	p.pairs[b.value] = &valuePair{Pair: Pair{A: a.value, B: b.value}, a: a, b: b}
	return p.pairs[b.value]
}

func (r *sideRun) named(name string) *valueRecord {
	v, _ := r.graph.Value(name)
	return r.records[v]
}

func (p *matcher) namesAreSimilar() bool {
	var all, sameShape, sameOperator int
	for _, b := range p.b.records {
		if a := p.a.named(b.value.Name()); a != nil && a.isComputed() && b.isComputed() {
			all++
			if a.shapeKey == b.shapeKey {
				sameShape++
			}
			if a.isProducedBy(b.node.OpType()) {
				sameOperator++
			}
		}
	}
	return 10*max(sameShape, sameOperator) >= 9*all
}

// graphsAreSimilar reports whether B looks like an edit of A, in that nearly all of B's nodes match. Two unmatched nodes are always
// allowed.
func (p *matcher) graphsAreSimilar() bool {
	var byName, byStructure int
	for n := range p.b.graph.Nodes() {
		v := quant.Output(n, 0)
		if nodeA := p.structuralMatch(n); nodeA != (model.Node{}) {
			if byStructure++; quant.Output(nodeA, 0) != (model.Value{}) && quant.Output(nodeA, 0).Name() == v.Name() {
				byName++
			}
		}
	}
	nodes := p.b.graph.NumNodes()
	return p.roundsIdentically || nodes-byName <= max(nodes/10, 2) || max(nodes, p.a.graph.NumNodes())-byStructure <= max(nodes/50, 2)
}

// matchByName returns A's value with b's name. It allows for a quantizer, which adds suffixes to names, and gives the name of a Relu's
// output to the Relu's input.
func (p *matcher) matchByName(b *valueRecord) *valueRecord {
	var a *valueRecord
	for _, name := range namePrefixes(b.value.Name()) {
		if a = p.a.named(name); a != nil || b.quantParams == nil && !b.isProducedBy("DequantizeLinear") {
			break
		}
	}
	if a != nil && a.isProducedBy("Relu", "Clip") && !b.isProducedBy("Relu", "Clip", "DequantizeLinear", "FusedConv") &&
		b.quantParams == nil {
		if uses := p.consumersOf(b); len(uses) > 0 && uses[0].Node.OpType() == "QuantizeLinear" {
			return p.a.records[quant.Input(a.node, 0)]
		}
	}
	return p.skipFoldedActivation(a, b)
}

// namePrefixes returns a name, and then the name with more and more suffixes removed. Quantizers add suffixes, as in "w_quantized".
func namePrefixes(name string) []string {
	prefixes := []string{name}
	for i := strings.LastIndex(name, "_"); i >= 0; i = strings.LastIndex(name[:i], "_") {
		prefixes = append(prefixes, name[:i])
	}
	return prefixes
}

func (p *matcher) proposals(b *valueRecord) []*valueRecord {
	proposed := []*valueRecord{p.matchByName(b), p.a.records[p.matches[b.value]]}
	return slices.DeleteFunc(proposed, func(a *valueRecord) bool { return a == nil })
}

func (p *matcher) consumersOf(r *valueRecord) []model.Use {
	const most = 32
	if _, isKnown := p.consumers[r]; !isKnown {
		uses := r.value.Uses()
		p.consumers[r] = uses[:min(len(uses), most)]
	}
	return p.consumers[r]
}
