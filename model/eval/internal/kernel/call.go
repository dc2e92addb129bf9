package kernel

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// A call is one run of one node.
type call struct {
	op.Node
	host            Host
	inputs, outputs []array.Value

	// elem selects the precision of a generic kernel, and is the type of its results. It starts as the type of input 0.
	elem model.Elem

	inPlace bool // see [inPlace]
}

// A failure is the panic value that stops a kernel with an error.
type failure struct{ err error }

// fail stops the run at this node. The message follows the node's name, so "it" and "its" refer to the node.
func (c *call) fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// require fails unless a condition holds. Its arguments are allocated, so inner loops use an if and fail instead.
func (c *call) require(holds bool, format string, args ...any) {
	if !holds {
		c.fail(format, args...)
	}
}

func (c *call) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// unsupported fails on a valid variant of an operator that has no kernel.
func (c *call) unsupported(variant string) { c.fail("%w %s %s", ErrUnsupported, c.OpType(), variant) }

// An operand prints an input's name and type in a message.
type operand struct {
	*call
	slot int
}

func (c *call) operand(slot int) operand { return operand{c, slot} }

func (o operand) String() string {
	if names := raw.Of(o.Node.Node).GetInput(); o.hasInput(o.slot) && o.slot < len(names) {
		return fmt.Sprintf("%q (%s)", names[o.slot], o.inputs[o.slot].Type())
	}
	return fmt.Sprint("input ", o.slot)
}

func (c *call) hasInput(slot int) bool { return slot < len(c.inputs) && c.inputs[slot] != nil }

// hasOutput reports whether the node has a named output at a slot.
func (c *call) hasOutput(slot int) bool {
	names := raw.Of(c.Node.Node).GetOutput()
	return slot < len(names) && names[slot] != ""
}

// set gives an output its value, if the node has that slot.
func (c *call) set(slot int, v array.Value) {
	if slot < len(c.outputs) {
		c.outputs[slot] = v
	}
}

func (c *call) value(slot int) array.Value {
	if !c.hasInput(slot) {
		p, _ := c.Schema.Input(slot)
		c.fail("its required input %s is missing", p.Name)
	}
	return c.inputs[slot]
}

// in returns an input that must be a tensor.
func (c *call) in(slot int) *array.Array {
	a, ok := c.value(slot).(*array.Array)
	if !ok {
		c.fail("%s must be a tensor", c.operand(slot))
	}
	return a
}

func (c *call) inOfRank(slot, rank int) *array.Array {
	if c.in(slot).Rank() != rank {
		c.fail("%s must have rank %d", c.operand(slot), rank)
	}
	return c.in(slot)
}

func (c *call) inOfMinRank(slot, rank int) *array.Array {
	if c.in(slot).Rank() < rank {
		c.fail("%s must have rank %d or more", c.operand(slot), rank)
	}
	return c.in(slot)
}

func (c *call) inOfShape(slot int, shape ...int) *array.Array {
	if !slices.Equal(c.in(slot).Shape, shape) {
		c.fail("%s must have the shape %s to fit %s", c.operand(slot), array.Shape(shape), c.operand(0))
	}
	return c.in(slot)
}

// inOfLen returns an input that must have n elements, in any shape.
func (c *call) inOfLen(slot, n int) *array.Array {
	if c.in(slot).Len() != n {
		c.fail("%s has %d elements, and must have %d", c.operand(slot), c.in(slot).Len(), n)
	}
	return c.in(slot)
}

// ints returns the elements of an input, which the caller must not change.
func (c *call) ints(slot int) []int64 { return input[int64](c, slot).data }

// scalarInt returns the one element of an input.
func (c *call) scalarInt(slot int) int64 { return as[int64](c, c.inOfLen(slot, 1)).data[0] }

func (c *call) scalarFloat(slot int) float64 { return as[float64](c, c.inOfLen(slot, 1)).data[0] }

// inputOrAttribute returns integers that are an input in some versions and an attribute of the same name in others.
func (c *call) inputOrAttribute(name string) (values []int64, given bool) {
	if slot, ok := c.InputSlot(name); ok && c.hasInput(slot) {
		c.require(c.in(slot).Rank() <= 1, "%s must be a vector", c.operand(slot))
		return c.ints(slot), true
	}
	a, given := c.Attr(name)
	return a.Ints(), given
}

func (c *call) axis(axis int64, rank int) int {
	index, err := op.Axis(axis, rank)
	c.checkAgainstInput(err)
	return index
}

// axes is like axis for a list, which must have no duplicates.
func (c *call) axes(list []int64, rank int) []int {
	axes, err := op.Axes(list, rank)
	c.checkAgainstInput(err)
	if len(slices.Compact(slices.Sorted(slices.Values(axes)))) < len(axes) {
		c.fail("its axes %v contain the same axis twice", list)
	}
	return axes
}

func (c *call) checkAgainstInput(err error) {
	if err != nil {
		c.fail("%w; its input is %s", err, c.operand(0))
	}
}

// enumAttribute returns a STRING attribute that must be one of the options.
func (c *call) enumAttribute(name string, options ...string) string {
	text := c.Text(name)
	c.require(slices.Contains(options, text), "its attribute %s is %q, and must be one of %s", name, text, strings.Join(options, ", "))
	return text
}

// positiveInt returns an INT attribute that must be from 1 to 2^30.
func (c *call) positiveInt(name string) int {
	n := c.Int(name)
	c.require(n > 0 && n <= 1<<30, "its attribute %s is %d, and must be from 1 to 2^30", name, n)
	return int(n)
}

// elemAttribute returns the element type that an attribute names, or a default if it is absent or zero.
func (c *call) elemAttribute(name string, otherwise model.Elem) model.Elem {
	number := c.Int(name)
	if number == 0 && otherwise != model.Undefined {
		return otherwise
	}
	elem := model.Elem(number)
	c.require(int64(elem) == number && elem.SinceIR() != 0, "its attribute %s is %d, which is not an element type", name, number)
	return elem
}

// tensorAttribute returns the elements of a TENSOR or SPARSE_TENSOR attribute, or nil if it is not given.
func (c *call) tensorAttribute(name string) *array.Array {
	a, given := c.Attr(name)
	if !given {
		return nil
	}
	c.require(len(a.Tensors()) == 1, "its attribute %s holds no tensor", name)
	elements, err := c.host.Read(a.Tensors()[0])
	if err != nil {
		c.fail("its attribute %s cannot be read: %w", name, err)
	}
	return elements
}

// runKernel runs another kernel with this node's attributes on other inputs, and returns its first output.
func (c *call) runKernel(k Kernel, inputs ...array.Value) *array.Array {
	inner := &call{Node: c.Node, host: c.host, inputs: inputs, outputs: make([]array.Value, 1)}
	inner.elem = inner.in(0).Elem
	k(inner)
	return inner.outputs[0].(*array.Array)
}
