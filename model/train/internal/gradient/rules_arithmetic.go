package gradient

import (
	"math"
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// broadcasting makes a rule from one that gives the gradient in the output's shape.
func broadcasting(r rule) rule {
	return func(c *call, slot int) expr { return c.unbroadcast(r(c, slot), slot) }
}

func (c *call) unbroadcast(g expr, slot int) expr {
	const mostCompared = 8 // with more inputs, comparing each with each would take too long
	var others []model.Type
	for i := range min(c.node.NumInputs(), mostCompared) {
		if v, ok := c.node.Input(i); ok && i != slot {
			others = append(others, c.types.Type(v))
		}
	}
	if c.node.NumInputs() > mostCompared || slices.ContainsFunc(others, func(t model.Type) bool { return !t.Ranked }) {
		others = []model.Type{c.y.Type}
	}
	return g.sumTo(c.in(slot), others...)
}

func arithmeticRules() family {
	return family{
		"Identity":      first(func(c *call) expr { return c.dy }),
		"Cast CastLike": first(cast),
		"Dropout":       first(dropout),
		"Neg":           first(func(c *call) expr { return c.dy.apply("Neg") }),
		"Abs":           slope(func(c *call) expr { return c.x.apply("Sign") }),
		"Exp":           slope(func(c *call) expr { return c.y.expr }),
		"Log":           first(func(c *call) expr { return c.dy.div(c.x.expr) }),
		"Sqrt":          first(func(c *call) expr { return c.dy.div(c.y.times(2)) }),
		"Reciprocal":    slope(func(c *call) expr { return c.y.squared().apply("Neg") }),
		"Sin":           slope(func(c *call) expr { return c.x.apply("Cos") }),
		"Cos":           slope(func(c *call) expr { return c.x.apply("Sin").apply("Neg") }),
		"Erf":           slope(func(c *call) expr { return c.x.squared().apply("Neg").apply("Exp").times(2 / math.SqrtPi) }),

		"Add Sum": broadcasting(func(c *call, _ int) expr { return c.dy }),
		"Mean":    broadcasting(func(c *call, _ int) expr { return c.dy.times(1 / float64(c.node.NumInputs())) }),
		"Sub":     broadcasting(func(c *call, slot int) expr { return c.dy.times(float64(1 - 2*slot)) }),
		"Mul":     broadcasting(func(c *call, slot int) expr { return c.dy.mul(c.in(1 - slot).expr) }),
		"Div":     broadcasting(divide),
		"Pow":     broadcasting(power),
		"Max Min": broadcasting(extreme),
		"Where":   broadcasting(where),
	}
}

func cast(c *call) expr {
	if to := working(c.x.Elem); to != c.elem {
		return c.dy.cast(to)
	}
	return c.dy
}

func dropout(c *call) expr {
	if c.has(2) && !slices.Equal(c.elements(2), []string{"0"}) {
		if c.node.NumOutputs() < 2 {
			patch.Refuse("in training mode, its rule needs its mask output")
		}
		mask := c.out(1)
		ratio := c.number(0.5)
		if c.has(1) {
			ratio = c.in(1).expr
		}
		return c.dy.mul(mask.expr).div(ratio.mul(c.in(2).expr).from(1))
	}
	return c.dy
}

func divide(c *call, slot int) expr {
	g := c.dy.div(c.in(1).expr)
	if slot == 0 {
		return g
	}
	return g.mul(c.y.expr).apply("Neg")
}

func power(c *call, slot int) expr {
	exponent := c.in(1)
	switch {
	case slot == 1:
		return c.dy.mul(c.y.expr).mul(c.x.apply("Log")).only(c.x.above(0))
	case slices.Equal(c.elements(1), []string{"2"}):
		return c.dy.mul(c.x.times(2))
	}
	return c.dy.mul(exponent.mul(c.x.with("Pow", exponent.plus(-1))))
}

// extreme shares the gradient among the inputs that tie.
func extreme(c *call, slot int) expr {
	hit := func(i int) expr { return c.in(i).with("Equal", c.y.expr).cast(c.elem) }
	if !c.ties.exists() {
		c.ties = hit(0)
		for i := 1; i < c.node.NumInputs(); i++ {
			c.ties = c.ties.add(hit(i))
		}
	}
	return c.dy.mul(hit(slot)).div(c.ties)
}

func where(c *call, slot int) expr {
	if slot == 1 {
		return c.dy.only(c.x.original)
	}
	return c.x.original.choose(c.number(0), c.dy)
}
