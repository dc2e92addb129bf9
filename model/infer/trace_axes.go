package infer

import (
	"slices"
	"strings"

	"onnxtui/model/internal/dim"
)

// axisAttribute returns the axis of the first input that the attribute "axis" names.
func (c *call) axisAttribute() int { return c.axis(c.intOr("axis", 0), c.rank(0)) }

func knownEntry(c *call, list shape, i int) dim.Expr {
	c.stopUnless(i < len(list) && list[i].Known())
	return list[i]
}

// mixedIf returns axisMixed if mixes is true, and otherwise axis.
func mixedIf(mixes bool, axis int) int {
	if mixes {
		return axisMixed
	}
	return axis
}

// axisAfterReduce returns the new index of an axis after a reduction, or axisMixed if the axis is reduced.
func axisAfterReduce(axis int, reduced []int, keep bool) int {
	to := axis
	for _, other := range reduced {
		if other < axis && !keep {
			to--
		}
	}
	return mixedIf(slices.Contains(reduced, axis), to)
}

// axisAfterInsert returns the new index of an axis after other axes are inserted. The inserted axes are indexes in the result.
func axisAfterInsert(axis int, inserted []int) int {
	for _, other := range slices.Sorted(slices.Values(inserted)) {
		if other <= axis {
			axis++
		}
	}
	return axis
}

// keepsAxesExcept builds the axisMap of an operator that keeps the axes of input 0, except the axes that it works along.
func keepsAxesExcept(worksAlong func(c *call, axis int) bool) axisMap {
	return func(c *call, slot, axis int) int { return mixedIf(slot > 0 || worksAlong(c, axis), axis) }
}

// batchFirst builds the axisMap of an operator whose batch is axis 0 of the given inputs.
func batchFirst(slots ...int) axisMap {
	return func(_ *call, slot, axis int) int { return mixedIf(axis > 0 || !slices.Contains(slots, slot), 0) }
}

func constantAxis(axis int) axisMap { return func(*call, int, int) int { return axis } }

// maxPoolAxisMap treats the batch as mixed if the Indices output is used, since the indices are flat over the whole batch.
func maxPoolAxisMap(c *call, _, axis int) int {
	indices, has := c.node.Output(1)
	return mixedIf(axis > 0 || has && indices.IsUsed(), 0)
}

// The functions named …Spans report whether an operator works along an axis, and so mixes its positions.

func softmaxSpans(c *call, axis int) bool {
	from, to, err := c.attributes().SoftmaxAxes(c.rank(0))
	c.check(err)
	return axis >= from && axis < to
}

func layerNormSpans(c *call, axis int) bool { return axis >= c.axisAttribute() }

func batchNormSpans(c *call, axis int) bool {
	return axis == 1 || c.flag("training_mode") || len(c.outputs) > 1
}

func cumulativeSpans(c *call, axis int) bool {
	return slices.Contains(c.axes(c.intList(1), c.rank(0)), axis)
}

func tileSpans(c *call, axis int) bool {
	return !c.since(6) || !knownEntry(c, c.intList(1), axis).Is(1)
}

func dftSpans(c *call, axis int) bool { return axis == dftAxis(c) || axis == c.rank(0)-1 }

func mlAxisMap(c *call, slot, axis int) int {
	perElement := slices.Contains([]string{"Binarizer", "CategoryMapper", "LabelEncoder", "OneHotEncoder"}, c.node.OpType())
	isRow := axis == 0 && c.rank(slot) > 1 && (slot == 0 || c.node.OpType() == "FeatureVectorizer")
	return mixedIf(!perElement && !isRow, axis)
}

func broadcastAxisMap(c *call, slot, axis int) int {
	if c.flag("broadcast") || c.node.OpType() == "CastLike" {
		c.stopUnless(slot == 0)
		return axis
	}
	rank := 0
	for other := range c.inputs {
		if c.hasInput(other) {
			rank = max(rank, c.rank(other))
		}
	}
	return axis + rank - c.rank(slot)
}

