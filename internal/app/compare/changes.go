package compare

import (
	"cmp"
	"fmt"
	"slices"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/module"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// A constantChange is a weight, a constant or a scale of B that differs from its counterpart in A.
type constantChange struct {
	node  model.Node // the consumer of value
	value model.Value
	size  float64
	text  string // begins with a noun, as in `weight "w" is 2 times that of A`
}

// largestChange returns the change in a region that best explains a pair's error.
func (j *job) largestChange(pair *valuePair, r region) (constantChange, bool) {
	var changes []constantChange
	// If the two regions have different numbers of weights, some weights were folded into others, and all would look changed.
	inA := j.constantsBefore(pair, r)
	excess := countWeights(inA)
	for _, n := range r.nodes {
		excess -= countWeights(slices.DeleteFunc(dataInputs(n), j.b.decoder.IsParameter))
	}
	isFolded := excess > 1 || excess < -1
	for _, n := range r.nodes {
		if nodeA := j.matchingNode(n); nodeA != (model.Node{}) {
			changes = append(changes, j.changesIn(n, nodeA, pair.Added)...)
			continue
		}
		if isFolded {
			continue
		}
		changes = append(changes, j.changesAmong(n, inA, pair.Added)...)
	}
	if x, y := j.a.decoder.Encodings[pair.A], j.b.decoder.Encodings[pair.B]; pair.a.quantParams != nil && pair.b.quantParams != nil &&
		y.Node != pair.b.node {
		changes = append(changes, j.changeOf(y.Node, y.Scale, x.Scale, pair.Added)...)
		changes = append(changes, j.changeOf(y.Node, y.ZeroPoint, x.ZeroPoint, pair.Added)...)
	}
	if len(changes) == 0 && excess == -1 {
		return j.extraWeight(r, inA)
	} else if len(changes) == 0 {
		return constantChange{}, false
	}
	return slices.MaxFunc(changes, func(x, y constantChange) int { return cmp.Compare(x.size, y.size) }), true
}

// extraWeight finds a weight of B that has an effect, and whose size matches no weight of A. An exporter drops a bias of zeros.
func (j *job) extraWeight(r region, inA []model.Value) (constantChange, bool) {
	for _, n := range r.nodes {
		for _, v := range dataInputs(n) {
			a := quant.Constant(j.ctx, v)
			if a == nil || !a.Elem.IsFloat() || a.Len() < 2 || j.b.decoder.IsParameter(v) {
				continue
			}
			_, counterpart := j.mostSimilar(inA, a)
			if s := runner.Measure(j.ctx, a, 1); counterpart == nil && (s.Min != s.Max || s.Min != 0 && s.Min != 1) {
				text := fmt.Sprintf("%s %s has no counterpart in %s", constantNoun(n, v), module.Quoted(v), j.a.Name)
				return constantChange{node: n, value: v, text: text}, true
			}
		}
	}
	return constantChange{}, false
}

// matchingNode returns the node of A whose inputs correspond to n's slot by slot, or the zero Node.
func (j *job) matchingNode(n model.Node) model.Node {
	for _, b := range j.b.resultsOf(n) {
		if pair := j.pairs[b.value]; pair != nil && pair.isEquivalent && !pair.isIgnored {
			return pair.a.node
		}
	}
	if j.roundsIdentically {
		return j.structuralMatch(n)
	}
	return model.Node{}
}

// changesIn compares the constants of a node, and of the nodes nested in it, with those of the equivalent node of A.
func (j *job) changesIn(n, nodeA model.Node, added float64) (changes []constantChange) {
	if nodeA == (model.Node{}) {
		return nil
	}
	for slot := range n.NumInputs() {
		changes = append(changes, j.changeOf(n, quant.Input(n, slot), j.correspondingInput(nodeA, n, slot), added)...)
	}
	graphs := n.Subgraphs()
	if f := n.Function(); f != nil {
		graphs = append(graphs, f.Body())
	}
	for _, outer := range graphs {
		for g := range outer.Graphs() {
			for inner := range g.Nodes() {
				for slot := range inner.NumInputs() {
					v := quant.Input(inner, slot)
					changes = append(changes, j.changeOf(inner, v, j.matches[v], added)...)
				}
			}
		}
	}
	return changes
}

func (j *job) changeOf(n model.Node, b, a model.Value, added float64) []constantChange {
	if _, isStored := elements.OfValue(b); !isStored {
		return nil
	}
	x, y := quant.Constant(j.ctx, a), quant.Constant(j.ctx, b)
	folded := j.a.records[a]
	if x == nil && folded != nil && folded.isInputIndependent && folded.elem != model.Undefined && folded.quantParams == nil {
		x = j.load(folded).parts[0] // B has constant-folded nodes that A still runs
	}
	if x == nil || y == nil {
		return nil
	}
	if c, params := j.b.decode(b, y); params != nil && x.Elem.IsFloat() {
		return j.dequantizedChanges(n, b, matchOf(j.ctx, a, x, c.parts[0]), x, y, added)
	}
	return j.describeChange(n, b, matchOf(j.ctx, a, x, y), x, y, added)
}

// countWeights counts the stored tensors, except for scalars, shapes and indices.
func countWeights(values []model.Value) (count int) {
	for _, v := range values {
		if t, isStored := elements.OfValue(v); isStored && t.Len() > 1 && t.Elem() != model.Int64 {
			count++
		}
	}
	return count
}

// nodesInA returns the nodes of A that correspond to a region of B.
func (j *job) nodesInA(pair *valuePair, r region) []model.Node {
	return j.a.upstream(pair.a, func(v model.Value) bool {
		return slices.ContainsFunc(r.sources, func(source *valuePair) bool { return j.corresponds(v, source.B) })
	})
}

// constantsBefore returns the float constants of [job.nodesInA].
func (j *job) constantsBefore(pair *valuePair, r region) []model.Value {
	constants := []model.Value{pair.A}
	for _, n := range j.nodesInA(pair, r) {
		constants = append(constants, dataInputs(n)...)
	}
	return slices.DeleteFunc(constants, func(v model.Value) bool {
		t, isStored := elements.OfValue(v)
		return !isStored || !t.Elem().IsFloat()
	})
}

// changesAmong compares each float or quantized weight of a node with the most similar weight in inA.
func (j *job) changesAmong(n model.Node, inA []model.Value, added float64) (changes []constantChange) {
	for _, v := range dataInputs(n) {
		stored := quant.Constant(j.ctx, v)
		if stored == nil || j.b.decoder.IsParameter(v) {
			continue
		}
		c, _ := j.b.decode(v, stored)
		if y := c.parts[0]; y.Elem.IsFloat() && (y.Len() > 1 || v.IsWeight() && y.Rank() > 0) {
			if m, x := j.mostSimilar(inA, y); x != nil {
				changes = append(changes, j.dequantizedChanges(n, v, m, x, y, added)...)
			}
		}
	}
	return changes
}

// mostSimilar returns the candidate that is closest to b. The array is nil if no candidate has as many elements as b.
func (j *job) mostSimilar(candidates []model.Value, b *array.Array) (best WeightMatch, a *array.Array) {
	for _, v := range candidates {
		t, _ := elements.OfValue(v)
		for _, isTransposed := range []bool{false, true} {
			if t.Len() != int64(b.Len()) || isTransposed && len(t.Dims()) < 2 {
				continue
			}
			if x := (weightView{v, isTransposed}).read(j.ctx); x != nil {
				x = x.Reshaped(b.Shape...)
				m := matchOf(j.ctx, v, x, b)
				if a == nil || m.Factor > 0 && best.Cosine < m.Cosine || best.Factor == 0 && m.Error < best.Error {
					best, a = m, x
				}
			}
		}
	}
	return best, a
}
