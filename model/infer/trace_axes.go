package infer

import (
	"slices"
	"strings"

	"onnxtui/model/internal/dim"
)

// ownAxis returns the axis of the first input that the attribute "axis" names.
func (c *call) ownAxis() int { return c.axis(c.intOr("axis", 0), c.rank(0)) }

func entry(c *call, list shape, i int) dim.Expr {
	c.need(i < len(list) && list[i].Known())
	return list[i]
}

func unless(mixes bool, axis int) int {
	if mixes {
		return mixed
	}
	return axis
}

// without returns where an axis is after others have been reduced.
func without(axis int, reduced []int, keep bool) int {
	to := axis
	for _, other := range reduced {
		if other < axis && !keep {
			to--
		}
	}
	return unless(slices.Contains(reduced, axis), to)
}

// with returns where an axis is after others have been inserted, which are given as axes of the result.
func with(axis int, inserted []int) int {
	for _, other := range slices.Sorted(slices.Values(inserted)) {
		if other <= axis {
			axis++
		}
	}
	return axis
}

// onData is the route of an operator that keeps the axes of its first input, and works along some.
func onData(worksAlong func(c *call, axis int) bool) route {
	return func(c *call, slot, axis int) int { return unless(slot > 0 || worksAlong(c, axis), axis) }
}

// batchFirst is the route of an operator whose batch is the first axis of these inputs.
func batchFirst(slots ...int) route {
	return func(_ *call, slot, axis int) int { return unless(axis > 0 || !slices.Contains(slots, slot), 0) }
}

func always(axis int) route { return func(*call, int, int) int { return axis } }

// maxPoolRoute knows that the indices count through the whole batch.
func maxPoolRoute(c *call, _, axis int) int {
	indices, has := c.node.Output(1)
	return unless(axis > 0 || has && (indices.IsUsed() || indices.IsOutput()), 0)
}

func softmaxSpans(c *call, axis int) bool {
	from, to, err := c.settings().SoftmaxAxes(c.rank(0))
	c.check(err)
	return axis >= from && axis < to
}

func layerNormSpans(c *call, axis int) bool { return axis >= c.ownAxis() }

func batchNormSpans(c *call, axis int) bool {
	return axis == 1 || c.flag("training_mode") || len(c.outputs) > 1
}

func transforms(c *call, axis int) bool { return axis == dftAxis(c) || axis == c.rank(0)-1 }

func rowRoute(c *call, slot, axis int) int {
	perElement := slices.Contains([]string{"Binarizer", "CategoryMapper", "LabelEncoder", "OneHotEncoder"}, c.node.OpType())
	isRow := axis == 0 && c.rank(slot) > 1 && (slot == 0 || c.node.OpType() == "FeatureVectorizer")
	return unless(!perElement && !isRow, axis)
}

func broadcastRoute(c *call, slot, axis int) int {
	if c.flag("broadcast") || c.node.OpType() == "CastLike" {
		c.need(slot == 0)
		return axis
	}
	rank := 0
	for other := range c.inputs {
		if c.has(other) {
			rank = max(rank, c.rank(other))
		}
	}
	return axis + rank - c.rank(slot)
}

func quantizeRoute(c *call, slot, axis int) int {
	perTensor := dim.Product(c.shape(1)).Is(1)
	return unless(slot > 0 || !perTensor && (c.rank(1) > 1 || axis == c.axis(c.intOr("axis", 1), c.rank(0))), axis)
}

func reduceRoute(c *call, slot, axis int) int {
	if slot > 0 {
		return mixed
	}
	return without(axis, reducedAxes(c, c.namedList("axes")), c.flag("keepdims"))
}

func flattenRoute(c *call, _, axis int) int {
	if axis < flattenAxis(c) {
		return 0
	}
	return 1
}

func transposeRoute(c *call, _, axis int) int {
	return slices.Index(permutation(c, c.rank(0)), axis)
}

func squeezeRoute(c *call, slot, axis int) int {
	axes := c.axes(c.namedList("axes"), c.rank(0))
	if len(axes) == 0 {
		for i, d := range c.shape(0) {
			if d.Is(1) || i == axis && !dim.Differ(d, one) {
				axes = append(axes, i)
			}
		}
	}
	return unless(slot > 0, without(axis, axes, false))
}

func unsqueezeRoute(c *call, slot, axis int) int {
	list := c.namedList("axes")
	return unless(slot > 0, with(axis, c.axes(list, c.rank(0)+len(list))))
}

func pads(c *call, axis int) bool {
	axes := c.axesOrAll(c.namedList("axes"), c.rank(0))
	list, i := c.namedList("pads"), slices.Index(axes, axis)
	return i >= 0 && (!entry(c, list, i).Is(0) || !entry(c, list, i+len(axes)).Is(0))
}

// cuts reports whether a Slice may leave out positions of an axis, at any size of the dim.
func cuts(c *call, axis int) bool {
	starts, steps := c.namedList("starts"), c.namedList("steps")
	i := slices.Index(c.axesOrAll(c.namedList("axes"), c.rank(0)), axis)
	if i < 0 || i >= len(starts) {
		return false
	}
	size := c.shape(0)[axis]
	_, length := sliceAxis(size, entry(c, starts, i), entry(c, c.namedList("ends"), i), one)
	return steps != nil && !entry(c, steps, i).Is(1) || !dim.Same(length, size)
}

func resizes(c *call, axis int) bool {
	c.need(c.text("coordinate_transformation_mode") != "tf_crop_and_resize")
	c.need(!strings.HasPrefix(c.text("keep_aspect_ratio_policy"), "not_"))
	if c.has(3) && len(c.list(3)) > 0 {
		return !dim.Same(replaceAxes(c, c.shape(0), c.list(3))[axis], c.shape(0)[axis])
	}
	scales := resizeScales(c)
	i := slices.Index(targetAxes(c, c.rank(0), len(scales)), axis)
	return i >= 0 && !scales[i].integer().Is(1)
}

func gatherRoute(c *call, slot, axis int) int {
	switch along := c.ownAxis(); {
	case slot == 1:
		return along + axis
	case axis > along:
		return axis + c.rank(1) - 1
	default:
		return unless(axis == along, axis)
	}
}

func gatherNDRoute(c *call, slot, axis int) int {
	batches, last := int(c.intOr("batch_dims", 0)), c.rank(1)-1
	if slot == 1 || axis < batches {
		return unless(slot == 1 && axis == last, axis)
	}
	depth, known := entry(c, c.shape(1), last).Int()
	c.need(known)
	return unless(axis < batches+int(depth), axis-batches-int(depth)+last)
}
