package gradient

import (
	"slices"

	"onnxtui/model"
)

// A wire is a value. Its methods add an operator that reads it, in the form that
// the opset has. The zero wire is an omitted input.
type wire struct {
	e    *emitter
	name string

	// known holds the elements of a constant vector of int64. Arithmetic on such
	// is done at once, which old opsets need, as they take them as attributes.
	known []int64

	// The gradient of a sequence is a sequence too. Where the positions are constant, it has no name, and items holds the gradients
	// that are not zero. Their positions count from the end if they are negative.
	isSequence bool
	items      map[int64]wire
}

func (w wire) exists() bool { return w.name != "" || len(w.items) > 0 }

func (w wire) apply(op string, attributes ...model.Attribute) wire {
	return w.e.emit(op, []wire{w}, 1, attributes...)[0]
}

func (w wire) with(op string, other wire, attributes ...model.Attribute) wire {
	return w.e.emit(op, []wire{w, other}, 1, attributes...)[0]
}

func (w wire) arithmetic(op string, other wire, fold func(a, b int64) int64) wire {
	if len(w.known) == 0 || len(other.known) == 0 {
		return w.with(op, other)
	}
	values := make([]int64, max(len(w.known), len(other.known)))
	for i := range values {
		values[i] = fold(w.known[i%len(w.known)], other.known[i%len(other.known)])
	}
	return w.e.list(values...)
}

func (w wire) add(o wire) wire {
	return w.arithmetic("Add", o, func(a, b int64) int64 { return a + b })
}
func (w wire) sub(o wire) wire {
	return w.arithmetic("Sub", o, func(a, b int64) int64 { return a - b })
}
func (w wire) mul(o wire) wire {
	return w.arithmetic("Mul", o, func(a, b int64) int64 { return a * b })
}
func (w wire) div(o wire) wire {
	return w.arithmetic("Div", o, func(a, b int64) int64 { return a / b })
}

func (w wire) atLeast(o wire) wire {
	if w.e.Opset < 12 && w.known == nil { // whose Max takes no integers
		return w.with("Greater", o).choose(w, o)
	}
	return w.arithmetic("Max", o, func(a, b int64) int64 { return max(a, b) })
}

func (w wire) times(factor float64) wire {
	if factor == 1 {
		return w
	}
	return w.mul(w.e.number(factor))
}

func (w wire) plus(term float64) wire    { return w.add(w.e.number(term)) }
func (w wire) from(minuend float64) wire { return w.e.number(minuend).sub(w) }
func (w wire) squared() wire             { return w.mul(w) }
func (w wire) above(bound float64) wire  { return w.with("Greater", w.e.number(bound)) }
func (w wire) below(bound float64) wire  { return w.with("Less", w.e.number(bound)) }
func (w wire) matMul(other wire) wire    { return w.with("MatMul", other) }
func (w wire) reshape(shape wire) wire   { return w.with("Reshape", shape) }
func (w wire) flat() wire                { return w.reshape(w.e.list(-1)) }

func (w wire) cast(to model.Elem) wire { return w.apply("Cast", model.IntAttr("to", int64(to))) }

// choose is for a condition.
func (w wire) choose(then, otherwise wire) wire { return w.e.op("Where", w, then, otherwise) }

// only is 0 where the condition is false, even if w is NaN there.
func (w wire) only(condition wire) wire { return condition.choose(w, w.e.number(0)) }

func (w wire) transpose(perm ...int64) wire {
	return w.apply("Transpose", model.IntsAttr("perm", perm...))
}

// swap exchanges two axes of a value of this rank.
func (w wire) swap(rank int, a, b int) wire {
	perm := span(0, rank)
	perm[a], perm[b] = perm[b], perm[a]
	return w.transpose(perm...)
}

// along adds an operator that takes its axes as an input from some opset on.
func (w wire) along(op string, inputFrom int64, axes []int64, attributes ...model.Attribute) wire {
	if w.e.Opset >= inputFrom {
		return w.with(op, w.e.list(axes...), attributes...)
	}
	return w.apply(op, append(attributes, model.IntsAttr("axes", axes...))...)
}

func (w wire) unsqueeze(axes ...int64) wire { return w.along("Unsqueeze", 13, axes) }

// sum and mean keep the axes, and with none they do nothing.
func (w wire) sum(axes ...int64) wire {
	if len(axes) == 0 {
		return w
	}
	return w.along("ReduceSum", 13, axes)
}

func (w wire) mean(axes ...int64) wire {
	if len(axes) == 0 {
		return w
	}
	return w.along("ReduceMean", 18, axes)
}

// sumAway is like sum, and drops the axes.
func (w wire) sumAway(axes ...int64) wire {
	if len(axes) == 0 {
		return w
	}
	return w.along("ReduceSum", 13, axes, model.IntAttr("keepdims", 0))
}

func (w wire) total() wire { return w.apply("ReduceSum", model.IntAttr("keepdims", 0)) }

func (w wire) slice(starts, ends wire, axes ...int64) wire {
	if w.e.Opset < 10 && starts.known != nil && ends.known != nil {
		return w.apply("Slice", model.IntsAttr("starts", starts.known...), model.IntsAttr("ends", ends.known...), model.IntsAttr("axes", axes...))
	}
	return w.e.op("Slice", w, starts, ends, w.e.list(axes...))
}

// pick returns the slice at an index, without its axis.
func (w wire) pick(axis, index int64) wire {
	return w.with("Gather", w.e.integer(index), model.IntAttr("axis", axis))
}

// split cuts an axis into equal parts.
func (w wire) split(axis int64, parts int) []wire {
	attributes := []model.Attribute{model.IntAttr("axis", axis)}
	if w.e.Opset >= 18 {
		attributes = append(attributes, model.IntAttr("num_outputs", int64(parts)))
	}
	return w.e.emit("Split", []wire{w}, parts, attributes...)
}

// indices returns the numbers from 0 up to a scalar.
func (w wire) indices() wire { return w.e.op("Range", w.e.integer(0), w, w.e.integer(1)) }

// pad adds zeros, or crops where pads is negative.
func (w wire) pad(pads wire) wire {
	switch {
	case pads.known != nil && !slices.ContainsFunc(pads.known, func(n int64) bool { return n != 0 }):
		return w
	case w.e.Opset < 11 && pads.known != nil:
		return w.apply("Pad", model.IntsAttr("pads", pads.known...))
	}
	return w.with("Pad", pads)
}

// oneHot gives a row for each index of a vector.
func (w wire) oneHot(depth wire) wire {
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
