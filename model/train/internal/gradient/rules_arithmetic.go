package gradient

import (
	"math"
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// broadcastRule wraps a rule that returns the gradient in the output's shape, and sums the gradient to the input's shape.
func broadcastRule(r rule) rule {
	return func(c *call, slot int) expr { return c.unbroadcast(r(c, slot), slot) }
}

func (c *call) unbroadcast(g expr, slot int) expr {
	const maxCompared = 8 // with more inputs, comparing all pairs of shapes would be too slow
	var others []model.Type
	for i := range min(c.node.NumInputs(), maxCompared) {
		if v, ok := c.node.Input(i); ok && i != slot {
			others = append(others, c.types.Type(v))
		}
	}
	if c.node.NumInputs() > maxCompared || slices.ContainsFunc(others, func(t model.Type) bool { return !t.Ranked }) {
		others = []model.Type{c.y.Type}
	}
	return g.sumToShape(c.in(slot), others...)
}

func arithmeticRules() ruleTable {
	return ruleTable{
		"Identity":      firstInputRule(func(c *call) expr { return c.dy }),
		"Cast CastLike": firstInputRule(castGrad),
		"Dropout":       firstInputRule(dropoutGrad),
		"Neg":           firstInputRule(func(c *call) expr { return c.dy.unary("Neg") }),
		"Abs":           elementwiseRule(func(c *call) expr { return c.x.unary("Sign") }),
		"Exp":           elementwiseRule(func(c *call) expr { return c.y.expr }),
		"Log":           firstInputRule(func(c *call) expr { return c.dy.div(c.x.expr) }),
		"Sqrt":          firstInputRule(func(c *call) expr { return c.dy.div(c.y.mulScalar(2)) }),
		"Reciprocal":    elementwiseRule(func(c *call) expr { return c.y.squared().unary("Neg") }),
		"Sin":           elementwiseRule(func(c *call) expr { return c.x.unary("Cos") }),
		"Cos":           elementwiseRule(func(c *call) expr { return c.x.unary("Sin").unary("Neg") }),
		"Erf":           elementwiseRule(func(c *call) expr { return c.x.squared().unary("Neg").unary("Exp").mulScalar(2 / math.SqrtPi) }),

		"Add Sum": broadcastRule(func(c *call, _ int) expr { return c.dy }),
		"Mean":    broadcastRule(func(c *call, _ int) expr { return c.dy.mulScalar(1 / float64(c.node.NumInputs())) }),
		"Sub":     broadcastRule(func(c *call, slot int) expr { return c.dy.mulScalar(float64(1 - 2*slot)) }),
		"Mul":     broadcastRule(func(c *call, slot int) expr { return c.dy.mul(c.in(1 - slot).expr) }),
		"Div":     broadcastRule(divGrad),
		"Pow":     broadcastRule(powGrad),
		"Max Min": broadcastRule(minMaxGrad),
		"Where":   broadcastRule(whereGrad),
	}
}

func castGrad(c *call) expr {
	if to := Elem(c.x.Elem); to != c.elem {
		return c.dy.cast(to)
	}
	return c.dy
}

func dropoutGrad(c *call) expr {
	if c.hasInput(2) && !slices.Equal(c.constantElements(2), []string{"0"}) {
		if c.node.NumOutputs() < 2 {
			patch.Refuse("in training mode, its gradient rule needs the mask output")
		}
		mask := c.out(1)
		ratio := c.scalar(0.5)
		if c.hasInput(1) {
			ratio = c.in(1).expr
		}
		return c.dy.mul(mask.expr).div(ratio.mul(c.in(2).expr).subFrom(1))
	}
	return c.dy
}

func divGrad(c *call, slot int) expr {
	g := c.dy.div(c.in(1).expr)
	if slot == 0 {
		return g
	}
	return g.mul(c.y.expr).unary("Neg")
}

func powGrad(c *call, slot int) expr {
	exponent := c.in(1)
	switch {
	case slot == 1:
		return c.dy.mul(c.y.expr).mul(c.x.unary("Log")).zeroUnless(c.x.greater(0))
	case slices.Equal(c.constantElements(1), []string{"2"}):
		return c.dy.mul(c.x.mulScalar(2))
	}
	return c.dy.mul(exponent.mul(c.x.binary("Pow", exponent.addScalar(-1))))
}

// minMaxGrad divides the gradient equally among the inputs that tie.
func minMaxGrad(c *call, slot int) expr {
	hit := func(i int) expr { return c.in(i).binary("Equal", c.y.expr).cast(c.elem) }
	if !c.ties.exists() {
		c.ties = hit(0)
		for i := 1; i < c.node.NumInputs(); i++ {
			c.ties = c.ties.add(hit(i))
		}
	}
	return c.dy.mul(hit(slot)).div(c.ties)
}

func whereGrad(c *call, slot int) expr {
	if slot == 1 {
		return c.dy.zeroUnless(c.x.original)
	}
	return c.x.original.where(c.scalar(0), c.dy)
}
