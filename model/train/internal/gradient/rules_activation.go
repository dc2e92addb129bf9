package gradient

import (
	"math"
	"slices"

	"onnxtui/model"
)

// elementwiseRule makes a rule from an elementwise function's derivative.
func elementwiseRule(derivative func(c *call) expr) rule {
	return firstInputRule(func(c *call) expr { return c.dy.mul(derivative(c)) })
}

func activationRules() ruleTable {
	return ruleTable{
		"Relu":            firstInputRule(func(c *call) expr { return c.dy.zeroUnless(c.y.greater(0)) }),
		"LeakyRelu":       firstInputRule(func(c *call) expr { return c.x.greater(0).where(c.dy, c.dy.mulScalar(c.node.Float("alpha"))) }),
		"ThresholdedRelu": firstInputRule(func(c *call) expr { return c.dy.zeroUnless(c.x.greater(c.node.Float("alpha"))) }),
		"Sigmoid":         elementwiseRule(func(c *call) expr { return sigmoidDerivative(c.y.expr) }),
		"Tanh":            elementwiseRule(func(c *call) expr { return tanhDerivative(c.y.expr) }),
		"Softplus":        elementwiseRule(func(c *call) expr { return c.x.unary("Sigmoid") }),
		"Softsign":        firstInputRule(func(c *call) expr { return c.dy.div(c.x.unary("Abs").addScalar(1).squared()) }),
		"Elu": elementwiseRule(func(c *call) expr {
			return c.x.greater(0).where(c.scalar(1), c.y.addScalar(c.node.Float("alpha")))
		}),
		"Celu": elementwiseRule(func(c *call) expr {
			return c.x.greater(0).where(c.scalar(1), c.y.mulScalar(1/c.node.Float("alpha")).addScalar(1))
		}),
		"Selu": elementwiseRule(func(c *call) expr {
			return c.x.greater(0).where(c.scalar(c.node.Float("gamma")), c.y.addScalar(c.node.Float("gamma")*c.node.Float("alpha")))
		}),
		"HardSigmoid": firstInputRule(func(c *call) expr {
			return c.dy.mulScalar(c.node.Float("alpha")).zeroUnless(c.y.greater(0)).zeroUnless(c.y.less(1))
		}),
		"HardSwish": elementwiseRule(func(c *call) expr {
			return c.x.less(3).where(c.x.mulScalar(1.0/3).addScalar(0.5).zeroUnless(c.x.greater(-3)), c.scalar(1))
		}),
		"Swish": elementwiseRule(swishDerivative),
		"Mish": elementwiseRule(func(c *call) expr {
			tanh := c.x.unary("Softplus").unary("Tanh")
			return tanh.add(c.x.mul(c.x.unary("Sigmoid")).mul(tanhDerivative(tanh)))
		}),
		"Gelu":    elementwiseRule(geluDerivative),
		"PRelu":   preluGrad,
		"Clip":    clipGrad,
		"Softmax": firstInputRule(softmaxGrad),
		"LogSoftmax": firstInputRule(func(c *call) expr {
			return c.dy.sub(c.y.unary("Exp").mul(c.dy.sum(c.softmaxAxes()...)))
		}),
	}
}

// sigmoidDerivative and tanhDerivative take the function's output.
func sigmoidDerivative(y expr) expr { return y.mul(y.subFrom(1)) }
func tanhDerivative(y expr) expr    { return y.squared().subFrom(1) }

func swishDerivative(c *call) expr {
	sigmoid := c.x.mulScalar(c.node.Float("alpha")).unary("Sigmoid")
	return sigmoid.add(c.y.mulScalar(c.node.Float("alpha")).mul(sigmoid.subFrom(1)))
}

func geluDerivative(c *call) expr {
	if c.node.Text("approximate") == "tanh" {
		return tanhGeluDerivative(c.x.expr)
	}
	return exactGeluDerivative(c.x.expr)
}

func exactGeluDerivative(x expr) expr {
	density := x.squared().mulScalar(-0.5).unary("Exp").mulScalar(1 / math.Sqrt(2*math.Pi))
	return x.mulScalar(1 / math.Sqrt2).unary("Erf").addScalar(1).mulScalar(0.5).add(x.mul(density))
}

func tanhGeluDerivative(x expr) expr {
	const cubic = 0.044715
	scaled := x.mulScalar(math.Sqrt(2 / math.Pi))
	t := scaled.mul(x.squared().mulScalar(cubic).addScalar(1)).unary("Tanh")
	return t.addScalar(1).add(scaled.mul(x.squared().mulScalar(3 * cubic).addScalar(1)).mul(tanhDerivative(t))).mulScalar(0.5)
}

func preluGrad(c *call, slot int) expr {
	if slot == 0 {
		return c.x.greater(0).where(c.dy, c.dy.mul(c.in(1).expr))
	}
	return c.unbroadcast(c.dy.mul(c.x.expr).zeroUnless(c.x.less(0)), 1)
}

// clipGrad gives no gradient exactly at the bounds, like PyTorch's ReLU6.
func clipGrad(c *call, slot int) expr {
	if slot > 0 {
		return c.dy.zeroUnless(c.x.binary([]string{"Less", "Greater"}[slot-1], c.in(slot).expr)).sumAll().reshapeLike(c.in(slot))
	}
	g := c.dy
	for i, bound := range []struct{ attribute, inside string }{{"min", "Greater"}, {"max", "Less"}} {
		if a, given := c.node.Attribute(bound.attribute); given {
			g = g.zeroUnless(c.x.binary(bound.inside, c.scalar(float64(a.Float()))))
		} else if c.hasInput(i + 1) {
			g = g.zeroUnless(c.x.binary(bound.inside, c.in(i+1).expr))
		}
	}
	return g
}

// softmaxAxes returns the axes that a Softmax normalizes. It needs the rank only before opset 13, where there may be several axes.
func (c *call) softmaxAxes() []int64 {
	if c.node.SoftmaxFlattens() {
		return c.x.axesFrom(c.node.Int("axis"))
	}
	return []int64{c.node.Int("axis")}
}

func softmaxGrad(c *call) expr {
	y := c.y.expr
	// Exported attention replaces the NaN of a fully masked row by zero, so the gradient must do the same.
	if v, _ := c.node.Output(0); slices.ContainsFunc(v.Uses(), func(u model.Use) bool { return u.Node.OpType() == "IsNaN" }) {
		y = y.unary("IsNaN").where(c.scalar(0), y)
	}
	return softmaxInputGrad(c.dy, y, c.softmaxAxes()...)
}

func softmaxInputGrad(dy, y expr, axes ...int64) expr { return y.mul(dy.sub(dy.mul(y).sum(axes...))) }
