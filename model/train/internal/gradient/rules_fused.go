package gradient

import (
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// fusedRules covers the operators that onnxruntime's optimizers put in the place of several standard ones.
func fusedRules() family {
	return family{
		"com.microsoft.Gelu com.microsoft.BiasGelu": biased(exactGeluSlope),
		"com.microsoft.FastGelu":                    biased(tanhGeluSlope),
		"com.microsoft.QuickGelu":                   slope(swishSlope),
		"com.microsoft.FusedMatMul":                 fusedMatMul,

		"SimplifiedLayerNormalization":                   func(c *call, slot int) expr { return c.layerNorm(slot, false) },
		"com.microsoft.SkipLayerNormalization":           func(c *call, slot int) expr { return c.skipLayerNorm(slot, true) },
		"com.microsoft.SkipSimplifiedLayerNormalization": func(c *call, slot int) expr { return c.skipLayerNorm(slot, false) },
	}
}

// biased makes the rule of an activation that first adds its second input, if it has one.
func biased(derivative func(x expr) expr) rule {
	return broadcasting(func(c *call, _ int) expr {
		if c.has(1) {
			return c.dy.mul(derivative(c.x.add(c.in(1).expr)))
		}
		return c.dy.mul(derivative(c.x.expr))
	})
}

func fusedMatMul(c *call, slot int) expr {
	if c.node.Flag("transBatchA") || c.node.Flag("transBatchB") {
		patch.Refuse("its rule does not cover transBatchA and transBatchB")
	}
	factors := []operand{c.x, c.in(1)}
	isTransposed := func(i int) bool { return c.node.Flag([]string{"transA", "transB"}[i]) && factors[i].rank() > 1 }
	for i, o := range factors {
		if last := o.rank() - 1; isTransposed(i) {
			dims := append([]model.Dim{}, o.Shape...)
			dims[last-1], dims[last] = dims[last], dims[last-1]
			factors[i] = operand{o.transposed(), model.TensorOf(o.Elem, dims...), o.transposed()}
		}
	}
	g := factors[slot]
	if g.expr = c.throughProduct(c.dy.times(c.node.Float("alpha")), factors[0], factors[1], slot); isTransposed(slot) {
		return g.transposed()
	}
	return g.expr
}

// skipLayerNorm's inputs are the input, the skip, the scale, a shift if it is centered, and a bias. Its fourth output is the sum.
func (c *call) skipLayerNorm(slot int, centered bool) expr {
	const scaleSlot, shiftSlot, sumOutput = 2, 3, 3
	sum := c.x.add(c.in(1).expr)
	if biasSlot, _ := c.node.InputSlot("bias"); c.has(biasSlot) {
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
		g = n.back(dy.mul(c.in(scaleSlot).expr))
		for output, arriving := range c.arriving {
			if output > 0 && output < sumOutput && arriving.exists() {
				patch.Refuse("its statistics have no gradient rule")
			} else if output == sumOutput {
				g = sumOf(g, arriving)
			}
		}
	}
	if slot == 0 {
		return g
	}
	return g.sumTo(c.in(slot), c.x.Type)
}
