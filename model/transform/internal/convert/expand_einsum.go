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
		operand := n.sumOut(term{n.in(i), labels}, slices.Concat(later, product.labels))
		if i > 0 {
			operand = n.contract(product, operand, later)
		}
		product = operand
	}
	n.replaceWith(n.alignToLabels(product, equation.Output))
}

func labelsWhere(labels []op.Label, matches func(op.Label) bool) []op.Label {
	return slices.DeleteFunc(slices.Clone(labels), func(l op.Label) bool { return !matches(l) })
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
	sum := b.addOp("ReduceSum", []string{t.value, b.vector(summed...)}, model.IntAttr("keepdims", 0))
	return term{sum, labelsWhere(t.labels, func(l op.Label) bool { return slices.Contains(needed, l) })}
}

// alignToLabels transposes a term to the order of labels, and inserts an axis of size 1 for each label that the term lacks.
func (b *builder) alignToLabels(t term, labels []op.Label) string {
	y, present := t.value, labelsWhere(labels, func(l op.Label) bool { return slices.Contains(t.labels, l) })
	if !slices.Equal(present, t.labels) {
		y = b.transpose(y, t.axes(present)...)
	}
	missing := labelsWhere(labels, func(l op.Label) bool { return !slices.Contains(present, l) })
	if added := (term{labels: labels}).axes(missing); len(added) > 0 {
		y = b.unsqueeze(y, added...)
	}
	return y
}

// contract multiplies two terms and sums over the labels that are not needed. MatMul's inner axis is one summed label that is not known
// to broadcast. Its row and column axes are labels that only one term has. All other labels are batch axes.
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
		return b.sumOut(term{b.apply("Mul", b.alignToLabels(left, all), b.alignToLabels(right, all)), all}, needed)
	}
	// If there is no such label, a digit, which no equation can contain, stands for an axis of size 1.
	lastOnlyIn := func(t, other term, otherwise op.Label) op.Label {
		exclusive := labelsWhere(t.labels, func(l op.Label) bool { return !slices.Contains(other.labels, l) })
		present := append([]op.Label{otherwise}, exclusive...)
		return present[len(present)-1]
	}
	row, column, summed := lastOnlyIn(left, right, '0'), lastOnlyIn(right, left, '1'), inner[len(inner)-1]
	batch := labelsWhere(all, func(l op.Label) bool { return l != row && l != column && l != summed })
	with := func(labels ...op.Label) []op.Label { return slices.Concat(batch, labels) }
	product := b.broadcastMatMul(b.alignToLabels(left, with(row, summed)), b.alignToLabels(right, with(summed, column)))
	return b.sumOut(term{product, with(row, column)}, needed)
}

// broadcastMatMul multiplies matrices whose inner size may turn out to be 1 on one side only, which MatMul does not broadcast.
func (b *builder) broadcastMatMul(left, right string) string {
	columns, rows := b.dim(left, -1), b.dim(right, -2)
	if columns == rows && rows != (model.Dim{}) {
		return b.apply("MatMul", left, right)
	}
	if _, isFixed := columns.Size(); !isFixed {
		left = b.apply("Expand", left, b.dimSize(right, -2))
	}
	if _, isFixed := rows.Size(); !isFixed {
		right = b.apply("Expand", right, b.concat(0, b.dimSize(left, -1), b.vector(1)))
	}
	return b.apply("MatMul", left, right)
}
