package array

import "slices"

// A Layout is a view of an array: it says where each element of a shape lies in the array's data.
type Layout struct {
	Shape   Shape
	Strides []int
	Offset  int
}

// Layout returns the row-major layout of the shape.
func (s Shape) Layout() Layout {
	strides, stride := make([]int, len(s)), 1
	for axis, size := range slices.Backward(s) {
		strides[axis], stride = stride, stride*size
	}
	return Layout{Shape: s, Strides: strides}
}

// Transposed returns the view whose axis i is the old axis perm[i].
func (l Layout) Transposed(perm ...int) Layout {
	view := Layout{make(Shape, len(perm)), make([]int, len(perm)), l.Offset}
	for i, axis := range perm {
		view.Shape[i], view.Strides[i] = l.Shape[axis], l.Strides[axis]
	}
	return view
}

// Sliced returns the view of count elements along an axis.
func (l Layout) Sliced(axis, start, count, step int) Layout {
	view := Layout{l.Shape.With(axis, count), slices.Clone(l.Strides), l.Offset + start*l.Strides[axis]}
	view.Strides[axis] *= step
	return view
}

// BroadcastTo returns the view that repeats the elements to fill a shape, for which [Shape.BroadcastsTo] must hold.
func (l Layout) BroadcastTo(shape Shape) Layout {
	view := Layout{shape, make([]int, len(shape)), l.Offset}
	for axis, size := range l.Shape {
		if size != 1 {
			view.Strides[axis+len(shape)-len(l.Shape)] = l.Strides[axis]
		}
	}
	return view
}

// At returns where the element with a row-major index lies.
func (l Layout) At(index int) int {
	offset := l.Offset
	for axis := len(l.Shape) - 1; axis >= 0 && index > 0; axis-- {
		offset, index = offset+index%l.Shape[axis]*l.Strides[axis], index/l.Shape[axis]
	}
	return offset
}

// IsContiguous reports whether the view's elements follow one another in the data.
func (l Layout) IsContiguous() bool {
	stride := 1
	for axis, size := range slices.Backward(l.Shape) {
		if size != 1 && l.Strides[axis] != stride {
			return false
		}
		stride *= size
	}
	return true
}

// BroadcastsTo reports whether repeating elements can make the shape into target.
func (s Shape) BroadcastsTo(target Shape) bool {
	both, ok := Broadcast(s, target)
	return ok && slices.Equal(both, target)
}

// Broadcast returns the shape to which two shapes broadcast, by numpy's rule.
func Broadcast(a, b Shape) (Shape, bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	both := slices.Clone(a)
	for i, size := range b {
		switch axis := i + len(a) - len(b); {
		case both[axis] == 1:
			both[axis] = size
		case size != 1 && size != both[axis]:
			return nil, false
		}
	}
	return both, true
}
