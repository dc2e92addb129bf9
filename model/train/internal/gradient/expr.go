package gradient

import (
	"slices"

	"onnxtui/model"
)

// An expr is a value. Its methods add an operator that reads it, in the form that
// the opset has. The zero expr is an omitted input.
type expr struct {
	e    *emitter
	name string

	// known holds the elements of a constant vector of int64. Arithmetic on such
	// is done at once, which old opsets need, as they take them as attributes.
	known []int64

	// The gradient of a sequence is a sequence too. Where the positions are constant, it has no name, and items holds the gradients
	// that are not zero. Their positions count from the end if they are negative.
	isSequence bool
	items      map[int64]expr
}

func (w expr) exists() bool { return w.name != "" || len(w.items) > 0 }

func (w expr) apply(op string, attributes ...model.Attribute) expr {
	return w.e.emit(op, []expr{w}, 1, attributes...)[0]
}

func (w expr) with(op string, other expr, attributes ...model.Attribute) expr {
	return w.e.emit(op, []expr{w, other}, 1, attributes...)[0]
}

func (w expr) arithmetic(op string, other expr, fold func(a, b int64) int64) expr {
	if len(w.known) == 0 || len(other.known) == 0 {
		return w.with(op, other)
	}
	values := make([]int64, max(len(w.known), len(other.known)))
	for i := range values {
		values[i] = fold(w.known[i%len(w.known)], other.known[i%len(other.known)])
	}
	return w.e.list(values...)
}

func (w expr) add(o expr) expr {
	return w.arithmetic("Add", o, func(a, b int64) int64 { return a + b })
}
func (w expr) sub(o expr) expr {
	return w.arithmetic("Sub", o, func(a, b int64) int64 { return a - b })
}
func (w expr) mul(o expr) expr {
	return w.arithmetic("Mul", o, func(a, b int64) int64 { return a * b })
}
func (w expr) div(o expr) expr {
	return w.arithmetic("Div", o, func(a, b int64) int64 { return a / b })
}

func (w expr) atLeast(o expr) expr {
	if w.e.Opset < 12 && w.known == nil { // whose Max takes no integers
		return w.with("Greater", o).choose(w, o)
	}
	return w.arithmetic("Max", o, func(a, b int64) int64 { return max(a, b) })
}

func (w expr) times(factor float64) expr {
	if factor == 1 {
		return w
	}
	return w.mul(w.e.number(factor))
}

func (w expr) plus(term float64) expr    { return w.add(w.e.number(term)) }
func (w expr) from(minuend float64) expr { return w.e.number(minuend).sub(w) }
func (w expr) squared() expr             { return w.mul(w) }
func (w expr) above(bound float64) expr  { return w.with("Greater", w.e.number(bound)) }
func (w expr) below(bound float64) expr  { return w.with("Less", w.e.number(bound)) }
func (w expr) matMul(other expr) expr    { return w.with("MatMul", other) }
func (w expr) reshape(shape expr) expr   { return w.with("Reshape", shape) }
func (w expr) flat() expr                { return w.reshape(w.e.list(-1)) }

func (w expr) cast(to model.Elem) expr { return w.apply("Cast", model.IntAttr("to", int64(to))) }

// choose is for a condition.
func (w expr) choose(then, otherwise expr) expr { return w.e.op("Where", w, then, otherwise) }

// only is 0 where the condition is false, even if w is NaN there.
func (w expr) only(condition expr) expr { return condition.choose(w, w.e.number(0)) }

func (w expr) transpose(perm ...int64) expr {
	return w.apply("Transpose", model.IntsAttr("perm", perm...))
}

// swap exchanges two axes of a value of this rank.
func (w expr) swap(rank int, a, b int) expr {
	perm := span(0, rank)
	perm[a], perm[b] = perm[b], perm[a]
	return w.transpose(perm...)
}

// along adds an operator that takes its axes as an input from some opset on.
func (w expr) along(op string, inputFrom int64, axes []int64, attributes ...model.Attribute) expr {
	if w.e.Opset >= inputFrom {
		return w.with(op, w.e.list(axes...), attributes...)
	}
	return w.apply(op, append(attributes, model.IntsAttr("axes", axes...))...)
}

func (w expr) unsqueeze(axes ...int64) expr { return w.along("Unsqueeze", 13, axes) }

// sum and mean keep the axes, and with none they do nothing.
func (w expr) sum(axes ...int64) expr {
	if len(axes) == 0 {
		return w
	}
	return w.along("ReduceSum", 13, axes)
}

func (w expr) mean(axes ...int64) expr {
	if len(axes) == 0 {
		return w
	}
	return w.along("ReduceMean", 18, axes)
}

// sumAway is like sum, and drops the axes.
func (w expr) sumAway(axes ...int64) expr {
	if len(axes) == 0 {
		return w
	}
	return w.along("ReduceSum", 13, axes, model.IntAttr("keepdims", 0))
}

func (w expr) total() expr { return w.apply("ReduceSum", model.IntAttr("keepdims", 0)) }

func (w expr) slice(starts, ends expr, axes ...int64) expr {
	if w.e.Opset < 10 && starts.known != nil && ends.known != nil {
		return w.apply("Slice", model.IntsAttr("starts", starts.known...), model.IntsAttr("ends", ends.known...), model.IntsAttr("axes", axes...))
	}
	return w.e.op("Slice", w, starts, ends, w.e.list(axes...))
}

// pick returns the slice at an index, without its axis.
func (w expr) pick(axis, index int64) expr {
	return w.with("Gather", w.e.integer(index), model.IntAttr("axis", axis))
}

// split cuts an axis into equal parts.
func (w expr) split(axis int64, parts int) []expr {
	attributes := []model.Attribute{model.IntAttr("axis", axis)}
	if w.e.Opset >= 18 {
		attributes = append(attributes, model.IntAttr("num_outputs", int64(parts)))
	}
	return w.e.emit("Split", []expr{w}, parts, attributes...)
}

// indices returns the numbers from 0 up to a scalar.
func (w expr) indices() expr { return w.e.op("Range", w.e.integer(0), w, w.e.integer(1)) }

// pad adds zeros, or crops where pads is negative.
func (w expr) pad(pads expr) expr {
	switch {
	case pads.known != nil && !slices.ContainsFunc(pads.known, func(n int64) bool { return n != 0 }):
		return w
	case w.e.Opset < 11 && pads.known != nil:
		return w.apply("Pad", model.IntsAttr("pads", pads.known...))
	}
	return w.with("Pad", pads)
}

// oneHot gives a row for each index of a vector.
func (w expr) oneHot(depth expr) expr {
	return w.e.op("OneHot", w, depth, w.e.constant(model.NewTensor([]float32{0, 1}, 2))).cast(w.e.elem)
}

// span returns the numbers from start up to end.
func span(start, end int) (list []int64) {
	for i := start; i < end; i++ {
		list = append(list, int64(i))
	}
	return list
}

func repeat(value int64, count int) []int64 { return slices.Repeat([]int64{value}, count) }
