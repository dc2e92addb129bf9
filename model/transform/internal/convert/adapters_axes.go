package convert

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

const reductions = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare"

func axisAdapters() []Adapter {
	const fromEnd = "An axis may be negative"
	axisFromStart := func(n *node) { n.normalizeAxisAttribute("axis", func() int64 { return n.rank(n.in(0)) }) }
	return []Adapter{
		{"ArgMax ArgMin Compress Concat Flatten Hardmax LogSoftmax Softmax Split", 11, fromEnd, nil, axisFromStart},
		{reductions + " ReduceSum Squeeze", 11, fromEnd, nil, func(n *node) {
			n.normalizeAxisAttribute("axes", func() int64 { return n.rank(n.in(0)) })
		}},
		{"Unsqueeze", 11, fromEnd, nil, func(n *node) {
			n.normalizeAxisAttribute("axes", func() int64 { return n.rank(n.in(0)) + int64(len(n.ints("axes"))) })
		}},
		{"Gather", 11, "The axis and the indices may be negative", nil, func(n *node) { axisFromStart(n); normalizeIndices(n, 1) }},
		{"OneHot", 11, "The axis and the indices may be negative", nil, normalizeOneHot},
		{"Slice", 11, fromEnd, nil, normalizeSliceAxes},
		{"Scatter", 11, "The operator is renamed ScatterElements", func(n *node) { n.changeOp("ScatterElements", 11) }, nil},
		{"ScatterElements", 11, "It is the new name of Scatter", nil, func(n *node) {
			axisFromStart(n)
			normalizeIndices(n, 1)
			n.changeOp("Scatter", 10)
		}},
		{"TopK", 11, "The attributes largest and sorted are new, and the axis may be negative", nil, downgradeTopK},
		{"ArgMax ArgMin", 12, "It can select the last of equal elements", nil, removeSelectLastIndex},
		{
			"Hardmax LogSoftmax Softmax", 13, "It works along one axis, by default the last, and not over all from axis 1 on",
			upgradeSoftmax, downgradeSoftmax,
		},
		{"ReduceSum", 13, "The axes are an input, and noop_with_empty_axes is new", axesToInput, reducedAxesToAttribute},
		{reductions, 18, "The axes are an input, and noop_with_empty_axes is new", axesToInput, reducedAxesToAttribute},
		{"Squeeze Unsqueeze", 13, "The axes are an input", axesToInput, func(n *node) {
			if n.hasInput(1) && len(n.requireInts(1)) == 0 {
				n.refuse("has an empty list of axes, which runtimes read differently")
			}
			n.inputToList(1, "axes")
		}},
	}
}

func isNegative(number int64) bool { return number < 0 }

const negativeAxisReason = "has a negative axis or index, which needs opset 11"

// normalizeAxisAttribute makes the axes in an attribute non-negative.
func (n *node) normalizeAxisAttribute(name string, rank func() int64) {
	a, _ := n.explicitAttribute(name)
	if a.Int() >= 0 && !slices.ContainsFunc(a.Ints(), isNegative) {
		return
	}
	if n.changeReason = negativeAxisReason; a.Int() < 0 {
		n.setAttribute(model.IntAttr(name, n.normalizeAxis(a.Int(), rank())))
	} else {
		n.setAttribute(model.IntsAttr(name, n.normalizeAxes(a.Ints(), rank())...))
	}
}

func (b *builder) normalizeAxes(axes []int64, rank int64) []int64 {
	axes = slices.Clone(axes)
	for i, axis := range axes {
		axes[i] = b.normalizeAxis(axis, rank)
	}
	return axes
}

// normalizeIndices makes constant indices non-negative. Computed indices stay, because runtimes accept negative indices at every opset.
func normalizeIndices(n *node, slot int) {
	if indices, _ := n.knownInts(n.in(slot)); slices.ContainsFunc(indices, isNegative) {
		n.changeReason = negativeAxisReason
		n.wrapIndices(slot, indices, n.toScalar(n.dimSize(n.in(0), n.int("axis"))))
	}
}

func (n *node) wrapIndices(slot int, indices []int64, size string) {
	var dims []int64
	for axis := range n.rank(n.in(slot)) {
		dims = append(dims, n.staticDim(n.in(slot), axis, "the shape of its indices"))
	}
	wraps := make([]int64, len(indices))
	known, isKnown := n.knownInts(size)
	for i, index := range indices {
		if index < 0 && isKnown {
			indices[i] += known[0]
		} else if index < 0 {
			wraps[i] = 1
		}
	}
	if n.setInput(slot, n.constant(model.NewTensor(indices, dims...))); !isKnown {
		n.setInput(slot, n.apply("Add", n.in(slot), n.apply("Mul", n.constant(model.NewTensor(wraps, dims...)), size)))
	}
}

