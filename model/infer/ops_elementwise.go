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
		"Neg":      unaryRule(func(e element, elem model.Elem) element { return subOp.apply(intElement(zero).cast(elem), e, elem) }),
		"Relu":     unaryRule(func(e element, elem model.Elem) element { return maxOp.apply(intElement(zero).cast(elem), e, elem) }),
		"Floor":    unaryRule(func(e element, elem model.Elem) element { return intElement(e.floor()).cast(elem) }),
		"Ceil":     unaryRule(func(e element, elem model.Elem) element { return intElement(e.ceil()).cast(elem) }),
		"Sqrt":     unaryRule(func(e element, elem model.Elem) element { return powOp.apply(e, floatElement(0.5), elem) }),
		"Not":      unaryRule(func(e element, _ model.Elem) element { return e.not() }),
		"Abs": unaryRule(func(e element, elem model.Elem) element {
			return maxOp.apply(e, subOp.apply(intElement(zero).cast(elem), e, elem), elem)
		}),
		"Clip": clip,

		"Add Sum": arithmeticRule(addOp), "Sub": arithmeticRule(subOp), "Mul And": arithmeticRule(mulOp), "Div": arithmeticRule(divOp),
		"Min": arithmeticRule(minOp), "Max Or": arithmeticRule(maxOp), "Pow": arithmeticRule(powOp), "Mod": mod,
		"Mean BitShift BitwiseAnd BitwiseOr BitwiseXor StringConcat": broadcastShapes,

		"Equal":          comparisonRule(equals),
		"Xor":            comparisonRule(func(a, b element) element { return equals(a, b).not() }),
		"Less":           comparisonRule(less),
		"Greater":        comparisonRule(func(a, b element) element { return less(b, a) }),
		"LessOrEqual":    comparisonRule(func(a, b element) element { return less(b, a).not() }),
		"GreaterOrEqual": comparisonRule(func(a, b element) element { return less(a, b).not() }),
		"Where":          where,

		"Cast":     func(c *call) { sameShape(c); cast(c, c.attributesFor("to").CastTarget()) },
		"CastLike": func(c *call) { cast(c, c.in(1).elem) },
		"BitCast":  func(c *call) { sameShape(c); c.setElem(0, model.Elem(c.int("to"))) },

		"QuantizeLinear":        quantize,
		"DequantizeLinear":      dequantize,
		"DynamicQuantizeLinear": func(c *call) { sameShape(c); c.setShape(1); c.setShape(2) },
	}
}

func sameShape(c *call) { c.copyShape(0, 0) }

func unaryRule(apply func(element, model.Elem) element) rule {
	return func(c *call) {
		sameShape(c)
		c.propagateData(0, []int{0}, func(at []int64) element { return apply(c.in(0).at(at), c.out(0).elem) })
	}
}

func broadcastShapes(c *call) {
	if _, legacy := c.schema.Attribute("broadcast"); legacy {
		c.setShape(0, c.shape(0)...)
		return
	}
	c.stopUnless(len(c.inputs) > 0)
	c.setShape(0, c.broadcastInputs(c.allInputs()...)...)
}

func arithmeticRule(op binaryOp) rule {
	return func(c *call) {
		broadcastShapes(c)
		c.stopUnless(c.in(0).data != nil && !c.flag("broadcast"))
		c.propagateData(0, c.allInputs(), func(at []int64) element {
			e := c.in(0).at(at)
			for slot := 1; slot < len(c.inputs); slot++ {
				e = op.apply(e, c.in(slot).at(at), c.out(0).elem)
			}
			return e
		})
	}
}

func mod(c *call) {
	op := binaryOp{integers: dim.Mod, floats: math.Mod}
	if c.flag("fmod") {
		op.integers = func(a, b dim.Expr) dim.Expr { return dim.Sub(a, dim.Mul(truncatedDiv(a, b), b)) }
	}
	arithmeticRule(op)(c)
}

func comparisonRule(compare func(a, b element) element) rule {
	return func(c *call) {
		broadcastShapes(c)
		c.stopUnless(!c.flag("broadcast"))
		c.propagateData(0, []int{0, 1}, func(at []int64) element { return compare(c.in(0).at(at), c.in(1).at(at)) })
	}
}

func where(c *call) {
	broadcastShapes(c)
	c.propagateData(0, []int{0}, func(at []int64) element {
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
	c.stopUnless(c.since(11))
	c.propagateData(0, []int{0}, func(at []int64) element {
		e := c.in(0).at(at)
		for i, limit := range []binaryOp{maxOp, minOp} {
			if c.hasInput(i + 1) {
				e = limit.apply(e, c.in(i+1).at(at), c.out(0).elem)
			}
		}
		return e
	})
}

func cast(c *call, to model.Elem) {
	sameShape(c)
	c.setElem(0, to)
	c.propagateData(0, []int{0}, func(at []int64) element { return c.in(0).at(at).cast(to) })
}

func quantize(c *call) {
	sameShape(c)
	if requested := model.Elem(c.intOr("output_dtype", 0)); requested != model.Undefined {
		c.setElem(0, requested)
	} else if !c.hasInput(2) {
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
