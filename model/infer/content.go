package infer

import (
	"math"
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// mostElements is the size up to which a tensor's elements are followed.
const mostElements = 256

// content is the elements of a small tensor, in row-major order.
type content struct {
	unread   *model.Tensor
	elements []element
}

func (v *value) isSmall() bool {
	size, fixed := dim.Product(v.shape).Int()
	return v.ranked && fixed && size >= 0 && size <= mostElements && !slices.ContainsFunc(v.shape, isNotFixed)
}

func isNotFixed(d dim.Expr) bool {
	size, fixed := d.Int()
	return !fixed || size < 0
}

// elements is nil unless some are known. A stored tensor is read only here, as
// most are weights that no shape depends on.
func (v *value) elements() []element {
	if v.content == nil {
		return nil
	}
	if t := v.content.unread; t != nil {
		v.content.unread, v.content.elements = nil, readElements(*t)
	}
	return v.content.elements
}

func readElements(t model.Tensor) []element {
	var elements []element
	if t.Elem().IsFloat() {
		values, _ := t.Floats(mostElements) // unreadable data is unknown data
		for _, f := range values {
			elements = append(elements, realElement(f))
		}
		return elements
	}
	values, _ := t.Ints(mostElements)
	for _, n := range values {
		if n < 0 && t.Elem().IsUnsigned() {
			n = math.MaxInt64
		}
		elements = append(elements, whole(dim.Const(n)))
	}
	return elements
}

func (v *value) setElements(elements []element) {
	if size, _ := dim.Product(v.shape).Int(); v.isSmall() && int64(len(elements)) == size {
		v.content = &content{elements: elements}
	}
}

func (v *value) setIntegers(list ...dim.Expr) {
	elements := make([]element, len(list))
	for i, e := range list {
		elements[i] = whole(e)
	}
	v.setElements(elements)
}

// at returns the element at an index, with broadcasting. It is unknown if the
// index is out of range.
func (v *value) at(index []int64) element {
	elements := v.elements()
	if elements == nil || len(index) < len(v.shape) {
		return element{}
	}
	offset := int64(0)
	for axis, i := range index[len(index)-len(v.shape):] {
		size, _ := v.shape[axis].Int()
		if size == 1 {
			continue
		}
		if i < 0 || i >= size {
			return element{}
		}
		offset = offset*size + i
	}
	return elements[offset]
}

// compute fills in a small output's elements, if all the given inputs have some.
func (c *call) compute(output int, inputs []int, elementAt func(index []int64) element) {
	out := c.out(output)
	if slices.ContainsFunc(inputs, func(slot int) bool { return c.in(slot).content == nil }) || !out.isSmall() {
		return
	}
	sizes, _ := out.sizes()
	count, _ := dim.Product(out.shape).Int()
	elements, index := make([]element, count), make([]int64, len(sizes))
	for i := range elements {
		rest := int64(i)
		for axis, size := range slices.Backward(sizes) {
			index[axis], rest = rest%size, rest/size
		}
		elements[i] = elementAt(index)
	}
	out.setElements(elements)
}

// reshaped sets an output that has the first input's elements in another shape.
func (c *call) reshaped(dims shape) {
	c.set(0, dims...)
	if in := c.in(0); in.content != nil && c.out(0).isSmall() && dim.Same(dim.Product(dims), dim.Product(in.shape)) {
		c.out(0).content = in.content
	}
}
