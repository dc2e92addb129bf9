package convert

import (
	"math"
	"slices"

	"onnxtui/model"
)

const reductions = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare"

func axisRows() []Row {
	const fromEnd = "An axis may count from the end"
	axisFromStart := func(n *node) { n.countFromStart("axis", func() int64 { return n.rank(n.in(0)) }) }
	return []Row{
		{"ArgMax ArgMin Compress Concat Flatten Hardmax LogSoftmax Softmax Split", 11, fromEnd, nil, axisFromStart},
		{reductions + " ReduceSum Squeeze", 11, fromEnd, nil, func(n *node) { n.countFromStart("axes", func() int64 { return n.rank(n.in(0)) }) }},
		{"Unsqueeze", 11, fromEnd, nil, func(n *node) {
			n.countFromStart("axes", func() int64 { return n.rank(n.in(0)) + int64(len(n.list("axes"))) })
		}},
		{"Gather", 11, "The axis and the indices may count from the end", nil, func(n *node) { axisFromStart(n); indicesFromStart(n, 1) }},
		{"OneHot", 11, "The axis and the indices may count from the end", nil, oneHotFromStart},
		{"Slice", 11, fromEnd, nil, sliceAxesFromStart},
		{"Scatter", 11, "It is renamed ScatterElements", func(n *node) { n.turnInto("ScatterElements", 11) }, nil},
		{"ScatterElements", 11, "It is the new name of Scatter", nil, func(n *node) {
			axisFromStart(n)
			indicesFromStart(n, 1)
			n.turnInto("Scatter", 10)
		}},
		{"TopK", 11, "It can take the smallest, and leave them unsorted; the axis may count from the end", nil, onlyLargest},
		{"ArgMax ArgMin", 12, "It can select the last of equal elements", nil, onlyFirstIndex},
		{"Hardmax LogSoftmax Softmax", 13, "It works along one axis, by default the last, and not over all from axis 1 on", alongOneAxis, alongLastAxis},
		{"ReduceSum", 13, "The axes are an input, and none may mean none", axesToInput, reducedAxesToAttribute},
		{reductions, 18, "The axes are an input, and none may mean none", axesToInput, reducedAxesToAttribute},
		{"Squeeze Unsqueeze", 13, "The axes are an input", axesToInput, func(n *node) {
			if n.has(1) && len(n.constantInts(1)) == 0 {
				n.refuse("has an empty list of axes, which runtimes read differently")
			}
			n.inputToList(1, "axes")
		}},
	}
}

func isNegative(number int64) bool { return number < 0 }

const countsFromEnd = "cannot count from the end before opset 11"

// countFromStart makes the axes in an attribute positive.
func (n *node) countFromStart(name string, rank func() int64) {
	a, _ := n.given(name)
	if a.Int() >= 0 && !slices.ContainsFunc(a.Ints(), isNegative) {
		return
	}
	if n.cause = countsFromEnd; a.Int() < 0 {
		n.set(model.IntAttr(name, n.fromStart(a.Int(), rank())))
	} else {
		n.set(model.IntsAttr(name, n.allFromStart(a.Ints(), rank())...))
	}
}

func (b *builder) allFromStart(axes []int64, rank int64) []int64 {
	axes = slices.Clone(axes)
	for i, axis := range axes {
		axes[i] = b.fromStart(axis, rank)
	}
	return axes
}

// indicesFromStart makes constant indices positive. Runtimes take negative ones at every opset, so computed ones stay.
func indicesFromStart(n *node, slot int) {
	if indices, _ := n.ints(n.in(slot)); slices.ContainsFunc(indices, isNegative) {
		n.cause = countsFromEnd
		n.wrapIndices(slot, indices, n.only(n.size(n.in(0), n.int("axis"))))
	}
}

func (n *node) wrapIndices(slot int, indices []int64, size string) {
	var dims []int64
	for axis := range n.rank(n.in(slot)) {
		dims = append(dims, n.fixed(n.in(slot), axis, "the shape of its indices"))
	}
	wraps := make([]int64, len(indices))
	known, isKnown := n.ints(size)
	for i, index := range indices {
		if index < 0 && isKnown {
			indices[i] += known[0]
		} else if index < 0 {
			wraps[i] = 1
		}
	}
	if n.setInput(slot, n.constant(model.NewTensor(indices, dims...))); !isKnown {
		n.setInput(slot, n.do("Add", n.in(slot), n.do("Mul", n.constant(model.NewTensor(wraps, dims...)), size)))
	}
}

