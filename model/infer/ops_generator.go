package infer

import (
	"math"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func generatorRules() family {
	return family{
		"Constant":        constant,
		"ConstantOfShape": constantOfShape,
		"Range":           arange,
		"Shape":           shapeOf,
		"Size": func(c *call) {
			c.set(0)
			c.out(0).setIntegers(dim.Product(c.shape(0)))
		},
		"RandomNormal RandomUniform": func(c *call) {
			c.setElem(0, model.Elem(c.int("dtype")))
			c.set(0, constants(c.ints("shape")...)...)
		},
		"RandomNormalLike RandomUniformLike Bernoulli": typedLike,
		"EyeLike": func(c *call) {
			typedLike(c)
			c.set(0, c.shapeOfRank(0, 2)...)
		},
		"Multinomial": func(c *call) {
			c.setElem(0, model.Elem(c.int("dtype")))
			c.set(0, c.shapeOfRank(0, 2)[0], dim.Const(c.int("sample_size")))
		},
	}
}

func typedLike(c *call) {
	sameShape(c)
	c.setElem(0, model.Elem(c.intOr("dtype", int64(c.in(0).elem))))
}

func constant(c *call) {
	c.need(len(c.node.Attributes()) == 1)
	name := c.node.Attributes()[0].Name()
	a, ok := c.attribute(name)
	c.need(ok)
	t, isInline := op.InlineConstant(name, a)
	if !isInline {
		c.need(len(a.Tensors()) == 1)
		t = a.Tensors()[0]
	}
	*c.out(0) = *valueOfTensor(t)
}

func constantOfShape(c *call) {
	fill := valueOfTensor(model.Scalar(float32(0)))
	if a, ok := c.attribute("value"); ok && len(a.Tensors()) == 1 {
		fill = valueOfTensor(a.Tensors()[0])
	}
	c.setElem(0, fill.elem)
	c.set(0, c.list(0)...)
	c.need(len(fill.elements()) == 1)
	c.compute(0, nil, func([]int64) element { return fill.elements()[0] })
}

func arange(c *call) {
	c.set(0, dim.Expr{})
	operand := func(slot int) element {
		if !c.has(slot) && slot == 2 {
			return whole(one).as(c.out(0).elem)
		}
		c.need(len(c.in(slot).elements()) == 1)
		return c.in(slot).elements()[0]
	}
	start, limit, delta := operand(0), operand(1), operand(2)
	if start.isReal && limit.isReal && delta.isReal {
		c.set(0, realElement(max(math.Ceil((limit.real-start.real)/delta.real), 0)).integer())
		return
	}
	span, step := dim.Sub(limit.integer(), start.integer()), delta.integer()
	if dim.Below(step, zero) {
		span, step = span.Times(-1), step.Times(-1)
	}
	c.need(dim.Below(zero, step))
	c.set(0, dim.Max(dim.CeilDiv(span, step), zero))
	c.compute(0, nil, func(at []int64) element {
		return whole(dim.Add(start.integer(), delta.integer().Times(at[0]))).as(c.out(0).elem)
	})
}

func shapeOf(c *call) {
	c.set(0, dim.Expr{})
	dims := c.shape(0)
	rank := int64(len(dims))
	first, count := op.SliceRange(rank, c.intOr("start", 0), c.intOr("end", rank), 1)
	dims = dims[first:][:count]
	c.set(0, dim.Const(int64(len(dims))))
	c.out(0).setIntegers(dims...)
}
