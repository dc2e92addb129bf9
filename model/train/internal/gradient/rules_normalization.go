package gradient

import (
	"slices"

	"onnxtui/model/internal/patch"
)

func normalizationRules() family {
	return family{
		"LayerNormalization":    func(c *call, slot int) expr { return c.layerNorm(slot, true) },
		"RMSNormalization":      func(c *call, slot int) expr { return c.layerNorm(slot, false) },
		"BatchNormalization":    batchNorm,
		"InstanceNormalization": func(c *call, slot int) expr { return c.channelNorm(slot, c.normalize(c.x.expr, c.x.axesFrom(2), true)) },
		"GroupNormalization":    groupNorm,
		"LRN":                   first(localResponse),
		"LpNormalization":       first(lpNorm),
	}
}

// A normal is a value with its spread taken out, and the way back through that.
type normal struct {
	value expr
	back  func(gradient expr) expr
}

func (c *call) normalize(x expr, axes []int64, centered bool) normal {
	if centered {
		x = x.sub(x.mean(axes...))
	}
	factor := x.squared().mean(axes...).plus(c.node.Float("epsilon")).apply("Sqrt").apply("Reciprocal")
	value := x.mul(factor)
	return normal{value, func(g expr) expr {
		along := value.mul(g.mul(value).mean(axes...))
		if centered {
			g = g.sub(g.mean(axes...))
		}
		return g.sub(along).mul(factor)
	}}
}

func (c *call) layerNorm(slot int, centered bool) expr {
	n := c.normalize(c.x.expr, c.x.axesFrom(c.node.Int("axis")), centered)
	switch slot {
	case 0:
		return n.back(c.dy.mul(c.in(1).expr))
	case 1:
		return c.dy.mul(n.value).sumTo(c.in(1), c.x.Type)
	}
	return c.dy.sumTo(c.in(2), c.x.Type)
}

// perChannel shapes a vector so that it broadcasts along axis 1 of the first input.
func (c *call) perChannel(w expr) expr {
	return w.reshape(c.list(slices.Concat([]int64{-1}, repeat(1, c.x.rank()-2))...))
}

func (c *call) allButChannels() []int64 { return append([]int64{0}, c.x.axesFrom(2)...) }

func (c *call) channelNorm(slot int, n normal) expr {
	switch slot {
	case 0:
		return n.back(c.dy.mul(c.perChannel(c.in(1).expr)))
	case 1:
		return c.dy.mul(n.value).sumAway(c.allButChannels()...)
	case 2:
		return c.dy.sumAway(c.allButChannels()...)
	}
	patch.Refuse("its running statistics have no gradient")
	return expr{}
}

func batchNorm(c *call, slot int) expr {
	if c.node.Flag("training_mode") || c.node.NumOutputs() > 1 {
		return c.channelNorm(slot, c.normalize(c.x.expr, c.allButChannels(), true))
	}
	factor := c.perChannel(c.in(4).plus(c.node.Float("epsilon")).apply("Sqrt").apply("Reciprocal"))
	return c.channelNorm(slot, normal{c.x.sub(c.perChannel(c.in(3).expr)).mul(factor), func(g expr) expr { return g.mul(factor) }})
}

func groupNorm(c *call, slot int) expr {
	if c.node.ScalesByGroup() {
		patch.Refuse("its rule is for opset 21 and later, where the scale is by channel")
	}
	groups := c.list(0, c.node.Int("num_groups"), -1)
	n := c.normalize(c.x.reshape(groups), []int64{2}, true)
	return c.channelNorm(slot, normal{n.value.shapedLike(c.x), func(g expr) expr { return n.back(g.reshape(groups)).shapedLike(c.x) }})
}

func localResponse(c *call) expr {
	size, rank := c.node.Int("size"), c.x.rank()
	neighbours := func(w expr, before int64) expr {
		pads := repeat(0, 2*rank)
		pads[1], pads[rank+1] = before, size-1-before
		part := func(i int64) expr { return w.pad(c.list(pads...)).slice(c.list(i), c.x.sizes(1).add(c.list(i)), 1) }
		sum := part(0)
		for i := int64(1); i < size; i++ {
			sum = sum.add(part(i))
		}
		return sum.times(c.node.Float("alpha") / float64(size))
	}
	if size > 256 {
		patch.Refuse("its rule is for a size of at most 256")
	}
	base := neighbours(c.x.squared(), (size-1)/2).plus(c.node.Float("bias"))
	shared := neighbours(c.dy.mul(c.y.expr).div(base), size/2).mul(c.x.times(2 * c.node.Float("beta")))
	return c.dy.mul(base.with("Pow", c.number(-c.node.Float("beta")))).sub(shared)
}

func lpNorm(c *call) expr {
	axis, direction := c.x.axis(c.node.Int("axis")), c.y.expr
	if c.node.Int("p") == 1 {
		direction = c.x.apply("Sign")
	}
	norm := c.x.mul(direction).sum(axis)
	return c.dy.sub(direction.mul(c.dy.mul(c.y.expr).sum(axis))).div(norm).only(norm.above(0))
}
