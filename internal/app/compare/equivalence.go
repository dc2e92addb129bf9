package compare

import (
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// isEquivalent reports whether two values come from the same operator, with inputs that are paired.
func (p *matcher) isEquivalent(a, b *valueRecord) bool {
	return b.isComputed() && a.isProducedBy(b.node.OpType()) && p.inputsCorrespond(a, b)
}

func (p *matcher) inputsCorrespond(a, b *valueRecord) bool {
	for slot := range max(a.node.NumInputs(), b.node.NumInputs()) {
		x, y := p.correspondingInput(a.node, b.node, slot), quant.Input(b.node, slot)
		// Exporters compute a shape or an index in many ways, and the output's shape shows whether the result was the same.
		isSize := slot > 0 && areComparable(a, b) && (p.a.isNonFloat(x) || p.b.isNonFloat(y))
		if !p.corresponds(x, y) && (!p.a.isInputIndependent(x) || !p.b.isInputIndependent(y)) && (!isSize || p.isEditedCopy) {
			return false
		}
	}
	_, slotA, _ := a.value.Producer()
	_, slotB, _ := b.value.Producer()
	return slotA == slotB
}

// correspondingInput returns the input of A's node that has the role of one of B's. Exporters write sums and products in either order.
func (j *job) correspondingInput(a, b model.Node, slot int) model.Value {
	matches := func(slotA, slotB int) bool { return j.corresponds(quant.Input(a, slotA), quant.Input(b, slotB)) }
	commutes := (b.OpType() == "Add" || b.OpType() == "Mul") && slot < 2
	if commutes && !matches(0, 0) && !matches(1, 1) && (matches(0, 1) || matches(1, 0)) {
		slot = 1 - slot
	}
	return quant.Input(a, slot)
}

// corresponds reports whether a value of A is the counterpart of a value of B, or a copy of that counterpart.
func (j *job) corresponds(a, b model.Value) bool {
	pair, candidate := j.pairs[b], j.a.records[a]
	return pair != nil && (pair.A == a || candidate != nil && candidate.isDistinctive() && distance(candidate, pair.a) == 0)
}

func (r *sideRun) isNonFloat(v model.Value) bool {
	return r.records[v] != nil && r.records[v].sample == nil
}

// isInputIndependent is also true for an omitted input.
func (r *sideRun) isInputIndependent(v model.Value) bool {
	return r.records[v] == nil || r.records[v].isInputIndependent
}
