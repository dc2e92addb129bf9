package convert

import (
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func normalizationExpansions() map[string]rule {
	return map[string]rule{
		"LayerNormalization": expandLayerNorm, "RMSNormalization": expandRMSNorm, "GroupNormalization": expandGroupNorm,
		"MeanVarianceNormalization": unaryInFloat32(func(n *node, x string) string {
			const epsilon = 1e-9 // from the operator's function body
			centered, _, variance := n.moments(x, n.ints("axes"))
			return n.apply("Div", centered, n.addScalar(n.apply("Sqrt", variance), epsilon))
		}),
	}
}

// stashTypeInput returns the first input in the type of the statistics: float32, unless the input or stash_type is float64.
func (n *node) stashTypeInput() string {
	if model.Elem(n.int("stash_type")) == model.Float64 {
		return n.cast(n.in(0), model.Float64)
	}
	return n.atLeastFloat32(n.in(0))
}

// normalizedAxes returns the axes from the attribute on, counted from the end.
func (n *node) normalizedAxes() []int64 {
	axis := n.int("axis")
	if axis >= 0 {
		rank := n.rank(n.in(0))
		if axis >= rank {
			n.refuse("has the axis %d, which is out of range for rank %d", axis, rank)
		}
		axis -= rank
	}
	n.requireSmall(-axis)
	return op.Range(axis, 0)
}

// moments emits the mean and variance in the pattern that runtimes fuse back into a normalization.
func (b *builder) moments(x string, axes []int64) (centered, mean, variance string) {
	mean = b.reduce("ReduceMean", x, axes...)
	centered = b.apply("Sub", x, mean)
	return centered, mean, b.meanSquare(centered, axes)
}

func (b *builder) meanSquare(x string, axes []int64) string {
	return b.reduce("ReduceMean", b.apply("Pow", x, b.scalarLike(x, 2)), axes...)
}

func (n *node) deviation(variance string) string {
	return n.apply("Sqrt", n.addScalar(variance, n.float("epsilon")))
}

func expandLayerNorm(n *node) {
	centered, mean, variance := n.moments(n.stashTypeInput(), n.normalizedAxes())
	deviation := n.deviation(variance)
	y := n.apply("Mul", n.cast(n.apply("Div", centered, deviation), n.elem(n.in(0))), n.in(1))
	if n.hasInput(2) {
		y = n.apply("Add", y, n.in(2))
	}
	if n.replaceWith(y); n.isOutputUsed(1) || n.isOutputUsed(2) {
		elem := model.Elem(n.int("stash_type"))
		n.replaceWith(y, n.cast(mean, elem), n.cast(n.apply("Reciprocal", deviation), elem))
	}
}

func expandRMSNorm(n *node) {
	x := n.stashTypeInput()
	normalized := n.apply("Div", x, n.deviation(n.meanSquare(x, n.normalizedAxes())))
	n.replaceWith(n.apply("Mul", n.cast(normalized, n.elem(n.in(1))), n.in(1)))
}

// expandGroupNorm reshapes each sample to one row for each scale, so it works for scales per group and per channel.
func expandGroupNorm(n *node) {
	centered, _, variance := n.moments(n.reshape(n.stashTypeInput(), 0, n.int("num_groups"), -1), []int64{2})
	y := n.cast(n.apply("Div", centered, n.deviation(variance)), n.elem(n.in(0)))
	y = n.apply("Reshape", y, n.concat(0, n.vector(0), n.dimSize(n.in(1), 0), n.vector(-1)))
	n.replaceWith(n.reshapeLike(n.apply("Add", n.apply("Mul", y, n.unsqueeze(n.in(1), 1)), n.unsqueeze(n.in(2), 1)), n.in(0)))
}

// expandBatchNorm also handles the forms that only some opsets have: training_mode, mixed types, and per-activation parameters.
func expandBatchNorm(n *node) {
	x, rank := n.atLeastFloat32(n.in(0)), n.rank(n.in(0))
	if !n.flag("training_mode") && len(trimOmitted(n.outputs)) > 1 {
		if n.hasAttribute("spatial") && !n.flag("spatial") {
			n.refuse("trains with spatial=0, which opset 9 lacks")
		}
		n.refuse("is in training mode, and can be decomposed only from opset 14 on, with training_mode=1")
	}
	parameter := func(slot int) string {
		p := n.cast(n.in(slot), n.elem(x))
		if operandRank := n.rank(n.in(slot)); operandRank < rank-1 {
			return n.unsqueeze(p, op.Range(operandRank, rank-1)...)
		}
		return p
	}
	centered, variance, running := n.apply("Sub", x, parameter(3)), parameter(4), []string(nil)
	if n.flag("training_mode") {
		var mean string
		centered, mean, variance = n.moments(x, append([]int64{0}, op.Range(2, rank)...))
		for i, now := range []string{mean, variance} {
			old, momentum := n.in(3+i), n.float("momentum")
			blend := n.apply("Add", n.mulScalar(n.cast(old, n.elem(x)), momentum), n.mulScalar(n.reshape(now, -1), 1-momentum))
			running = append(running, n.cast(blend, n.elem(old)))
		}
	}
	y := n.apply("Add", n.apply("Mul", n.apply("Div", centered, n.deviation(variance)), parameter(1)), parameter(2))
	n.replaceWith(append([]string{n.cast(y, n.elem(n.in(0)))}, running...)...)
}

// expandSoftmax decomposes a Softmax over one axis. It works without knowing the rank.
func expandSoftmax(n *node) { softmaxOver(n, []int64{n.int("axis")}) }

func softmaxOver(n *node, axes []int64) {
	unaryInFloat32(func(n *node, x string) string {
		shifted := n.apply("Sub", x, n.reduce("ReduceMax", x, axes...))
		powers := n.apply("Exp", shifted)
		sum := n.reduce("ReduceSum", powers, axes...)
		if n.op == "LogSoftmax" {
			return n.apply("Sub", shifted, n.apply("Log", sum))
		}
		return n.apply("Div", powers, sum)
	})(n)
}
