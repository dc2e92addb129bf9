package gradient

import (
	"slices"

	"onnxtui/model/internal/patch"
)

func normalizationRules() ruleTable {
	return ruleTable{
		"LayerNormalization": func(c *call, slot int) expr { return c.layerNormGrad(slot, true) },
		"RMSNormalization":   func(c *call, slot int) expr { return c.layerNormGrad(slot, false) },
		"BatchNormalization": batchNormGrad,
		"InstanceNormalization": func(c *call, slot int) expr {
			return c.channelNormGrad(slot, c.normalize(c.x.expr, c.x.axesFrom(2), true))
		},
		"GroupNormalization": groupNormGrad,
		"LRN":                firstInputRule(lrnGrad),
		"LpNormalization":    firstInputRule(lpNormGrad),
	}
}

// normalization is a normalized value, with the function that backpropagates through the normalization.
type normalization struct {
	value    expr
	backward func(gradient expr) expr
}

func (c *call) normalize(x expr, axes []int64, centered bool) normalization {
	if centered {
		x = x.sub(x.mean(axes...))
	}
	inverseStd := x.squared().mean(axes...).addScalar(c.node.Float("epsilon")).unary("Sqrt").unary("Reciprocal")
	value := x.mul(inverseStd)
	return normalization{value, func(g expr) expr {
		projection := value.mul(g.mul(value).mean(axes...)) // of g onto the normalized value
		if centered {
			g = g.sub(g.mean(axes...))
		}
		return g.sub(projection).mul(inverseStd)
	}}
}

func (c *call) layerNormGrad(slot int, centered bool) expr {
	n := c.normalize(c.x.expr, c.x.axesFrom(c.node.Int("axis")), centered)
	switch slot {
	case 0:
		return n.backward(c.dy.mul(c.in(1).expr))
	case 1:
		return c.dy.mul(n.value).sumToShape(c.in(1), c.x.Type)
	}
	return c.dy.sumToShape(c.in(2), c.x.Type)
}

// perChannel shapes a vector so that it broadcasts projection axis 1 of the first input.
func (c *call) perChannel(v expr) expr {
	return v.reshape(c.ints(slices.Concat([]int64{-1}, repeat(1, c.x.rank()-2))...))
}

func (c *call) nonChannelAxes() []int64 { return append([]int64{0}, c.x.axesFrom(2)...) }

func (c *call) channelNormGrad(slot int, n normalization) expr {
	switch slot {
	case 0:
		return n.backward(c.dy.mul(c.perChannel(c.in(1).expr)))
	case 1:
		return c.dy.mul(n.value).sumDropAxes(c.nonChannelAxes()...)
	case 2:
		return c.dy.sumDropAxes(c.nonChannelAxes()...)
	}
	patch.Refuse("its running statistics have no gradient")
	return expr{}
}

func batchNormGrad(c *call, slot int) expr {
	if c.node.Flag("training_mode") || c.node.NumOutputs() > 1 {
		return c.channelNormGrad(slot, c.normalize(c.x.expr, c.nonChannelAxes(), true))
	}
	inverseStd := c.perChannel(c.in(4).addScalar(c.node.Float("epsilon")).unary("Sqrt").unary("Reciprocal"))
	normalized := c.x.sub(c.perChannel(c.in(3).expr)).mul(inverseStd)
	return c.channelNormGrad(slot, normalization{normalized, func(g expr) expr { return g.mul(inverseStd) }})
}

func groupNormGrad(c *call, slot int) expr {
	if c.node.ScalesByGroup() {
		patch.Refuse("its gradient rule needs opset 21 or later, where the scale is per channel")
	}
	groups := c.ints(0, c.node.Int("num_groups"), -1)
	n := c.normalize(c.x.reshape(groups), []int64{2}, true)
	backward := func(g expr) expr { return n.backward(g.reshape(groups)).reshapeLike(c.x) }
	return c.channelNormGrad(slot, normalization{n.value.reshapeLike(c.x), backward})
}

func lrnGrad(c *call) expr {
	size, rank := c.node.Int("size"), c.x.rank()
	windowSum := func(v expr, before int64) expr {
		pads := repeat(0, 2*rank)
		pads[1], pads[rank+1] = before, size-1-before
		part := func(i int64) expr { return v.pad(c.ints(pads...)).slice(c.ints(i), c.x.sizes(1).add(c.ints(i)), 1) }
		sum := part(0)
		for i := int64(1); i < size; i++ {
			sum = sum.add(part(i))
		}
		return sum.mulScalar(c.node.Float("alpha") / float64(size))
	}
	if size > 256 {
		patch.Refuse("its gradient rule supports a size of at most 256")
	}
	base := windowSum(c.x.squared(), (size-1)/2).addScalar(c.node.Float("bias"))
	throughBase := windowSum(c.dy.mul(c.y.expr).div(base), size/2).mul(c.x.mulScalar(2 * c.node.Float("beta")))
	return c.dy.mul(base.binary("Pow", c.scalar(-c.node.Float("beta")))).sub(throughBase)
}

func lpNormGrad(c *call) expr {
	axis, direction := c.x.axis(c.node.Int("axis")), c.y.expr
	if c.node.Int("p") == 1 {
		direction = c.x.unary("Sign")
	}
	norm := c.x.mul(direction).sum(axis)
	return c.dy.sub(direction.mul(c.dy.mul(c.y.expr).sum(axis))).div(norm).zeroUnless(norm.greater(0))
}
