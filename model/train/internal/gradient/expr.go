package gradient

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// expr is a value in the graph being built. Each method emits an operator that reads the value, in the form that the opset requires.
// The zero expr is an omitted input.
type expr struct {
	e    *emitter
	name string

	// constInts holds the elements of a constant int64 vector. Arithmetic on such vectors is folded immediately, because old opsets
	// take them as attributes.
	constInts []int64

	// The gradient of a sequence is also a sequence. If the positions are constant, the expr has no name, and items holds the nonzero
	// gradients by position. Negative positions count from the end.
	isSequence bool
	items      map[int64]expr
}

func (v expr) exists() bool { return v.name != "" || len(v.items) > 0 }

func (v expr) unary(op string, attributes ...model.Attribute) expr {
	return v.e.emit(op, []expr{v}, 1, attributes...)[0]
}

func (v expr) binary(op string, other expr, attributes ...model.Attribute) expr {
	return v.e.emit(op, []expr{v, other}, 1, attributes...)[0]
}

func (v expr) arithmetic(op string, other expr, fold func(a, b int64) int64) expr {
	if len(v.constInts) == 0 || len(other.constInts) == 0 {
		return v.binary(op, other)
	}
	values := make([]int64, max(len(v.constInts), len(other.constInts)))
	for i := range values {
		values[i] = fold(v.constInts[i%len(v.constInts)], other.constInts[i%len(other.constInts)])
	}
	return v.e.ints(values...)
}

func (v expr) add(o expr) expr {
	return v.arithmetic("Add", o, func(a, b int64) int64 { return a + b })
}
func (v expr) sub(o expr) expr {
	return v.arithmetic("Sub", o, func(a, b int64) int64 { return a - b })
}
func (v expr) mul(o expr) expr {
	return v.arithmetic("Mul", o, func(a, b int64) int64 { return a * b })
}
func (v expr) div(o expr) expr {
	return v.arithmetic("Div", o, func(a, b int64) int64 { return a / b })
}

func (v expr) maximum(o expr) expr {
	if v.e.Opset < 12 && v.constInts == nil { // Max accepts integers only from opset 12 on
		return v.binary("Greater", o).where(v, o)
	}
	return v.arithmetic("Max", o, func(a, b int64) int64 { return max(a, b) })
}

func (v expr) mulScalar(factor float64) expr {
	if factor == 1 {
		return v
	}
	return v.mul(v.e.scalar(factor))
}

func (v expr) addScalar(term float64) expr { return v.add(v.e.scalar(term)) }

// subFrom returns minuend - v.
func (v expr) subFrom(minuend float64) expr { return v.e.scalar(minuend).sub(v) }
func (v expr) squared() expr                { return v.mul(v) }
func (v expr) greater(bound float64) expr   { return v.binary("Greater", v.e.scalar(bound)) }
func (v expr) less(bound float64) expr      { return v.binary("Less", v.e.scalar(bound)) }
func (v expr) matMul(other expr) expr       { return v.binary("MatMul", other) }
func (v expr) reshape(shape expr) expr      { return v.binary("Reshape", shape) }
func (v expr) flatten() expr                { return v.reshape(v.e.ints(-1)) }

func (v expr) cast(to model.Elem) expr { return v.unary("Cast", model.IntAttr("to", int64(to))) }

// where uses v as the condition of a Where.
func (v expr) where(then, otherwise expr) expr { return v.e.op("Where", v, then, otherwise) }

// zeroUnless returns v where the condition is true and 0 elsewhere, even where v is NaN.
func (v expr) zeroUnless(condition expr) expr { return condition.where(v, v.e.scalar(0)) }

func (v expr) transpose(perm ...int64) expr {
	return v.unary("Transpose", model.IntsAttr("perm", perm...))
}

// swapAxes exchanges two axes of a value of this rank.
func (v expr) swapAxes(rank int, a, b int) expr {
	perm := op.Range(0, rank)
	perm[a], perm[b] = perm[b], perm[a]
	return v.transpose(perm...)
}

// withAxes emits an operator whose axes are an attribute before inputSinceOpset, and an input from then on.
func (v expr) withAxes(op string, inputSinceOpset int64, axes []int64, attributes ...model.Attribute) expr {
	if v.e.Opset >= inputSinceOpset {
		return v.binary(op, v.e.ints(axes...), attributes...)
	}
	return v.unary(op, append(attributes, model.IntsAttr("axes", axes...))...)
}

func (v expr) unsqueeze(axes ...int64) expr { return v.withAxes("Unsqueeze", 13, axes) }

// sum reduces with keepdims=1, and so does mean. Both return v unchanged if no axes are given.
func (v expr) sum(axes ...int64) expr {
	if len(axes) == 0 {
		return v
	}
	return v.withAxes("ReduceSum", 13, axes)
}

func (v expr) mean(axes ...int64) expr {
	if len(axes) == 0 {
		return v
	}
	return v.withAxes("ReduceMean", 18, axes)
}

// sumDropAxes is like sum, and drops the axes.
func (v expr) sumDropAxes(axes ...int64) expr {
	if len(axes) == 0 {
		return v
	}
	return v.withAxes("ReduceSum", 13, axes, model.IntAttr("keepdims", 0))
}

func (v expr) sumAll() expr { return v.unary("ReduceSum", model.IntAttr("keepdims", 0)) }

func (v expr) slice(starts, ends expr, axes ...int64) expr {
	if v.e.Opset < 10 && starts.constInts != nil && ends.constInts != nil {
		return v.unary("Slice",
			model.IntsAttr("starts", starts.constInts...), model.IntsAttr("ends", ends.constInts...), model.IntsAttr("axes", axes...))
	}
	return v.e.op("Slice", v, starts, ends, v.e.ints(axes...))
}

// indexAxis selects one index along an axis, and drops the axis.
func (v expr) indexAxis(axis, index int64) expr {
	return v.binary("Gather", v.e.intScalar(index), model.IntAttr("axis", axis))
}

// split cuts an axis into equal parts.
func (v expr) split(axis int64, parts int) []expr {
	attributes := []model.Attribute{model.IntAttr("axis", axis)}
	if v.e.Opset >= 18 {
		attributes = append(attributes, model.IntAttr("num_outputs", int64(parts)))
	}
	return v.e.emit("Split", []expr{v}, parts, attributes...)
}

// arange returns the vector 0, 1, …, v-1 for a scalar v.
func (v expr) arange() expr { return v.e.op("Range", v.e.intScalar(0), v, v.e.intScalar(1)) }

// pad adds zeros, or crops where pads is negative.
func (v expr) pad(pads expr) expr {
	switch {
	case pads.constInts != nil && !slices.ContainsFunc(pads.constInts, func(n int64) bool { return n != 0 }):
		return v
	case v.e.Opset < 11 && pads.constInts != nil:
		return v.unary("Pad", model.IntsAttr("pads", pads.constInts...))
	}
	return v.binary("Pad", pads)
}

// oneHot returns a matrix with a one-hot row for each index in the vector v.
func (v expr) oneHot(depth expr) expr {
	return v.e.op("OneHot", v, depth, v.e.constant(model.NewTensor([]float32{0, 1}, 2))).cast(v.e.elem)
}

func repeat(value int64, count int) []int64 { return slices.Repeat([]int64{value}, count) }
