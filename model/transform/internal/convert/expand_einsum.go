package convert

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// A term is an operand of an Einsum, or a product of some, with a label for each axis.
type term struct {
	value  string
	labels []op.Label
}

// expandEinsum multiplies the operands from left to right, each pair by one MatMul.
func expandEinsum(n *node) {
	var ranks []int
	for _, x := range n.inputs {
		ranks = append(ranks, int(n.rank(x)))
	}
	equation, err := op.ParseEquation(n.text("equation"), ranks)
	if err != nil {
		n.refuse("is not valid now: %v", err)
	}
	var product term
	for i, labels := range equation.Inputs {
		if len(slices.Compact(slices.Sorted(slices.Values(labels)))) < len(labels) {
			n.refuse("takes a diagonal, which needs opset 12")
		}
		later := slices.Concat(equation.Output, slices.Concat(equation.Inputs[i+1:]...))
		own := n.sumOut(term{n.in(i), labels}, slices.Concat(later, product.labels))
		if i > 0 {
			own = n.contract(product, own, later)
		}
		product = own
	}
	n.become(n.arranged(product, equation.Output))
}

func labelsWhere(labels []op.Label, holds func(op.Label) bool) []op.Label {
	return slices.DeleteFunc(slices.Clone(labels), func(l op.Label) bool { return !holds(l) })
}

func (t term) axes(labels []op.Label) (axes []int64) {
	for _, l := range labels {
		axes = append(axes, int64(slices.Index(t.labels, l)))
	}
	return axes
}

// sumOut sums over the axes whose labels are not needed.
func (b *builder) sumOut(t term, needed []op.Label) term {
	summed := t.axes(labelsWhere(t.labels, func(l op.Label) bool { return !slices.Contains(needed, l) }))
	if len(summed) == 0 {
		return t
	}
	sum := b.call("ReduceSum", []string{t.value, b.vector(summed...)}, model.IntAttr("keepdims", 0))
	return term{sum, labelsWhere(t.labels, func(l op.Label) bool { return slices.Contains(needed, l) })}
}

// arranged returns a term with an axis for each of some labels, which is 1 for those that it lacks.
func (b *builder) arranged(t term, labels []op.Label) string {
	y, own := t.value, labelsWhere(labels, func(l op.Label) bool { return slices.Contains(t.labels, l) })
	if !slices.Equal(own, t.labels) {
		y = b.transpose(y, t.axes(own)...)
	}
	if added := (term{labels: labels}).axes(labelsWhere(labels, func(l op.Label) bool { return !slices.Contains(own, l) })); len(added) > 0 {
		y = b.unsqueeze(y, added...)
	}
	return y
}

// contract multiplies two terms and sums over the labels that are not needed. MatMul takes one of those, along which neither
// is known to broadcast, and one label of each term alone. All others are its batch.
func (b *builder) contract(left, right term, needed []op.Label) term {
	all := slices.Concat(left.labels, labelsWhere(right.labels, func(l op.Label) bool { return !slices.Contains(left.labels, l) }))
	inner := labelsWhere(all, func(l op.Label) bool {
		if slices.Contains(needed, l) {
			return false
		}
		x, y := b.dim(left.value, left.axes([]op.Label{l})[0]), b.dim(right.value, right.axes([]op.Label{l})[0])
		return x == y || x != model.Fixed(1) && y != model.Fixed(1)
	})
	if len(inner) == 0 {
		return b.sumOut(term{b.do("Mul", b.arranged(left, all), b.arranged(right, all)), all}, needed)
	}
	// A label that no equation can hold stands for an axis of 1.
	lastOnlyIn := func(t, other term, otherwise op.Label) op.Label {
		own := append([]op.Label{otherwise}, labelsWhere(t.labels, func(l op.Label) bool { return !slices.Contains(other.labels, l) })...)
		return own[len(own)-1]
	}
	row, column, summed := lastOnlyIn(left, right, '0'), lastOnlyIn(right, left, '1'), inner[len(inner)-1]
	batch := labelsWhere(all, func(l op.Label) bool { return l != row && l != column && l != summed })
	with := func(labels ...op.Label) []op.Label { return slices.Concat(batch, labels) }
	product := b.broadcastMatMul(b.arranged(left, with(row, summed)), b.arranged(right, with(summed, column)))
	return b.sumOut(term{product, with(row, column)}, needed)
}

// broadcastMatMul multiplies matrices whose inner size may turn out to be 1 on one side only, which MatMul does not broadcast.
func (b *builder) broadcastMatMul(left, right string) string {
	columns, rows := b.dim(left, -1), b.dim(right, -2)
	if columns == rows && rows != (model.Dim{}) {
		return b.do("MatMul", left, right)
	}
	if _, isFixed := columns.Size(); !isFixed {
		left = b.do("Expand", left, b.size(right, -2))
	}
	if _, isFixed := rows.Size(); !isFixed {
		right = b.do("Expand", right, b.concat(0, b.size(left, -1), b.vector(1)))
	}
	return b.do("MatMul", left, right)
}
