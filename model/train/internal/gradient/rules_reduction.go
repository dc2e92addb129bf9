package gradient

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// reduction is the context of a reduction's rule. y and dy keep the reduced axes, so they broadcast to the input's shape.
type reduction struct {
	*call
	axes  []int64 // empty means all axes
	y, dy expr
}

func reductionRule(gradient func(r reduction) expr) rule {
	return firstInputRule(func(c *call) expr {
		axes, constant := c.constantInts("axes")
		switch {
		case !constant:
			patch.Refuse("its axes are not a constant list")
		case len(axes) == 0 && c.node.Flag("noop_with_empty_axes"):
			patch.Refuse("its gradient rule does not support noop_with_empty_axes without axes")
		}
		r := reduction{c, nil, c.y.expr, c.dy}
		for _, axis := range axes {
			r.axes = append(r.axes, c.x.axis(axis))
		}
		if slices.Sort(r.axes); len(axes) > 0 && !c.node.Flag("keepdims") {
			r.y, r.dy = r.y.unsqueeze(r.axes...), r.dy.unsqueeze(r.axes...)
		}
		return gradient(r)
	})
}

func reductionRules() ruleTable {
	return ruleTable{
		"ReduceSum":           reductionRule(func(r reduction) expr { return r.dy.binary("Expand", r.x.shape()) }),
		"ReduceMean":          reductionRule(reduceMeanGrad),
		"ReduceMax ReduceMin": reductionRule(reduceMinMaxGrad),
		"ReduceL1":            reductionRule(func(r reduction) expr { return r.dy.mul(r.x.unary("Sign")) }),
		"ReduceL2":            reductionRule(func(r reduction) expr { return r.dy.div(r.y).zeroUnless(r.y.greater(0)).mul(r.x.expr) }),
		"ReduceSumSquare":     reductionRule(func(r reduction) expr { return r.dy.mulScalar(2).mul(r.x.expr) }),
		"ReduceLogSumExp":     reductionRule(func(r reduction) expr { return r.dy.mul(r.x.sub(r.y).unary("Exp")) }),
		"GlobalAveragePool":   firstInputRule(func(c *call) expr { return reduceMeanGrad(reduction{c, nil, c.y.expr, c.dy}) }),
		"GlobalMaxPool": firstInputRule(func(c *call) expr {
			return reduceMinMaxGrad(reduction{c, c.x.axesFrom(2), c.y.expr, c.dy})
		}),
		"CumSum": firstInputRule(func(c *call) expr {
			return c.reapply(c.dy, append(c.attributesExcept("reverse"), model.IntAttr("reverse", 1-c.node.Int("reverse")))...)
		}),
	}
}

func reduceMeanGrad(r reduction) expr {
	return r.dy.mul(r.call.y.numElements().div(r.x.numElements())).binary("Expand", r.x.shape())
}

// reduceMinMaxGrad divides the gradient equally among the elements that tie.
func reduceMinMaxGrad(r reduction) expr {
	hits := r.x.binary("Equal", r.y).cast(r.elem)
	if len(r.axes) == 0 {
		return hits.mul(r.dy.div(hits.sumAll()))
	}
	return hits.mul(r.dy.div(hits.sum(r.axes...)))
}
