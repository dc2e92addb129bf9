package gradient

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// An operand is a value of the model. As an expr, it has the type that gradients have.
type operand struct {
	expr
	model.Type
	original expr
}

func newOperand(w expr, t model.Type) operand {
	if t.Elem == w.e.elem {
		return operand{w, t, w}
	}
	return operand{w.cast(w.e.elem), t, w}
}

func (o operand) rank() int {
	if !o.Ranked {
		patch.Refuse("the rank of %q is unknown; declare its shape in value_info", o.original.name)
	}
	return len(o.Shape)
}

// axis counts from the front if it can.
func (o operand) axis(axis int64) int64 {
	if axis < 0 && o.Ranked {
		return axis + int64(len(o.Shape))
	}
	return axis
}

// axesFrom returns an axis and all that follow it.
func (o operand) axesFrom(axis int64) []int64 {
	if axis = o.axis(axis); axis < 0 {
		return span(int(axis), 0)
	}
	return span(int(axis), o.rank())
}

// sizes returns a vector with the size of each axis.
func (o operand) sizes(axes ...int64) expr {
	var known []int64
	axes = slices.Clone(axes)
	for i := range axes {
		if axes[i] = o.axis(axes[i]); !o.Ranked {
			continue
		}
		if size, fixed := o.Shape[axes[i]].Size(); fixed {
			known = append(known, size)
		}
	}
	if len(known) == len(axes) {
		return o.e.list(known...)
	}
	return o.original.apply("Shape").with("Gather", o.e.list(axes...))
}

func (o operand) shape() expr {
	if sizes := o.sizes(span(0, len(o.Shape))...); o.Ranked && sizes.known != nil {
		return sizes
	}
	return o.original.apply("Shape")
}

func (o operand) count() expr { return o.original.apply("Size").cast(o.e.elem) }
func (o operand) zeros() expr { return o.e.filled(o.shape(), 0) }

// shapedLike reshapes w, and takes a size of 0 as it is where the opset can.
func (w expr) shapedLike(o operand) expr {
	if w.e.Opset < 14 {
		return w.reshape(o.shape())
	}
	return w.with("Reshape", o.shape(), model.IntAttr("allowzero", 1))
}

// sumTo undoes broadcasting. w has the shape that x and the others broadcast to.
func (w expr) sumTo(x operand, others ...model.Type) expr {
	rank, ranked := len(x.Shape), x.Ranked
	for _, t := range others {
		rank, ranked = max(rank, len(t.Shape)), ranked && t.Ranked
	}
	if !ranked {
		return w.sumAtRunTime(x)
	}
	w = w.sumAway(span(0, rank-len(x.Shape))...)
	var certain, doubtful []int64
	for axis, d := range x.Shape {
		size, fixed := d.Size()
		switch grows := slices.ContainsFunc(others, func(t model.Type) bool { return mayStretch(d, t, len(x.Shape)-axis) }); {
		case grows && !fixed:
			doubtful = append(doubtful, int64(axis))
		case grows && size == 1:
			certain = append(certain, int64(axis))
		}
	}
	if w = w.sum(certain...); len(doubtful) > 0 && w.e.Opset >= 13 {
		return w.sumAtRunTime(x)
	}
	for _, axis := range doubtful {
		size := x.sizes(axis)
		w = size.with("Equal", w.e.list(1)).choose(w.sum(axis), w).slice(w.e.list(0), size, axis)
	}
	return w
}

// mayStretch reports whether t might stretch d, at an axis that is counted from the end.
func mayStretch(d model.Dim, t model.Type, fromEnd int) bool {
	if fromEnd > len(t.Shape) {
		return false
	}
	other := t.Shape[len(t.Shape)-fromEnd]
	return other != model.Fixed(1) && (other != d || d == model.Dim{})
}

func (w expr) sumAtRunTime(x operand) expr {
	shape := x.original.apply("Shape")
	missing := w.apply("Shape").apply("Shape").sub(shape.apply("Shape"))
	ones := missing.apply("ConstantOfShape", model.TensorAttr("value", model.NewTensor([]int64{1}, 1)))
	axes := w.e.concat(0, ones, shape).with("Equal", w.e.list(1)).apply("NonZero").flat()
	return w.with("ReduceSum", axes, model.IntAttr("noop_with_empty_axes", 1)).shapedLike(x)
}