func normalizeOneHot(n *node) {
	if n.int("axis") != -1 {
		n.normalizeAxisAttribute("axis", func() int64 { return n.rank(n.in(0)) + 1 })
	}
	if indices, _ := n.knownInts(n.in(0)); slices.ContainsFunc(indices, isNegative) {
		n.changeReason = negativeAxisReason
		n.wrapIndices(0, indices, n.toScalar(n.cast(n.in(1), model.Int64)))
	}
}

func normalizeSliceAxes(n *node) {
	if axes, _ := n.knownInts(n.in(3)); slices.ContainsFunc(axes, isNegative) {
		n.changeReason = negativeAxisReason
		n.setInput(3, n.cast(n.vector(n.normalizeAxes(axes, n.rank(n.in(0)))...), n.elem(n.in(1))))
	}
}

func downgradeTopK(n *node) {
	if n.int("axis") != -1 {
		n.normalizeAxisAttribute("axis", func() int64 { return n.rank(n.in(0)) })
	}
	if n.dropAttributes("sorted"); n.flag("largest") {
		return
	}
	if !n.elem(n.in(0)).IsFloat() {
		n.refuse("selects the smallest integers, which needs opset 11")
	}
	n.dropAttributes("largest")
	n.setInput(0, n.apply("Neg", n.in(0)))
	results := n.finishRoute()
	n.replaceWith(n.apply("Neg", results[0]), results[1])
}

// removeSelectLastIndex emulates select_last_index by searching the reversed axis.
func removeSelectLastIndex(n *node) {
	if !n.flag("select_last_index") {
		return
	}
	x, axis := n.in(0), n.int("axis")
	n.dropAttributes("select_last_index")
	n.setInput(0, n.apply("Slice", x, n.vector(-1), n.vector(math.MinInt64), n.vector(axis), n.vector(-1)))
	n.replaceWith(n.apply("Sub", n.apply("Sub", n.toScalar(n.dimSize(x, axis)), n.scalar(1)), n.finishRoute()[0]))
}

// isEffectivelyLastAxis reports whether all axes of x after the given axis are known to have size 1.
func (b *builder) isEffectivelyLastAxis(x string, axis int64) bool {
	if axis == -1 {
		return true
	}
	t := b.typeOf(x)
	isNotOne := func(d model.Dim) bool { return d != model.Fixed(1) }
	return t.Ranked && !slices.ContainsFunc(t.Shape[b.normalizeAxis(axis, b.rank(x))+1:], isNotOne)
}

// makeAxisExplicit sets the axis attribute to its default, unless both versions have the same default for this rank.
func (n *node) makeAxisExplicit() {
	if !n.hasAttribute("axis") && len(n.typeOf(n.in(0)).Shape) != 2 {
		n.changesMeaning()
		n.setAttribute(n.attribute("axis"))
	}
}

func upgradeSoftmax(n *node) {
	x, axis := n.in(0), n.int("axis")
	if n.isEffectivelyLastAxis(x, axis) {
		n.makeAxisExplicit()
		return
	}
	n.changesMeaning()
	n.replaceWith(n.reshapeLike(n.applyUnary(n.op, n.applyUnary("Flatten", x, model.IntAttr("axis", axis))), x))
}

func downgradeSoftmax(n *node) {
	x, axis := n.in(0), n.int("axis")
	if n.isEffectivelyLastAxis(x, axis) {
		n.makeAxisExplicit()
		return
	}
	if n.changesMeaning(); !n.typeOf(x).Ranked && n.op != "Hardmax" {
		expandSoftmax(n)
		return
	}
	perm, last := op.Range(0, n.rank(x)), n.rank(x)-1
	axis = n.normalizeAxis(axis, last+1)
	perm[axis], perm[last] = last, axis
	n.replaceWith(n.transpose(n.applyUnary(n.op, n.transpose(x, perm...), model.IntAttr("axis", last)), perm...))
}

func axesToInput(n *node) { n.listToInput("axes", 1) }

func reducedAxesToAttribute(n *node) {
	if len(n.requireInts(1)) > 0 {
		n.inputToList(1, "axes")
	} else if n.setInputs(n.in(0)); n.flag("noop_with_empty_axes") { // the reduction still applies its square, logarithm and so on
		n.setInputs(n.unsqueeze(n.in(0), 0))
		n.setAttribute(model.IntsAttr("axes", 0))
		n.setAttribute(model.IntAttr("keepdims", 0))
	}
	n.dropAttributes("noop_with_empty_axes")
}
