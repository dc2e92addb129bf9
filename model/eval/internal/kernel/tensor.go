package kernel

import (
	"reflect"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// These limits prevent overflow, and endless loops over the other axes of an empty tensor.
const (
	maxRank              = 64
	maxEmptyShapeProduct = 1 << 32 // the product of the sizes that are not zero
)

// A tensor is a typed view of an array, whose elements a kernel can index.
type tensor[T array.Element] struct {
	shape array.Shape
	data  []T
}

func (t tensor[T]) array() *array.Array { return array.Of(t.data, t.shape...) }

func (t tensor[T]) reshaped(shape ...int) tensor[T] { return tensor[T]{shape, t.data} }

// row returns one of the consecutive runs of n elements.
func (t tensor[T]) row(i, n int) []T { return t.data[i*n:][:n:n] }

// checkShape refuses a shape that no array can have.
func (c *call) checkShape(shape array.Shape) {
	switch {
	case len(shape) > maxRank:
		c.fail("its result would have %d axes, and the limit is %d", len(shape), maxRank)
	case len(shape) == 0:
	case slices.Min(shape) < 0:
		c.fail("its result would have the shape %s", shape)
	case slices.Min(shape) == 0 && withoutZeros(shape).Len() > maxEmptyShapeProduct:
		c.fail("its result would have the shape %s, which is too large even though it is empty", shape)
	}
}

func withoutZeros(shape array.Shape) array.Shape {
	return slices.DeleteFunc(slices.Clone(shape), func(size int) bool { return size == 0 })
}

// zeros returns an array of zeros. Kernels allocate all data-dependent memory through the call, so that the run can enforce its limit.
func (c *call) zeros(elem model.Elem, shape ...int) *array.Array {
	a, zeroed := c.allocate(elem, shape)
	if !zeroed {
		c.parallelChunks(a.Len(), 1, func(from, to int) { a.Range(from, to).Clear() })
	}
	return a
}

// uninitialized is like [call.zeros], but the kernel must set every element.
func (c *call) uninitialized(elem model.Elem, shape ...int) *array.Array {
	a, _ := c.allocate(elem, shape)
	return a
}

func (c *call) allocate(elem model.Elem, shape array.Shape) (a *array.Array, zeroed bool) {
	c.checkShape(shape)
	a, zeroed, err := c.host.Allocate(elem, shape)
	if err != nil {
		c.fail("%s%s %w", elem, shape, err)
	}
	return a, zeroed
}

func zeroTensor[T array.Element](c *call, shape ...int) tensor[T] {
	return tensor[T]{shape, array.Data[T](c.zeros(array.ElemOf[T](), shape...))}
}

func uninitializedTensor[T array.Element](c *call, shape ...int) tensor[T] {
	return tensor[T]{shape, array.Data[T](c.uninitialized(array.ElemOf[T](), shape...))}
}

// scratch returns zeros of any type for a kernel's own use, as many as the product of the sizes.
func scratch[T any](c *call, sizes ...int) []T {
	c.checkShape(sizes)
	c.reserve(min(int64(array.Shape(sizes).Len()), 1<<50) * int64(reflect.TypeFor[T]().Size()))
	return make([]T, array.Shape(sizes).Len())
}

// reserve accounts for memory that is not in an array, such as the text of new strings.
func (c *call) reserve(bytes int64) {
	if err := c.host.Reserve(bytes); err != nil {
		c.fail("its scratch memory %w", err)
	}
}

// as returns an array's elements as T. The result may share the array's memory, so the caller must not change it.
func as[T array.Element](c *call, a *array.Array) tensor[T] {
	return tensor[T]{a.Shape, array.Data[T](c.cast(a, array.ElemOf[T]()))}
}

func input[T array.Element](c *call, slot int) tensor[T] { return as[T](c, c.in(slot)) }

// cast converts between real types, and shares the data where it can.
func (c *call) cast(a *array.Array, elem model.Elem) *array.Array {
	if a.Elem == elem {
		return a
	}
	if array.Widens(a.Elem, elem) {
		return a.Retyped(elem)
	}
	if !array.IsReal(a.Elem) || !array.IsReal(elem) {
		c.fail("it cannot convert %s to %s", a, elem)
	}
	converted := c.uninitialized(elem, a.Shape...)
	c.parallelChunks(a.Len(), 1, func(from, to int) { converted.Range(from, to).Convert(a.Range(from, to)) })
	return converted
}

// anyTensor is a [tensor] of any element type.
type anyTensor interface{ array() *array.Array }

// setResult sets an output to a tensor, rounded to the call's element type.
func (c *call) setResult(slot int, t anyTensor) { c.set(slot, c.cast(t.array(), c.elem)) }

// setBools sets the first output to a tensor of 0s and 1s.
func (c *call) setBools(t tensor[uint8]) { c.set(0, t.array().Retyped(model.Bool)) }

// view returns the elements of a view as an array, which shares them if the view is the whole array in order.
func (c *call) view(a *array.Array, view array.Layout) *array.Array {
	if c.checkShape(view.Shape); view.Shape.Len() == a.Len() && view.Offset == 0 && view.IsContiguous() {
		return a.Reshaped(view.Shape...)
	}
	copied := c.uninitialized(a.Elem, view.Shape...)
	c.copy(copied, view.Shape.Layout(), a, view)
	return copied
}

// copy copies between two views of one shape.
func (c *call) copy(to *array.Array, toView array.Layout, from *array.Array, fromView array.Layout) {
	c.parallelChunks(toView.Shape.Len(), 1, array.Copier(to, toView, from, fromView))
}

func (c *call) transpose(a *array.Array, perm ...int) *array.Array {
	return c.view(a, a.Shape.Layout().Transposed(perm...))
}

func transposed[T array.Element](c *call, t tensor[T], perm ...int) tensor[T] {
	return as[T](c, c.transpose(t.array(), perm...))
}

// broadcast returns the shape to which two shapes broadcast.
func (c *call) broadcast(a, b array.Shape) array.Shape {
	if len(b) == 0 || slices.Equal(a, b) {
		return slices.Clip(a)
	}
	shape, ok := array.Broadcast(a, b)
	if !ok {
		c.fail("the shapes %s and %s do not broadcast", a, b)
	}
	return shape
}

// expand repeats an array's elements to fill a shape.
func (c *call) expand(a *array.Array, shape array.Shape) *array.Array {
	if !a.Shape.BroadcastsTo(shape) {
		c.fail("%s does not broadcast to %s", a, shape)
	}
	return c.view(a, a.Shape.Layout().BroadcastTo(shape))
}

// take returns the blocks of an array at some indexes, in a shape. A negative index gives zeros.
func (c *call) take(a *array.Array, indexes []int, block int, shape ...int) *array.Array {
	taken := c.zeros(a.Elem, shape...)
	c.parallelChunks(len(indexes), block, func(from, to int) { taken.Range(from*block, to*block).Take(a, indexes[from:to], block) })
	return taken
}
