package infer

import (
	"slices"

	"onnxtui/model/internal/dim"
)

func reductionRules() family {
	return family{
		"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare": reduce,

		"ReduceSum": reduceWith(addOp), "ReduceProd": reduceWith(mulOp), "ReduceMin": reduceWith(minOp), "ReduceMax": reduceWith(maxOp),
		"ArgMax ArgMin":  func(c *call) { reduceAxes(c, constDims(c.int("axis"))) },
		"CumSum CumProd": sameShape,
	}
}

func reduce(c *call) {
	in := c.shape(0)
	if c.flag("keepdims") {
		// Whichever axes are reduced, a 1 stays a 1.
		for i, d := range in {
			if !d.Is(1) {
				in[i] = dim.Expr{}
			}
		}
		c.setShape(0, in...)
	}
	list := c.inputOrAttribute("axes")
	if _, known := dim.Ints(list); !known && !c.flag("keepdims") && len(list) <= len(in) {
		c.setShape(0, make(shape, len(in)-len(list))...)
		return
	}
	reduceAxes(c, list)
}

func reducedAxes(c *call, list []dim.Expr) []int {
	axes, err := c.attributesFor("noop_with_empty_axes").ReducedAxes(c.constantInts(list), c.rank(0))
	c.check(err)
	return axes
}

func reduceAxes(c *call, list []dim.Expr) {
	in, keep := c.shape(0), c.flag("keepdims")
	axes := reducedAxes(c, list)
	var out shape
	for i, d := range in {
		if !slices.Contains(axes, i) {
			out = append(out, d)
		} else if keep {
			out = append(out, one)
		}
	}
	c.setShape(0, out...)
}

// reduceWith is like reduce, and also computes the element of a reduction to a single value.
func reduceWith(op binaryOp) rule {
	return func(c *call) {
		reduce(c)
		elements := c.in(0).elements()
		c.stopUnless(len(elements) > 0 && dim.Product(c.out(0).shape).Is(1))
		total := elements[0]
		for _, e := range elements[1:] {
			total = op.apply(total, e, c.out(0).elem)
		}
		c.out(0).setElements([]element{total})
	}
}
