package convert

import "onnxtui/model"

func normalizationExpansions() map[string]rule {
	return map[string]rule{
		"LayerNormalization": expandLayerNorm, "RMSNormalization": expandRMSNorm, "GroupNormalization": expandGroupNorm,
		"MeanVarianceNormalization": stashed(func(n *node, x string) string {
			const epsilon = 1e-9 // from the operator's function body
			centered, _, variance := n.moments(x, n.list("axes"))
			return n.do("Div", centered, n.plus(n.do("Sqrt", variance), epsilon))
		}),
	}
}

// stash returns the first input in the type of the statistics: float32, unless the input or stash_type is float64.
func (n *node) stash() string {
	if model.Elem(n.int("stash_type")) == model.Float64 {
		return n.cast(n.in(0), model.Float64)
	}
	return n.atLeastFloat32(n.in(0))
}

// normalizedAxes returns the axes from the attribute on, counted from the end.
func (n *node) normalizedAxes() []int64 {
	axis := n.int("axis")
	if axis >= 0 {
		axis -= n.rank(n.in(0))
	}
	n.requireSmall(-axis)
	return counting(axis, 0)
}

// moments has the form that runtimes fuse again.
func (b *builder) moments(x string, axes []int64) (centered, mean, variance string) {
	mean = b.reduce("ReduceMean", x, axes...)
	centered = b.do("Sub", x, mean)
	return centered, mean, b.meanSquare(centered, axes)
}

func (b *builder) meanSquare(x string, axes []int64) string {
	return b.reduce("ReduceMean", b.do("Pow", x, b.like(x, 2)), axes...)
}

func (n *node) deviation(variance string) string {
	return n.do("Sqrt", n.plus(variance, n.float("epsilon")))
}

func expandLayerNorm(n *node) {
	centered, mean, variance := n.moments(n.stash(), n.normalizedAxes())
	deviation := n.deviation(variance)
	y := n.do("Mul", n.cast(n.do("Div", centered, deviation), n.elem(n.in(0))), n.in(1))
	if n.has(2) {
		y = n.do("Add", y, n.in(2))
	}
	if n.become(y); n.wants(1) || n.wants(2) {
		elem := model.Elem(n.int("stash_type"))
		n.become(y, n.cast(mean, elem), n.cast(n.do("Reciprocal", deviation), elem))
	}
}

func expandRMSNorm(n *node) {
	x := n.stash()
	normalized := n.do("Div", x, n.deviation(n.meanSquare(x, n.normalizedAxes())))
	n.become(n.do("Mul", n.cast(normalized, n.elem(n.in(1))), n.in(1)))
}

// expandGroupNorm cuts each sample into as many rows as there are scales, be those by group or by channel.
func expandGroupNorm(n *node) {
	centered, _, variance := n.moments(n.reshape(n.stash(), 0, n.int("num_groups"), -1), []int64{2})
	y := n.cast(n.do("Div", centered, n.deviation(variance)), n.elem(n.in(0)))
	y = n.do("Reshape", y, n.concat(0, n.vector(0), n.size(n.in(1), 0), n.vector(-1)))
	n.become(n.shapedAs(n.do("Add", n.do("Mul", y, n.unsqueeze(n.in(1), 1)), n.unsqueeze(n.in(2), 1)), n.in(0)))
}

// expandBatchNorm serves the forms that only some opsets have: training, mixed types, and parameters for each activation.
func expandBatchNorm(n *node) {
	x, rank := n.atLeastFloat32(n.in(0)), n.rank(n.in(0))
	if !n.flag("training_mode") && len(withoutOmitted(n.outputs)) > 1 {
		n.refuse("trains with spatial=0, which opset 9 lacks")
	}
	parameter := func(slot int) string {
		p := n.cast(n.in(slot), n.elem(x))
		if own := n.rank(n.in(slot)); own < rank-1 {
			return n.unsqueeze(p, counting(own, rank-1)...)
		}
		return p
	}
	centered, variance, running := n.do("Sub", x, parameter(3)), parameter(4), []string(nil)
	if n.flag("training_mode") {
		var mean string
		centered, mean, variance = n.moments(x, append([]int64{0}, counting(2, rank)...))
		for i, now := range []string{mean, variance} {
			old, momentum := n.in(3+i), n.float("momentum")
			blend := n.do("Add", n.times(n.cast(old, n.elem(x)), momentum), n.times(n.reshape(now, -1), 1-momentum))
			running = append(running, n.cast(blend, n.elem(old)))
		}
	}
	y := n.do("Add", n.do("Mul", n.do("Div", centered, n.deviation(variance)), parameter(1)), parameter(2))
	n.become(append([]string{n.cast(y, n.elem(n.in(0)))}, running...)...)
}

// expandSoftmax needs no rank.
func expandSoftmax(n *node) { softmaxOver(n, []int64{n.int("axis")}) }

func softmaxOver(n *node, axes []int64) {
	stashed(func(n *node, x string) string {
		shifted := n.do("Sub", x, n.reduce("ReduceMax", x, axes...))
		powers := n.do("Exp", shifted)
		sum := n.reduce("ReduceSum", powers, axes...)
		if n.op == "LogSoftmax" {
			return n.do("Sub", shifted, n.do("Log", sum))
		}
		return n.do("Div", powers, sum)
	})(n)
}
