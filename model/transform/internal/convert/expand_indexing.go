package convert

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func indexingExpansions() map[string]rule {
	return map[string]rule{
		"GatherElements": unary(gatherElements), "GatherND": unary(gatherND), "TensorScatter": unary(tensorScatter),
		"CumSum": unary(accumulateByShifts), "CumProd": unary(accumulateByShifts),
	}
}

// broadcastArange returns the indices along an axis of x, reshaped to broadcast in a tensor of the given rank.
func (b *builder) broadcastArange(x string, axis, rank int64) string {
	return b.reshape(b.arange(x, axis), append([]int64{-1}, slices.Repeat([]int64{1}, int(rank-1-axis))...)...)
}

// flatIndex combines indices into the leading axes of x into one index into the flattened axes. The indices may be negative.
func (b *builder) flatIndex(x string, indices []string) (flat string) {
	for axis, index := range indices {
		size := b.toScalar(b.dimSize(x, int64(axis)))
		index = b.apply("Add", index, b.apply("Mul", b.cast(b.apply("Less", index, b.scalar(0)), model.Int64), size))
		if axis > 0 {
			index = b.apply("Add", b.apply("Mul", flat, size), index)
		}
		flat = index
	}
	return flat
}

func gatherElements(n *node, x string) string {
	rank := n.rank(x)
	var indices []string
	for axis := range rank {
		indices = append(indices, n.broadcastArange(n.in(1), axis, rank))
	}
	indices[n.normalizeAxis(n.int("axis"), rank)] = n.cast(n.in(1), model.Int64)
	return n.apply("Gather", n.reshape(x, -1), n.flatIndex(x, indices))
}

func gatherND(n *node, x string) string {
	tuples, last := n.in(1), n.rank(n.in(1))-1
	var indices []string
	for axis := range n.int("batch_dims") {
		indices = append(indices, n.broadcastArange(tuples, axis, last))
	}
	for i := range min(n.staticDim(tuples, -1, "the length of its index tuples"), n.rank(x)) {
		indices = append(indices, n.gather(tuples, n.scalar(i), last))
	}
	merged := n.apply("Reshape", x, n.concat(0, n.vector(-1), n.slice(n.shape(x), 0, int64(len(indices)), math.MaxInt64)))
	return n.apply("Gather", merged, n.flatIndex(x, indices))
}

func tensorScatter(n *node, cache string) string {
	update, rank := n.in(1), n.rank(cache)
	axis := n.normalizeAxis(n.int("axis"), rank)
	positions := n.broadcastArange(update, axis, rank)
	if n.hasInput(2) {
		positions = n.apply("Add", positions, n.unsqueeze(n.in(2), op.Range(1, rank)...))
	}
	if n.text("mode") == "circular" {
		positions = n.apply("Mod", positions, n.dimSize(cache, axis))
	}
	return n.addOp("ScatterElements", []string{cache, n.apply("Expand", positions, n.shape(update)), update}, model.IntAttr("axis", axis))
}

// accumulateByShifts doubles the span of the sums or products at each step, so it needs the length of the axis.
func accumulateByShifts(n *node, x string) string {
	combine, neutral := "Add", 0.0
	if n.op == "CumProd" {
		combine, neutral = "Mul", 1
	}
	axis := n.requireInts(1)[0]
	length, y := n.staticDim(x, axis, "the length of its axis"), x
	if n.elem(x).IsFloat() {
		y = n.atLeastFloat32(x)
	}
	shifted := func(by int64) string {
		filler := n.apply("Expand", n.scalarLike(y, neutral), n.shape(n.slice(y, axis, 0, by)))
		if n.flag("reverse") {
			return n.concat(axis, n.slice(y, axis, by, length), filler)
		}
		return n.concat(axis, filler, n.slice(y, axis, 0, length-by))
	}
	if n.flag("exclusive") {
		y = shifted(1)
	}
	for by := int64(1); by < length && by > 0; by *= 2 {
		y = n.apply(combine, y, shifted(by))
	}
	return n.cast(y, n.elem(x))
}
