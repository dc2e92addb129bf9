package infer

import (
	"slices"

	"onnxtui/internal/base/op"
)

func matrixRules() family {
	return family{
		"MatMul MatMulInteger": matMul,
		"QLinearMatMul":        func(c *call) { matMulShapes(c, c.shapeOfMinRank(0, 1), c.shapeOfMinRank(3, 1), 3) },
		"Gemm":                 func(c *call) { gemm(c, 1, 2) },
		"Einsum":               einsum,
		"Det": func(c *call) {
			in := c.shapeOfMinRank(0, 2)
			c.setShape(0, in[:len(in)-2]...)
		},
	}
}

func matMul(c *call) { matMulShapes(c, c.shapeOfMinRank(0, 1), c.shapeOfMinRank(1, 1), 1) }

// matMulShapes follows numpy.matmul. The first operand is input 0.
func matMulShapes(c *call, a, b shape, bSlot int) {
	rows, columns := a[max(len(a)-2, 0):len(a)-1], b[max(len(b)-1, 1):]
	inner := c.unifyDims(a[len(a)-1], b[max(len(b)-2, 0)], 0, bSlot, "the inner size")
	out := slices.Concat(c.broadcast(a[:max(len(a)-2, 0)], b[:max(len(b)-2, 0)]), rows, columns)
	c.setShape(0, out...)
	c.recordMACs(elementCount(out...) * elementCount(inner))
}

func gemm(c *call, bSlot, biasSlot int) {
	a, b := c.shapeOfRank(0, 2), c.shapeOfRank(bSlot, 2)
	if c.flag("transA") {
		slices.Reverse(a)
	}
	if c.flag("transB") {
		slices.Reverse(b)
	}
	matMulShapes(c, a, b, bSlot)
	if c.in(biasSlot).ranked && c.since(7) {
		c.broadcast(c.out(0).shape, c.shape(biasSlot))
	}
}

func einsumEquation(c *call) op.Equation {
	text, ranks := c.text("equation"), make([]int, len(c.inputs))
	if terms, _, _ := op.SplitEquation(text); len(terms) == len(ranks) { // otherwise the equation is invalid, whatever the ranks are
		for slot := range ranks {
			ranks[slot] = c.rank(slot)
		}
	}
	equation, err := op.ParseEquation(text, ranks)
	if err != nil {
		c.conflict("%v", err)
	}
	return equation
}

func einsum(c *call) {
	equation, sizes := einsumEquation(c), map[op.Label]shape{}
	for slot, labels := range equation.Inputs {
		for axis, label := range labels {
			sizes[label] = c.broadcast(sizes[label], c.in(slot).shape[axis:axis+1])
		}
	}
	var out shape
	for _, label := range equation.Output {
		out = append(out, sizes[label]...)
	}
	c.setShape(0, out...)
	if macs := 1.0; len(equation.Inputs) > 1 {
		for _, size := range sizes {
			macs *= elementCount(size...)
		}
		c.recordMACs(macs)
	}
}
