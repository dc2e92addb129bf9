package gradient

import (
	"math"
	"slices"

	"onnxtui/model"
)

// slope makes a rule from an elementwise function's derivative.
func slope(derivative func(c *call) expr) rule {
	return first(func(c *call) expr { return c.dy.mul(derivative(c)) })
}

func activationRules() family {
	return family{
		"Relu":            first(func(c *call) expr { return c.dy.only(c.y.above(0)) }),
		"LeakyRelu":       first(func(c *call) expr { return c.x.above(0).choose(c.dy, c.dy.times(c.node.Float("alpha"))) }),
		"ThresholdedRelu": first(func(c *call) expr { return c.dy.only(c.x.above(c.node.Float("alpha"))) }),
		"Sigmoid":         slope(func(c *call) expr { return c.y.mul(c.y.from(1)) }),
		"Tanh":            slope(func(c *call) expr { return c.y.squared().from(1) }),
		"Softplus":        slope(func(c *call) expr { return c.x.apply("Sigmoid") }),
		"Softsign":        first(func(c *call) expr { return c.dy.div(c.x.apply("Abs").plus(1).squared()) }),
		"Elu":             slope(func(c *call) expr { return c.x.above(0).choose(c.number(1), c.y.plus(c.node.Float("alpha"))) }),
		"Celu": slope(func(c *call) expr {
			return c.x.above(0).choose(c.number(1), c.y.times(1/c.node.Float("alpha")).plus(1))
		}),
		"Selu": slope(func(c *call) expr {
			return c.x.above(0).choose(c.number(c.node.Float("gamma")), c.y.plus(c.node.Float("gamma")*c.node.Float("alpha")))
		}),
		"HardSigmoid": first(func(c *call) expr { return c.dy.times(c.node.Float("alpha")).only(c.y.above(0)).only(c.y.below(1)) }),
		"HardSwish": slope(func(c *call) expr {
			return c.x.below(3).choose(c.x.times(1.0/3).plus(0.5).only(c.x.above(-3)), c.number(1))
		}),
		"Swish": slope(swishSlope),
		"Mish": slope(func(c *call) expr {
			gate := c.x.apply("Softplus").apply("Tanh")
			return gate.add(c.x.mul(c.x.apply("Sigmoid")).mul(gate.squared().from(1)))
		}),
		"Gelu":    slope(gelu),
		"PRelu":   prelu,
		"Clip":    clip,
		"Softmax": first(softmax),
		"LogSoftmax": first(func(c *call) expr {
			return c.dy.sub(c.y.apply("Exp").mul(c.dy.sum(c.softmaxAxes()...)))
		}),
	}
}

func swishSlope(c *call) expr {
	gate := c.x.times(c.node.Float("alpha")).apply("Sigmoid")
	return gate.add(c.y.times(c.node.Float("alpha")).mul(gate.from(1)))
}

func gelu(c *call) expr {
	if c.node.Text("approximate") == "tanh" {
		return tanhGeluSlope(c.x.expr)
	}
	return exactGeluSlope(c.x.expr)
}

func exactGeluSlope(x expr) expr {
	density := x.squared().times(-0.5).apply("Exp").times(1 / math.Sqrt(2*math.Pi))
	return x.times(1 / math.Sqrt2).apply("Erf").plus(1).times(0.5).add(x.mul(density))
}

func tanhGeluSlope(x expr) expr {
	const cubic = 0.044715
	scaled := x.times(math.Sqrt(2 / math.Pi))
	t := scaled.mul(x.squared().times(cubic).plus(1)).apply("Tanh")
	return t.plus(1).add(scaled.mul(x.squared().times(3 * cubic).plus(1)).mul(t.squared().from(1))).times(0.5)
}

func prelu(c *call, slot int) expr {
	if slot == 0 {
		return c.x.above(0).choose(c.dy, c.dy.mul(c.in(1).expr))
	}
	return c.unbroadcast(c.dy.mul(c.x.expr).only(c.x.below(0)), 1)
}

// clip gives no gradient at the bounds themselves, as PyTorch's ReLU6 does not.
func clip(c *call, slot int) expr {
	if slot > 0 {
		return c.dy.only(c.x.with([]string{"Less", "Greater"}[slot-1], c.in(slot).expr)).total().shapedLike(c.in(slot))
	}
	g := c.dy
	for i, bound := range []struct{ attribute, inside string }{{"min", "Greater"}, {"max", "Less"}} {
		if a, given := c.node.Attribute(bound.attribute); given {
			g = g.only(c.x.with(bound.inside, c.number(float64(a.Float()))))
		} else if c.has(i + 1) {
			g = g.only(c.x.with(bound.inside, c.in(i+1).expr))
		}
	}
	return g
}

// softmaxAxes needs no rank unless the operator spans several axes.
func (c *call) softmaxAxes() []int64 {
	if c.node.SoftmaxFlattens() {
		return c.x.axesFrom(c.node.Int("axis"))
	}
	return []int64{c.node.Int("axis")}
}

func softmax(c *call) expr {
	y := c.y.expr
	// Exported attention zeroes the NaN of a row that is all masked, and so must its gradient.
	if v, _ := c.node.Output(0); slices.ContainsFunc(v.Uses(), func(u model.Use) bool { return u.Node.OpType() == "IsNaN" }) {
		y = y.apply("IsNaN").choose(c.number(0), y)
	}
	return throughSoftmax(c.dy, y, c.softmaxAxes()...)
}

func throughSoftmax(dy, y expr, axes ...int64) expr { return y.mul(dy.sub(dy.mul(y).sum(axes...))) }
