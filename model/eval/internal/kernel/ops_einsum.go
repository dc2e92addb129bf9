package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model/eval/internal/gemm"
)

// A term is an operand of Einsum, with a different label on each axis.
type term[T gemm.Number] struct {
	tensor[T]
	labels []op.Label
}

func einsum[T gemm.Number](c *call) {
	ranks := make([]int, len(c.inputs))
	for slot := range ranks {
		ranks[slot] = c.in(slot).Rank()
	}
	equation, err := op.ParseEquation(c.Text("equation"), ranks)
	c.check(err)
	total := diagonalTerm(c, input[T](c, 0), equation.Inputs[0])
	for slot := 1; slot < len(ranks); slot++ {
		needed := slices.Concat(equation.Output, slices.Concat(equation.Inputs[slot+1:]...))
		total = contract(c, total, diagonalTerm(c, input[T](c, slot), equation.Inputs[slot]), needed)
	}
	c.setResult(0, total.summedTo(c, equation.Output).ordered(c, equation.Output))
}

// diagonalTerm takes the diagonal of the axes that share a label.
func diagonalTerm[T gemm.Number](c *call, x tensor[T], labels []op.Label) term[T] {
	var view array.Layout
	var distinct []op.Label
	for axis, stride := range x.shape.Layout().Strides {
		if i := slices.Index(distinct, labels[axis]); i < 0 {
			distinct = append(distinct, labels[axis])
			view.Shape, view.Strides = append(view.Shape, x.shape[axis]), append(view.Strides, stride)
		} else {
			c.require(view.Shape[i] == x.shape[axis], "its equation takes a diagonal of %s along axes that differ in size", x.shape)
			view.Strides[i] += stride
		}
	}
	return term[T]{as[T](c, c.view(x.array(), view)), distinct}
}

// summedTo sums over the labels that are not needed.
func (t term[T]) summedTo(c *call, needed []op.Label) term[T] {
	var axes []int
	var kept []op.Label
	for axis, label := range t.labels {
		if slices.Contains(needed, label) {
			kept = append(kept, label)
		} else {
			axes = append(axes, axis)
		}
	}
	if len(axes) == 0 {
		return t
	}
	return term[T]{reduceRows(c, t.tensor, axes, sumOf[T, T]).reshaped(withoutAxes(t.shape, axes...)...), kept}
}

// ordered returns the tensor with its axes in the order of some labels.
func (t term[T]) ordered(c *call, labels []op.Label) tensor[T] {
	perm := make([]int, len(labels))
	for i, label := range labels {
		perm[i] = slices.Index(t.labels, label)
	}
	return transposed(c, t.tensor, perm...)
}

// contract multiplies two terms as a batch of matrices, and sums over the labels that are not needed later.
func contract[T gemm.Number](c *call, a, b term[T], needed []op.Label) term[T] {
	a = a.summedTo(c, slices.Concat(needed, b.labels))
	b = b.summedTo(c, slices.Concat(needed, a.labels))
	var batch, rows, summed []op.Label
	for _, label := range a.labels {
		switch {
		case !slices.Contains(b.labels, label):
			rows = append(rows, label)
		case slices.Contains(needed, label):
			batch = append(batch, label)
		default:
			summed = append(summed, label)
		}
	}
	columns := slices.DeleteFunc(slices.Clone(b.labels), func(label op.Label) bool { return slices.Contains(a.labels, label) })
	left, right := a.ordered(c, slices.Concat(batch, rows, summed)), b.ordered(c, slices.Concat(batch, summed, columns))

	n := len(batch)
	rowShape, columnShape := left.shape[n:n+len(rows)], right.shape[n+len(summed):]
	depth := c.broadcast(left.shape[n+len(rows):], right.shape[n:n+len(summed)])
	left = as[T](c, c.expand(left.array(), slices.Concat(left.shape[:n], rowShape, depth)))
	right = as[T](c, c.expand(right.array(), slices.Concat(right.shape[:n], depth, columnShape)))
	y := matMulTensors(c, left.reshaped(append(left.shape[:n:n], rowShape.Len(), depth.Len())...),
		right.reshaped(append(right.shape[:n:n], depth.Len(), columnShape.Len())...))
	return term[T]{y.reshaped(slices.Concat(y.shape[:n], rowShape, columnShape)...), slices.Concat(batch, rows, columns)}
}
