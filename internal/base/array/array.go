// Package array holds tensors in memory for computing: typed n-dimensional arrays,
// strided layouts over them, broadcasting and casts.
//
// An element type that Go lacks is stored in a wider type, which holds only values that are exact in the narrow type: the narrow
// floats as float32, the narrow integers as int8 or uint8, and bool as uint8 0 and 1.
//
// An array is filled by its creator and never changes afterwards, so arrays may share data.
package array

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"onnxtui/model"
)

// Float is the set of Go types in which floats are stored.
type Float interface{ float32 | float64 }

// Integer is the set of Go types in which integers and bools are stored.
type Integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Number is the set of Go types in which real numbers are stored.
type Number interface{ Float | Integer }

// Element is every Go type in which elements are stored.
type Element interface {
	Number | complex64 | complex128 | string
}

// An Array is a dense tensor in row-major order.
type Array struct {
	Elem  model.Elem
	Shape Shape
	data  storage
}

// A Shape is the size of each axis.
type Shape []int

// Len returns the number of elements. It saturates at the largest int.
func (s Shape) Len() int {
	if slices.Contains(s, 0) {
		return 0
	}
	n := 1
	for _, size := range s {
		high, low := bits.Mul(uint(n), uint(max(size, 1)))
		if high != 0 || low > math.MaxInt {
			return math.MaxInt
		}
		n = int(low)
	}
	return n
}

// SplitAt splits the shape at an axis: it returns the product of the sizes before the axis, the axis size, and the product of
// the sizes after.
func (s Shape) SplitAt(axis int) (outer, size, inner int) {
	return s[:axis].Len(), s[axis], s[axis+1:].Len()
}

// With returns a copy that has another size at an axis.
func (s Shape) With(axis, size int) Shape {
	changed := slices.Clone(s)
	changed[axis] = size
	return changed
}

// String returns the shape in a form such as "[2,3]".
func (s Shape) String() string {
	sizes := make([]string, len(s))
	for i, size := range s {
		sizes[i] = strconv.Itoa(size)
	}
	return "[" + strings.Join(sizes, ",") + "]"
}

// Dims returns the sizes as the model writes them.
func (s Shape) Dims() []int64 { return convertSlice[int64](s) }

// ShapeOf is the inverse of [Shape.Dims].
func ShapeOf(dims []int64) Shape { return convertSlice[int](dims) }

func convertSlice[To, From int | int64](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}

// New returns an array of zeros. The type must be one that ONNX defines, and the caller must have checked the size.
func New(elem model.Elem, shape ...int) *Array {
	return &Array{elem, shape, emptyStorage(elem).make(Shape(shape).Len())}
}

// Of returns an array that shares data. Its element type is T.
func Of[T Element](data []T, shape ...int) *Array {
	if len(data) != Shape(shape).Len() {
		panic(fmt.Sprintf("array: %d elements do not fit %s", len(data), Shape(shape)))
	}
	return &Array{ElemOf[T](), shape, slice[T](data)}
}

// ElemOf returns the element type that is exactly T.
func ElemOf[T Element]() model.Elem {
	switch any([]T(nil)).(type) {
	case []float32:
		return model.Float32
	case []float64:
		return model.Float64
	case []int8:
		return model.Int8
	case []int16:
		return model.Int16
	case []int32:
		return model.Int32
	case []int64:
		return model.Int64
	case []uint8:
		return model.Uint8
	case []uint16:
		return model.Uint16
	case []uint32:
		return model.Uint32
	case []uint64:
		return model.Uint64
	case []complex64:
		return model.Complex64
	case []complex128:
		return model.Complex128
	}
	return model.String
}

// StoredAs returns the type in which elements of a type are held.
func StoredAs(elem model.Elem) model.Elem {
	if elem == model.Float32 { // fast path for the most common type
		return elem
	}
	switch narrow := elem.Bits() < 8; {
	case elem.IsFloat() && elem != model.Float64:
		return model.Float32
	case elem == model.Bool, elem.IsUnsigned() && narrow:
		return model.Uint8
	case elem.IsInteger() && narrow:
		return model.Int8
	}
	return elem
}

// Data returns the elements, which must be stored as T.
func Data[T Element](a *Array) []T { return a.data.(slice[T]) }

// Len returns the number of elements.
func (a *Array) Len() int { return a.data.len() }

// Rank returns the number of axes.
func (a *Array) Rank() int { return len(a.Shape) }

// Reshaped returns the same data in another shape of as many elements.
func (a *Array) Reshaped(shape ...int) *Array {
	if Shape(shape).Len() != a.Len() {
		panic(fmt.Sprintf("array: %s cannot be reshaped to %s", a, Shape(shape)))
	}
	return &Array{a.Elem, shape, a.data}
}

// Range returns the elements from one flat index up to another, as a vector that shares them.
func (a *Array) Range(from, to int) *Array {
	return &Array{a.Elem, Shape{to - from}, a.data.subslice(from, to)}
}

// Type returns the element type and shape.
func (a *Array) Type() model.Type { return model.TensorOf(a.Elem, model.Dims(a.Shape.Dims()...)...) }

// String returns the type, as in "float32[2,3]".
func (a *Array) String() string { return a.Elem.String() + a.Shape.String() }

// BytesFor returns the memory size of an array, without the text of its strings. It saturates at the largest int64.
func BytesFor(elem model.Elem, shape Shape) int64 {
	width := int64(StoredAs(elem).Bits() / 8)
	if elem == model.String {
		width = 16
	}
	return min(int64(shape.Len()), math.MaxInt64/max(width, 1)) * width
}

// Bytes returns the memory that the array takes.
func (a *Array) Bytes() int64 {
	size := int64(len(a.data.bytes()))
	if a.Elem == model.String {
		for _, text := range Data[string](a) {
			size += int64(len(text))
		}
	}
	return size
}
