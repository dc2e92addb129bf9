package gradient

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// A reduction has its result and that one's gradient in a shape that broadcasts to the input's.
type reduction struct {
	*call
	axes  []int64 // none for all
	y, dy expr
}

func reducing(gradient func(r reduction) expr) rule {
	return first(func(c *call) expr {
		axes, constant := c.ints("axes")
		if !constant || len(axes) == 0 && c.node.Flag("noop_with_empty_axes") {
			patch.Refuse("its axes are not a constant list")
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

func reductionRules() family {
	return family{
		"ReduceSum":           reducing(func(r reduction) expr { return r.dy.with("Expand", r.x.shape()) }),
		"ReduceMean":          reducing(average),
		"ReduceMax ReduceMin": reducing(peak),
		"ReduceL1":            reducing(func(r reduction) expr { return r.dy.mul(r.x.apply("Sign")) }),
		"ReduceL2":            reducing(func(r reduction) expr { return r.dy.div(r.y).only(r.y.above(0)).mul(r.x.expr) }),
		"ReduceSumSquare":     reducing(func(r reduction) expr { return r.dy.times(2).mul(r.x.expr) }),
		"ReduceLogSumExp":     reducing(func(r reduction) expr { return r.dy.mul(r.x.sub(r.y).apply("Exp")) }),
		"GlobalAveragePool":   first(func(c *call) expr { return average(reduction{c, nil, c.y.expr, c.dy}) }),
		"GlobalMaxPool":       first(func(c *call) expr { return peak(reduction{c, c.x.axesFrom(2), c.y.expr, c.dy}) }),
		"CumSum": first(func(c *call) expr {
			return c.again(c.dy, append(c.attributesBut("reverse"), model.IntAttr("reverse", 1-c.node.Int("reverse")))...)
		}),
	}
}

func average(r reduction) expr {
	return r.dy.mul(r.call.y.count().div(r.x.count())).with("Expand", r.x.shape())
}

// peak shares the gradient among the elements that tie.
func peak(r reduction) expr {
	hits := r.x.with("Equal", r.y).cast(r.elem)
	if len(r.axes) == 0 {
		return hits.mul(r.dy.div(hits.total()))
	}
	return hits.mul(r.dy.div(hits.sum(r.axes...)))
}
