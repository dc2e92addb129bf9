package convert

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func reshapingAdapters() []Adapter {
	return []Adapter{
		{"DepthToSpace", 11, "It has the mode CRD", nil, convertCRDToDCR},
		{"GatherND", 12, "It has batch_dims", nil, func(n *node) {
			if n.flag("batch_dims") {
				n.expand()
			}
		}},
		{"Reshape", 14, "With allowzero, a 0 in the shape is a size, and does not copy one", nil, removeAllowZero},
		{"Shape", 15, "It can give a range of the axes", nil, removeShapeRange},
		{"ScatterElements ScatterND", 16, "It has the reductions add and mul", nil, nil},
		{"ScatterElements ScatterND", 18, "It has the reductions max and min", nil, func(n *node) {
			if reduction := n.text("reduction"); reduction == "max" || reduction == "min" {
				n.refuse("has the reduction %s, which needs opset 18", reduction)
			}
		}},
		{"Pad", 18, "It can pad chosen axes", nil, removePadAxes},
		{"Pad", 19, "It has the mode wrap", nil, wrapByGather},
	}
}

// convertCRDToDCR drops the mode of a DepthToSpace. For CRD, it first reorders the channels so that the mode DCR gives the same result.
func convertCRDToDCR(n *node) {
	if n.text("mode") == "CRD" {
		channels, area := n.staticDim(n.in(0), 1, "the number of channels"), n.int("blocksize")*n.int("blocksize")
		order := op.Range(0, min(channels, maxElements))
		for i := range channels {
			order[i] = i%(channels/area)*area + i/(channels/area)
		}
		n.setInput(0, n.gather(n.in(0), n.vector(order...), 1))
	}
	n.dropAttributes("mode")
}

// isNonEmpty reports whether a value is known not to be empty.
func (b *builder) isNonEmpty(x string) bool {
	t := b.typeOf(x)
	return t.Ranked && !slices.ContainsFunc(t.Shape, func(d model.Dim) bool {
		size, _ := d.Size()
		return size <= 0 && (d.Name() == "" || op.MayBeEmpty(d.Name()))
	})
}

// removeAllowZero drops allowzero. In a computed target shape, it replaces 0 by -1, which gives the same size because the tensor is then
// empty. [node.reshapeEmpty] handles a constant target shape.
func removeAllowZero(n *node) {
	if !n.flag("allowzero") {
		return
	}
	x, shape := n.in(0), n.in(1)
	target, isKnown := n.knownInts(shape)
	if n.dropAttributes("allowzero"); isKnown && !slices.Contains(target, 0) {
		return
	}
	if isKnown {
		n.reshapeEmpty(target)
		return
	}
	// A shape may not have both 0 and -1.
	v, _ := n.original.Graph().Value(shape)
	if n.isOriginal && (slices.Contains(n.strictTypes().Elements(v), "-1") || n.isNonEmpty(n.outputs[0])) || n.isNonEmpty(x) {
		return
	}
	n.changesMeaning()
	n.warn(EmptyReshape)
	n.setInput(1, n.apply("Sub", shape, n.cast(n.apply("Equal", shape, n.scalar(0)), model.Int64)))
}

// reshapeEmpty prepares an empty tensor for a target with zeros. It gives every axis the size 0, which a 0 in the target then copies.
func (n *node) reshapeEmpty(target []int64) {
	n.changesMeaning()
	flat := n.reshape(n.in(0), -1)
	if len(target) > 1 {
		ones, zeros := slices.Repeat([]int64{1}, len(target)), make([]int64, len(target))
		ones[0] = -1
		flat = n.apply("Slice", n.reshape(n.in(0), ones...), n.vector(zeros...), n.vector(zeros...))
	}
	n.setInput(0, flat)
}

