package infer

import (
	"math"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func elementwiseRules() family {
	return family{
		`Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Gelu HardSigmoid HardSwish IsInf IsNaN
		 LeakyRelu Log Mish PRelu Reciprocal Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Swish Tan Tanh
		 ThresholdedRelu Affine ImageScaler ParametricSoftplus Scale ScaledTanh MemcpyFromHost MemcpyToHost`: sameShape,

		"Identity": func(c *call) { *c.out(0) = *c.in(0) },
		"Neg":      unary(func(e element, elem model.Elem) element { return difference.apply(whole(zero).as(elem), e, elem) }),
		"Relu":     unary(func(e element, elem model.Elem) element { return larger.apply(whole(zero).as(elem), e, elem) }),
		"Floor":    unary(func(e element, elem model.Elem) element { return whole(e.floor()).as(elem) }),
		"Ceil":     unary(func(e element, elem model.Elem) element { return whole(e.ceil()).as(elem) }),
		"Sqrt":     unary(func(e element, elem model.Elem) element { return power.apply(e, realElement(0.5), elem) }),
		"Not":      unary(func(e element, _ model.Elem) element { return e.not() }),
		"Abs": unary(func(e element, elem model.Elem) element {
			return larger.apply(e, difference.apply(whole(zero).as(elem), e, elem), elem)
		}),
		"Clip": clip,

		"Add Sum": folding(sum), "Sub": folding(difference), "Mul And": folding(product), "Div": folding(quotient),
		"Min": folding(smaller), "Max Or": folding(larger), "Pow": folding(power), "Mod": remainder,
		"Mean BitShift BitwiseAnd BitwiseOr BitwiseXor StringConcat": broadcasting,

		"Equal":          comparing(equals),
		"Xor":            comparing(func(a, b element) element { return equals(a, b).not() }),
		"Less":           comparing(less),
		"Greater":        comparing(func(a, b element) element { return less(b, a) }),
		"LessOrEqual":    comparing(func(a, b element) element { return less(b, a).not() }),
		"GreaterOrEqual": comparing(func(a, b element) element { return less(a, b).not() }),
		"Where":          where,

		"Cast":     func(c *call) { sameShape(c); cast(c, c.settingsFor("to").CastTarget()) },
		"CastLike": func(c *call) { cast(c, c.in(1).elem) },
		"BitCast":  func(c *call) { sameShape(c); c.setElem(0, model.Elem(c.int("to"))) },

		"QuantizeLinear":        quantize,
		"DequantizeLinear":      dequantize,
		"DynamicQuantizeLinear": func(c *call) { sameShape(c); c.set(1); c.set(2) },
	}
}

func sameShape(c *call) { c.like(0, 0) }

func unary(apply func(element, model.Elem) element) rule {
	return func(c *call) {
		sameShape(c)
		c.compute(0, []int{0}, func(at []int64) element { return apply(c.in(0).at(at), c.out(0).elem) })
	}
}

func broadcasting(c *call) {
	if _, legacy := c.schema.Attribute("broadcast"); legacy {
		c.set(0, c.shape(0)...)
		return
	}
	c.need(len(c.inputs) > 0)
	c.set(0, c.broadcastInputs(c.allInputs()...)...)
}

func folding(op arithmetic) rule {
	return func(c *call) {
		broadcasting(c)
		c.need(c.in(0).content != nil && !c.flag("broadcast"))
		c.compute(0, c.allInputs(), func(at []int64) element {
			e := c.in(0).at(at)
			for slot := 1; slot < len(c.inputs); slot++ {
				e = op.apply(e, c.in(slot).at(at), c.out(0).elem)
			}
			return e
		})
	}
}

func remainder(c *call) {
	op := arithmetic{integers: dim.Mod, reals: math.Mod}
	if c.flag("fmod") {
		op.integers = func(a, b dim.Expr) dim.Expr { return dim.Sub(a, dim.Mul(truncatedDiv(a, b), b)) }
	}
	folding(op)(c)
}

func comparing(compare func(a, b element) element) rule {
	return func(c *call) {
		broadcasting(c)
		c.need(!c.flag("broadcast"))
		c.compute(0, []int{0, 1}, func(at []int64) element { return compare(c.in(0).at(at), c.in(1).at(at)) })
	}
}

func where(c *call) {
	broadcasting(c)
	c.compute(0, []int{0}, func(at []int64) element {
		switch condition := c.in(0).at(at).integer(); {
		case condition.Is(0):
			return c.in(2).at(at)
		case condition.Is(1):
			return c.in(1).at(at)
		}
		return element{}
	})
}

func clip(c *call) {
	sameShape(c)
	c.need(c.since(11))
	c.compute(0, []int{0}, func(at []int64) element {
		e := c.in(0).at(at)
		for i, limit := range []arithmetic{larger, smaller} {
			if c.has(i + 1) {
				e = limit.apply(e, c.in(i+1).at(at), c.out(0).elem)
			}
		}
		return e
	})
}

func cast(c *call, to model.Elem) {
	sameShape(c)
	c.setElem(0, to)
	c.compute(0, []int{0}, func(at []int64) element { return c.in(0).at(at).as(to) })
}

func quantize(c *call) {
	sameShape(c)
	if requested := model.Elem(c.intOr("output_dtype", 0)); requested != model.Undefined {
		c.setElem(0, requested)
	} else if !c.has(2) {
		c.setElem(0, model.Uint8)
	}
}

func dequantize(c *call) {
	sameShape(c)
	if requested := model.Elem(c.intOr("output_dtype", 0)); requested != model.Undefined {
		c.setElem(0, requested)
	} else if c.out(0).elem == model.Undefined {
		c.setElem(0, c.in(1).elem)
	}
}
