package gradient

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// operand is an input or output of a forward node. The embedded expr is the value cast to the gradient type.
type operand struct {
	expr
	model.Type
	original expr
}

func newOperand(v expr, t model.Type) operand {
	if t.Elem == v.e.elem {
		return operand{v, t, v}
	}
	return operand{v.cast(v.e.elem), t, v}
}

func (o operand) rank() int {
	if !o.Ranked {
		patch.Refuse("the rank of %q is unknown; declare its shape in value_info", o.original.name)
	}
	return len(o.Shape)
}

// axis converts a negative axis to one counted from the start, if the rank is known.
func (o operand) axis(axis int64) int64 {
	if axis < 0 && o.Ranked {
		return axis + int64(len(o.Shape))
	}
	return axis
}

// axesFrom returns an axis and all that follow it.
func (o operand) axesFrom(axis int64) []int64 {
	if axis = o.axis(axis); axis < 0 {
		return op.Range(int(axis), 0)
	}
	return op.Range(int(axis), o.rank())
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
		return o.e.ints(known...)
	}
	return o.original.unary("Shape").binary("Gather", o.e.ints(axes...))
}

func (o operand) shape() expr {
	if sizes := o.sizes(op.Range(0, len(o.Shape))...); o.Ranked && sizes.constInts != nil {
		return sizes
	}
	return o.original.unary("Shape")
}

func (o operand) numElements() expr { return o.original.unary("Size").cast(o.e.elem) }
func (o operand) zeros() expr       { return o.e.full(o.shape(), 0) }

// reshapeLike reshapes v to the shape of o. From opset 14 on, it sets allowzero so that empty tensors work.
func (v expr) reshapeLike(o operand) expr {
	if v.e.Opset < 14 {
		return v.reshape(o.shape())
	}
	return v.binary("Reshape", o.shape(), model.IntAttr("allowzero", 1))
}

// sumToShape undoes broadcasting: it sums v down to the shape of x. v has the shape that x and the others broadcast to.
func (v expr) sumToShape(x operand, others ...model.Type) expr {
	rank, ranked := len(x.Shape), x.Ranked
	for _, t := range others {
		rank, ranked = max(rank, len(t.Shape)), ranked && t.Ranked
	}
	if !ranked {
		return v.sumToDynamicShape(x)
	}
	v = v.sumDropAxes(op.Range(0, rank-len(x.Shape))...)
	var staticAxes, dynamicAxes []int64
	for axis, d := range x.Shape {
		size, fixed := d.Size()
		switch grows := slices.ContainsFunc(others, func(t model.Type) bool { return mayBroadcast(d, t, len(x.Shape)-axis) }); {
		case grows && !fixed:
			dynamicAxes = append(dynamicAxes, int64(axis))
		case grows && size == 1:
			staticAxes = append(staticAxes, int64(axis))
		}
	}
	if v = v.sum(staticAxes...); len(dynamicAxes) > 0 && v.e.Opset >= 13 {
		return v.sumToDynamicShape(x)
	}
	for _, axis := range dynamicAxes {
		size := x.sizes(axis)
		v = size.binary("Equal", v.e.ints(1)).where(v.sum(axis), v).slice(v.e.ints(0), size, axis)
	}
	return v
}

// mayBroadcast reports whether dimension d may be broadcast against t. fromEnd is the axis, counted from the end.
func mayBroadcast(d model.Dim, t model.Type, fromEnd int) bool {
	if fromEnd > len(t.Shape) {
		return false
	}
	other := t.Shape[len(t.Shape)-fromEnd]
	return other != model.Fixed(1) && (other != d || d == model.Dim{})
}

func (v expr) sumToDynamicShape(x operand) expr {
	shape := x.original.unary("Shape")
	missing := v.unary("Shape").unary("Shape").sub(shape.unary("Shape"))
	ones := missing.unary("ConstantOfShape", model.TensorAttr("value", model.NewTensor([]int64{1}, 1)))
	axes := v.e.concat(0, ones, shape).binary("Equal", v.e.ints(1)).unary("NonZero").flatten()
	return v.binary("ReduceSum", axes, model.IntAttr("noop_with_empty_axes", 1)).reshapeLike(x)
}
