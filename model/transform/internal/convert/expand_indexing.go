package convert

import (
	"math"
	"slices"

	"onnxtui/model"
)

func indexingExpansions() map[string]rule {
	return map[string]rule{
		"GatherElements": unary(gatherElements), "GatherND": unary(gatherSlices), "TensorScatter": unary(scatterIntoCache),
		"CumSum": unary(accumulateByShifts), "CumProd": unary(accumulateByShifts),
	}
}

// positionsAmong returns the positions of an axis, shaped to broadcast along the others of a rank.
func (b *builder) positionsAmong(x string, axis, rank int64) string {
	return b.reshape(b.positions(x, axis), append([]int64{-1}, slices.Repeat([]int64{1}, int(rank-1-axis))...)...)
}

// flatIndex returns where indices into the first axes of a value lie once those axes are merged. They may count from the end.
func (b *builder) flatIndex(x string, indices []string) (flat string) {
	for axis, index := range indices {
		size := b.only(b.size(x, int64(axis)))
		index = b.do("Add", index, b.do("Mul", b.cast(b.do("Less", index, b.scalar(0)), model.Int64), size))
		if axis > 0 {
			index = b.do("Add", b.do("Mul", flat, size), index)
		}
		flat = index
	}
	return flat
}

func gatherElements(n *node, x string) string {
	rank := n.rank(x)
	var indices []string
	for axis := range rank {
		indices = append(indices, n.positionsAmong(n.in(1), axis, rank))
	}
	indices[n.fromStart(n.int("axis"), rank)] = n.cast(n.in(1), model.Int64)
	return n.do("Gather", n.reshape(x, -1), n.flatIndex(x, indices))
}

func gatherSlices(n *node, x string) string {
	tuples, last := n.in(1), n.rank(n.in(1))-1
	var indices []string
	for axis := range n.int("batch_dims") {
		indices = append(indices, n.positionsAmong(tuples, axis, last))
	}
	for i := range min(n.fixed(tuples, -1, "the length of its index tuples"), n.rank(x)) {
		indices = append(indices, n.gather(tuples, n.scalar(i), last))
	}
	merged := n.do("Reshape", x, n.concat(0, n.vector(-1), n.slice(n.shape(x), 0, int64(len(indices)), math.MaxInt64)))
	return n.do("Gather", merged, n.flatIndex(x, indices))
}

func scatterIntoCache(n *node, cache string) string {
	update, rank := n.in(1), n.rank(cache)
	axis := n.fromStart(n.int("axis"), rank)
	positions := n.positionsAmong(update, axis, rank)
	if n.has(2) {
		positions = n.do("Add", positions, n.unsqueeze(n.in(2), counting(1, rank)...))
	}
	if n.text("mode") == "circular" {
		positions = n.do("Mod", positions, n.size(cache, axis))
	}
	return n.call("ScatterElements", []string{cache, n.do("Expand", positions, n.shape(update)), update}, model.IntAttr("axis", axis))
}

// accumulateByShifts doubles the span of the sums or products at each step, so it needs the length of the axis.
func accumulateByShifts(n *node, x string) string {
	combine, neutral := "Add", 0.0
	if n.op == "CumProd" {
		combine, neutral = "Mul", 1
	}
	axis := n.constantInts(1)[0]
	length, y := n.fixed(x, axis, "the length of its axis"), x
	if n.elem(x).IsFloat() {
		y = n.atLeastFloat32(x)
	}
	shifted := func(by int64) string {
		filler := n.do("Expand", n.like(y, neutral), n.shape(n.slice(y, axis, 0, by)))
		if n.flag("reverse") {
			return n.concat(axis, n.slice(y, axis, by, length), filler)
		}
		return n.concat(axis, filler, n.slice(y, axis, 0, length-by))
	}
	if n.flag("exclusive") {
		y = shifted(1)
	}
	for by := int64(1); by < length && by > 0; by *= 2 {
		y = n.do(combine, y, shifted(by))
	}
	return n.cast(y, n.elem(x))
}