func quantizeAxisMap(c *call, slot, axis int) int {
	perTensor := dim.Product(c.shape(1)).Is(1)
	return mixedIf(slot > 0 || !perTensor && (c.rank(1) > 1 || axis == c.axis(c.intOr("axis", 1), c.rank(0))), axis)
}

func reduceAxisMap(c *call, slot, axis int) int {
	if slot > 0 {
		return axisMixed
	}
	return axisAfterReduce(axis, reducedAxes(c, c.inputOrAttribute("axes")), c.flag("keepdims"))
}

func flattenAxisMap(c *call, _, axis int) int {
	if axis < flattenAxis(c) {
		return 0
	}
	return 1
}

func transposeAxisMap(c *call, _, axis int) int {
	return slices.Index(permutation(c, c.rank(0)), axis)
}

func squeezeAxisMap(c *call, slot, axis int) int {
	axes := c.axes(c.inputOrAttribute("axes"), c.rank(0))
	if len(axes) == 0 {
		for i, d := range c.shape(0) {
			if d.Is(1) || i == axis && !dim.Differ(d, one) {
				axes = append(axes, i)
			}
		}
	}
	return mixedIf(slot > 0, axisAfterReduce(axis, axes, false))
}

func unsqueezeAxisMap(c *call, slot, axis int) int {
	list := c.inputOrAttribute("axes")
	return mixedIf(slot > 0, axisAfterInsert(axis, c.axes(list, c.rank(0)+len(list))))
}

func padSpans(c *call, axis int) bool {
	axes := c.axesOrAll(c.inputOrAttribute("axes"), c.rank(0))
	list, i := c.inputOrAttribute("pads"), slices.Index(axes, axis)
	return i >= 0 && (!knownEntry(c, list, i).Is(0) || !knownEntry(c, list, i+len(axes)).Is(0))
}

// sliceSpans reports whether a Slice may drop positions of an axis, at any size of the dim.
func sliceSpans(c *call, axis int) bool {
	starts, steps := c.inputOrAttribute("starts"), c.inputOrAttribute("steps")
	i := slices.Index(c.axesOrAll(c.inputOrAttribute("axes"), c.rank(0)), axis)
	if i < 0 || i >= len(starts) {
		return false
	}
	size := c.shape(0)[axis]
	_, length := sliceAxis(size, knownEntry(c, starts, i), knownEntry(c, c.inputOrAttribute("ends"), i), one)
	return steps != nil && !knownEntry(c, steps, i).Is(1) || !dim.Same(length, size)
}

func resizeSpans(c *call, axis int) bool {
	c.stopUnless(c.text("coordinate_transformation_mode") != "tf_crop_and_resize")
	c.stopUnless(!strings.HasPrefix(c.text("keep_aspect_ratio_policy"), "not_"))
	if c.hasInput(3) && len(c.intList(3)) > 0 {
		return !dim.Same(replaceAxes(c, c.shape(0), c.intList(3))[axis], c.shape(0)[axis])
	}
	scales := resizeScales(c)
	i := slices.Index(targetAxes(c, c.rank(0), len(scales)), axis)
	return i >= 0 && !scales[i].integer().Is(1)
}

func gatherAxisMap(c *call, slot, axis int) int {
	switch along := c.axisAttribute(); {
	case slot == 1:
		return along + axis
	case axis > along:
		return axis + c.rank(1) - 1
	default:
		return mixedIf(axis == along, axis)
	}
}

func gatherNDAxisMap(c *call, slot, axis int) int {
	batches, last := int(c.intOr("batch_dims", 0)), c.rank(1)-1
	if slot == 1 || axis < batches {
		return mixedIf(slot == 1 && axis == last, axis)
	}
	depth, known := knownEntry(c, c.shape(1), last).Int()
	c.stopUnless(known)
	return mixedIf(axis < batches+int(depth), axis-batches-int(depth)+last)
}