func removeShapeRange(n *node) {
	start, end := n.int("start"), int64(math.MaxInt64)
	if n.hasAttribute("end") {
		end = n.int("end")
	}
	if start != 0 || end != math.MaxInt64 {
		n.replaceWith(n.slice(n.shape(n.in(0)), 0, start, end))
	}
	n.dropAttributes("start", "end")
}

// extendToAllAxes extends per-axis lists, such as pads, from the given axes to all axes. vector holds the lists concatenated. The other
// axes get their entries from rest, which has one entry for each list and axis.
func (b *builder) extendToAllAxes(vector, rest string, axes []int64, rank, lists int64) string {
	given := int64(len(axes))
	picks := op.Range(lists*given, lists*(given+rank))
	for i, axis := range b.normalizeAxes(axes, rank) {
		for list := range lists {
			picks[list*rank+axis] = list*given + int64(i)
		}
	}
	listed, isKnown := b.knownFloats(vector)
	others, areKnown := b.knownFloats(rest)
	if !isKnown || !areKnown {
		return b.apply("Gather", b.concat(0, vector, rest), b.vector(picks...))
	}
	all, picked := slices.Concat(listed, others), make([]float64, len(picks))
	for i, pick := range picks {
		picked[i] = all[pick]
	}
	return b.typedConstant(b.elem(vector), picked, int64(len(picked)))
}

func removePadAxes(n *node) {
	if n.hasInput(3) {
		rank, pads := n.rank(n.in(0)), n.in(1)
		if known, ok := n.knownInts(pads); ok {
			pads = n.vector(known...)
		}
		n.setInput(1, n.extendToAllAxes(pads, n.vector(make([]int64, 2*rank)...), n.requireInts(3), rank, 2))
	}
	n.setInputs(n.inputs[:min(3, len(n.inputs))]...)
}

func wrapByGather(n *node) {
	if n.text("mode") != "wrap" {
		return
	}
	n.changeReason = "has the mode wrap, which needs opset 19"
	y, pads, axes := n.in(0), n.requireInts(1), n.requireInts(3)
	if !n.hasInput(3) {
		axes = op.Range(0, int64(len(pads)/2))
	}
	if slices.ContainsFunc(pads, isNegative) {
		n.refuse("has the mode wrap and negative pads, which needs opset 19")
	}
	for i, axis := range axes {
		if before, after := pads[i], pads[i+len(axes)]; before+after > 0 {
			size := n.toScalar(n.dimSize(n.in(0), axis))
			y = n.gather(y, n.apply("Mod", n.apply("Range", n.scalar(-before), n.addInt(size, after), n.scalar(1)), size), axis)
		}
	}
	n.replaceWith(y)
}

// addInt adds a number to an int64 scalar. The sum is a constant if the scalar is known.
func (b *builder) addInt(scalar string, number int64) string {
	if known, ok := b.knownInts(scalar); ok {
		return b.scalar(known[0] + number)
	}
	return b.apply("Add", scalar, b.scalar(number))
}

// sliceByGather emulates steps in the opsets where Slice has none.
func sliceByGather(n *node) {
	y, starts, ends, axes := n.in(0), n.requireInts(1), n.requireInts(2), n.requireInts(3)
	if !n.hasInput(3) {
		axes = op.Range(0, int64(len(starts)))
	}
	for i, step := range n.requireInts(4) {
		if step == 1 {
			y = n.slice(y, axes[i], starts[i], ends[i])
			continue
		}
		first, count := op.SliceRange(n.staticDim(n.in(0), axes[i], "the size of the axis along which it steps"), starts[i], ends[i], step)
		y = n.gather(y, n.progression(first, step, count), axes[i])
	}
	n.replaceWith(y)
}

// progression returns a constant vector of evenly spaced numbers.
func (b *builder) progression(first, step, count int64) string {
	b.requireSmall(count)
	numbers := op.Range(0, count)
	for i := range numbers {
		numbers[i] = first + int64(i)*step
	}
	return b.vector(numbers...)
}