func oneHotFromStart(n *node) {
	if n.int("axis") != -1 {
		n.countFromStart("axis", func() int64 { return n.rank(n.in(0)) + 1 })
	}
	if indices, _ := n.ints(n.in(0)); slices.ContainsFunc(indices, isNegative) {
		n.cause = countsFromEnd
		n.wrapIndices(0, indices, n.only(n.cast(n.in(1), model.Int64)))
	}
}

func sliceAxesFromStart(n *node) {
	if axes, _ := n.ints(n.in(3)); slices.ContainsFunc(axes, isNegative) {
		n.cause = countsFromEnd
		n.setInput(3, n.cast(n.vector(n.allFromStart(axes, n.rank(n.in(0)))...), n.elem(n.in(1))))
	}
}

func onlyLargest(n *node) {
	if n.int("axis") != -1 {
		n.countFromStart("axis", func() int64 { return n.rank(n.in(0)) })
	}
	if n.drop("sorted"); n.flag("largest") {
		return
	}
	if !n.elem(n.in(0)).IsFloat() {
		n.refuse("takes the smallest of integers, which needs opset 11")
	}
	n.drop("largest")
	n.setInput(0, n.do("Neg", n.in(0)))
	results := n.finish()
	n.become(n.do("Neg", results[0]), results[1])
}

// onlyFirstIndex searches the reversed axis.
func onlyFirstIndex(n *node) {
	if !n.flag("select_last_index") {
		return
	}
	x, axis := n.in(0), n.int("axis")
	n.drop("select_last_index")
	n.setInput(0, n.do("Slice", x, n.vector(-1), n.vector(math.MinInt64), n.vector(axis), n.vector(-1)))
	n.become(n.do("Sub", n.do("Sub", n.only(n.size(x, axis)), n.scalar(1)), n.finish()[0]))
}

// endsAt reports whether every axis after one is known to have a size of 1.
func (b *builder) endsAt(x string, axis int64) bool {
	if axis == -1 {
		return true
	}
	t := b.typeOf(x)
	return t.Ranked && !slices.ContainsFunc(t.Shape[b.fromStart(axis, b.rank(x))+1:], func(d model.Dim) bool { return d != model.Fixed(1) })
}

// stateAxis writes the default axis into the node, unless the other version's default is the same.
func (n *node) stateAxis() {
	if !n.isGiven("axis") && len(n.typeOf(n.in(0)).Shape) != 2 {
		n.changesMeaning()
		n.set(n.setting("axis"))
	}
}

func alongOneAxis(n *node) {
	x, axis := n.in(0), n.int("axis")
	if n.endsAt(x, axis) {
		n.stateAxis()
		return
	}
	n.changesMeaning()
	n.become(n.shapedAs(n.with(n.op, n.with("Flatten", x, model.IntAttr("axis", axis))), x))
}

func alongLastAxis(n *node) {
	x, axis := n.in(0), n.int("axis")
	if n.endsAt(x, axis) {
		n.stateAxis()
		return
	}
	if n.changesMeaning(); !n.typeOf(x).Ranked && n.op != "Hardmax" {
		expandSoftmax(n)
		return
	}
	perm, last := counting(0, n.rank(x)), n.rank(x)-1
	axis = n.fromStart(axis, last+1)
	perm[axis], perm[last] = last, axis
	n.become(n.transpose(n.with(n.op, n.transpose(x, perm...), model.IntAttr("axis", last)), perm...))
}

func axesToInput(n *node) { n.listToInput("axes", 1) }

func reducedAxesToAttribute(n *node) {
	if len(n.constantInts(1)) > 0 {
		n.inputToList(1, "axes")
	} else if n.setInputs(n.in(0)); n.flag("noop_with_empty_axes") { // which still squares, takes logarithms and so on
		n.setInputs(n.unsqueeze(n.in(0), 0))
		n.set(model.IntsAttr("axes", 0))
		n.set(model.IntAttr("keepdims", 0))
	}
	n.drop("noop_with_empty_axes")
}
