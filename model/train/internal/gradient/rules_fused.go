package gradient

import (
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// fusedRules covers the operators that onnxruntime's optimizers put in the place of several standard ones.
func fusedRules() ruleTable {
	return ruleTable{
		"com.microsoft.Gelu com.microsoft.BiasGelu": biasedActivationRule(exactGeluDerivative),
		"com.microsoft.FastGelu":                    biasedActivationRule(tanhGeluDerivative),
		"com.microsoft.QuickGelu":                   elementwiseRule(swishDerivative),
		"com.microsoft.FusedMatMul":                 fusedMatMulGrad,

		"SimplifiedLayerNormalization":                   func(c *call, slot int) expr { return c.layerNormGrad(slot, false) },
		"com.microsoft.SkipLayerNormalization":           func(c *call, slot int) expr { return c.skipLayerNormGrad(slot, true) },
		"com.microsoft.SkipSimplifiedLayerNormalization": func(c *call, slot int) expr { return c.skipLayerNormGrad(slot, false) },
	}
}

// biasedActivationRule makes the rule of an activation that first adds its second input, if it has one.
func biasedActivationRule(derivative func(x expr) expr) rule {
	return broadcastRule(func(c *call, _ int) expr {
		if c.hasInput(1) {
			return c.dy.mul(derivative(c.x.add(c.in(1).expr)))
		}
		return c.dy.mul(derivative(c.x.expr))
	})
}

func fusedMatMulGrad(c *call, slot int) expr {
	if c.node.Flag("transBatchA") || c.node.Flag("transBatchB") {
		patch.Refuse("its gradient rule does not support transBatchA and transBatchB")
	}
	operands := []operand{c.x, c.in(1)}
	isTransposed := func(i int) bool { return c.node.Flag([]string{"transA", "transB"}[i]) && operands[i].rank() > 1 }
	for i, o := range operands {
		if last := o.rank() - 1; isTransposed(i) {
			dims := append([]model.Dim{}, o.Shape...)
			dims[last-1], dims[last] = dims[last], dims[last-1]
			operands[i] = operand{o.transposed(), model.TensorOf(o.Elem, dims...), o.transposed()}
		}
	}
	g := operands[slot]
	if g.expr = c.matMulOperandGrad(c.dy.mulScalar(c.node.Float("alpha")), operands[0], operands[1], slot); isTransposed(slot) {
		return g.transposed()
	}
	return g.expr
}

// skipLayerNormGrad differentiates SkipLayerNormalization. The inputs are the input, the skip, the scale, a shift if centered is set,
// and a bias. The fourth output is the sum.
func (c *call) skipLayerNormGrad(slot int, centered bool) expr {
	const scaleSlot, shiftSlot, sumOutput = 2, 3, 3
	sum := c.x.add(c.in(1).expr)
	if biasSlot, _ := c.node.InputSlot("bias"); c.hasInput(biasSlot) {
		sum = sum.add(c.in(biasSlot).expr)
	}
	dy, n := c.dy, c.normalize(sum, c.x.axesFrom(-1), centered)
	if !dy.exists() {
		dy = c.x.zeros()
	}
	var g expr
	switch {
	case slot == scaleSlot:
		g = dy.mul(n.value)
	case slot == shiftSlot && centered:
		g = dy
	default:
		g = n.backward(dy.mul(c.in(scaleSlot).expr))
		for output, outputGradient := range c.outputGradients {
			if output > 0 && output < sumOutput && outputGradient.exists() {
				patch.Refuse("its statistics have no gradient rule")
			} else if output == sumOutput {
				g = sumOf(g, outputGradient)
			}
		}
	}
	if slot == 0 {
		return g
	}
	return g.sumToShape(c.in(slot), c.x.Type)
}
