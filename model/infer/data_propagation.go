package infer

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// maxTrackedElements is the largest tensor whose elements inference tracks.
const maxTrackedElements = 256

// tensorData holds the elements of a small tensor, in row-major order.
type tensorData struct {
	source   *model.Tensor
	elements []element
}

func (v *value) isSmall() bool {
	size, fixed := dim.Product(v.shape).Int()
	return v.ranked && fixed && size >= 0 && size <= maxTrackedElements && !slices.ContainsFunc(v.shape, isNotFixed)
}

func isNotFixed(d dim.Expr) bool {
	size, fixed := d.Int()
	return !fixed || size < 0
}

// elements returns nil if no element is known. An initializer is read only here, on demand, because shapes depend on few initializers.
func (v *value) elements() []element {
	if v.data == nil {
		return nil
	}
	if t := v.data.source; t != nil {
		v.data.source, v.data.elements = nil, readElements(*t)
	}
	return v.data.elements
}

func readElements(t model.Tensor) []element {
	var elements []element
	if t.Elem().IsFloat() {
		values, _ := t.Floats(maxTrackedElements) // if the data cannot be read, the elements stay unknown
		for _, f := range values {
			elements = append(elements, floatElement(f))
		}
		return elements
	}
	values, _ := t.Ints(maxTrackedElements)
	for _, n := range values {
		e := intElement(dim.Const(n))
		if n < 0 && t.Elem().IsUnsigned() { // too large for int64
			e = element{}
		}
		elements = append(elements, e)
	}
	return elements
}

func (v *value) setElements(elements []element) {
	if size, _ := dim.Product(v.shape).Int(); v.isSmall() && int64(len(elements)) == size {
		v.data = &tensorData{elements: elements}
	}
}

func (v *value) setIntegers(list ...dim.Expr) {
	elements := make([]element, len(list))
	for i, e := range list {
		elements[i] = intElement(e)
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

// propagateData computes the elements of a small output, if all the listed inputs have tracked elements. ONNX calls this data
// propagation.
func (c *call) propagateData(output int, inputs []int, elementAt func(index []int64) element) {
	out := c.out(output)
	if slices.ContainsFunc(inputs, func(slot int) bool { return c.in(slot).data == nil }) || !out.isSmall() {
		return
	}
	sizes, _ := out.staticShape()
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

// setReshaped sets output 0 to the elements of input 0 in another shape.
func (c *call) setReshaped(dims shape) {
	c.setShape(0, dims...)
	if in := c.in(0); in.data != nil && c.out(0).isSmall() && dim.Same(dim.Product(dims), dim.Product(in.shape)) {
		c.out(0).data = in.data
	}
}
