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
		"Range":           inferRange,
		"Shape":           inferShape,
		"Size": func(c *call) {
			c.setShape(0)
			c.out(0).setIntegers(dim.Product(c.shape(0)))
		},
		"RandomNormal RandomUniform": func(c *call) {
			c.setElem(0, model.Elem(c.int("dtype")))
			c.setShape(0, constDims(c.ints("shape")...)...)
		},
		"RandomNormalLike RandomUniformLike Bernoulli": sameShapeWithDtype,
		"EyeLike": func(c *call) {
			sameShapeWithDtype(c)
			c.setShape(0, c.shapeOfRank(0, 2)...)
		},
		"Multinomial": func(c *call) {
			c.setElem(0, model.Elem(c.int("dtype")))
			c.setShape(0, c.shapeOfRank(0, 2)[0], dim.Const(c.int("sample_size")))
		},
	}
}

func sameShapeWithDtype(c *call) {
	sameShape(c)
	c.setElem(0, model.Elem(c.intOr("dtype", int64(c.in(0).elem))))
}

func constant(c *call) {
	c.stopUnless(len(c.node.Attributes()) == 1)
	name := c.node.Attributes()[0].Name()
	a, ok := c.attribute(name)
	c.stopUnless(ok)
	t, isInline := op.InlineConstant(name, a)
	if !isInline {
		c.stopUnless(len(a.Tensors()) == 1)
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
	c.setShape(0, c.intList(0)...)
	c.stopUnless(len(fill.elements()) == 1)
	c.propagateData(0, nil, func([]int64) element { return fill.elements()[0] })
}

func inferRange(c *call) {
	c.setShape(0, dim.Expr{})
	operand := func(slot int) element {
		if !c.hasInput(slot) && slot == 2 {
			return intElement(one).cast(c.out(0).elem)
		}
		c.stopUnless(len(c.in(slot).elements()) == 1)
		return c.in(slot).elements()[0]
	}
	start, limit, delta := operand(0), operand(1), operand(2)
	if start.isFloat && limit.isFloat && delta.isFloat {
		// onnx and onnxruntime subtract in the element type, and divide in float64.
		span := limit.float - start.float
		if c.out(0).elem == model.Float32 {
			span = float64(float32(span))
		}
		c.setShape(0, floatElement(max(math.Ceil(span/delta.float), 0)).integer())
		return
	}
	span, step := dim.Sub(limit.integer(), start.integer()), delta.integer()
	if dim.LessThan(step, zero) {
		span, step = span.Times(-1), step.Times(-1)
	}
	c.stopUnless(dim.LessThan(zero, step))
	c.setShape(0, dim.Max(dim.CeilDiv(span, step), zero))
	c.propagateData(0, nil, func(at []int64) element {
		return intElement(dim.Add(start.integer(), delta.integer().Times(at[0]))).cast(c.out(0).elem)
	})
}

func inferShape(c *call) {
	c.setShape(0, dim.Expr{})
	dims := c.shape(0)
	rank := int64(len(dims))
	first, count := op.SliceRange(rank, c.intOr("start", 0), c.intOr("end", rank), 1)
	dims = dims[first:][:count]
	c.setShape(0, dim.Const(int64(len(dims))))
	c.out(0).setIntegers(dims...)
}
