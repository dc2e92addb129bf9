package infer

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// maxRank limits the length of a list input, so that a huge declared length allocates nothing.
const maxRank = 256

func (c *call) since(version int64) bool { return c.schema.Since() >= version }

// defaultOpset returns the opset version of the default domain in the node's graph.
func (c *call) defaultOpset() int64 {
	version, _ := c.node.Graph().OpsetVersion(model.DefaultDomain)
	return version
}

func (c *call) hasInput(slot int) bool { return slot < len(c.inputs) && c.inputs[slot] != nil }

func (c *call) in(slot int) *value {
	if !c.hasInput(slot) {
		return unknown
	}
	return c.inputs[slot]
}

// shape returns a copy of an input's shape.
func (c *call) shape(slot int) shape { return slices.Clone(c.readOnlyShape(slot)) }

func (c *call) readOnlyShape(slot int) shape {
	c.stopUnless(c.in(slot).ranked)
	return c.in(slot).shape
}

func (c *call) rank(slot int) int { return len(c.readOnlyShape(slot)) }

// shapeOfRank is like shape for an input that must have the given rank. An unranked input gives unknown dims.
func (c *call) shapeOfRank(slot, rank int) shape {
	if !c.in(slot).ranked {
		return make(shape, rank)
	}
	if len(c.in(slot).shape) != rank {
		c.conflict("%s must have rank %d, but is %s", c.inputName(slot), rank, c.in(slot))
	}
	return c.shape(slot)
}

func (c *call) shapeOfMinRank(slot, rank int) shape {
	if len(c.shape(slot)) < rank {
		c.conflict("%s must have rank %d or more, but is %s", c.inputName(slot), rank, c.in(slot))
	}
	return c.shape(slot)
}

// intList returns the elements of an input vector. The length must be known, but any element may be unknown.
func (c *call) intList(slot int) []dim.Expr {
	size, ok := dim.Product(c.shape(slot)).Int()
	c.stopUnless(ok && size <= maxRank)
	list := make([]dim.Expr, size)
	for i, e := range c.in(slot).elements() {
		list[i] = e.integer()
	}
	return list
}

// scalarInt returns the only element of an input, which may be unknown.
func (c *call) scalarInt(slot int) dim.Expr {
	if elements := c.in(slot).elements(); len(elements) == 1 {
		return elements[0].integer()
	}
	return dim.Expr{}
}

// inputOrAttribute returns an integer list that is an attribute in older opsets and an input in newer opsets. It returns nil if
// the node has neither.
func (c *call) inputOrAttribute(name string) []dim.Expr {
	if slot, ok := c.opNode().InputSlot(name); ok && c.hasInput(slot) {
		return c.intList(slot)
	}
	if a, ok := c.attribute(name); ok {
		return constDims(a.Ints()...)
	}
	return nil
}

func (c *call) opNode() op.Node {
	return op.Node{Node: c.node, Schema: c.schema, Caller: c.frame.attributes}
}

// attributes returns the node for reading attributes. It stops the rule if any attribute refers to an unknown caller.
func (c *call) attributes() op.Node {
	c.stopUnless(!c.frame.noCaller || !c.opNode().HasReferences())
	return c.opNode()
}

// attributesFor is like attributes, but checks only the named attribute.
func (c *call) attributesFor(name string) op.Node {
	if c.frame.noCaller {
		a, _ := c.node.Attribute(name)
		c.stopUnless(a.Reference() == "")
	}
	return c.opNode()
}

// check reports an error about the attributes or input 0 as a conflict.
func (c *call) check(err error) {
	if err != nil {
		c.conflict("%v; its input is %s", err, c.in(0))
	}
}

func (c *call) attribute(name string) (model.Attribute, bool) {
	return c.attributesFor(name).Attr(name)
}

func (c *call) int(name string) int64 {
	a, ok := c.attributesFor(name).AttrOrDefault(name)
	c.stopUnless(ok)
	return a.Int()
}

func (c *call) intOr(name string, otherwise int64) int64 {
	return c.attributesFor(name).IntOr(name, otherwise)
}

func (c *call) flag(name string) bool    { return c.attributesFor(name).Flag(name) }
func (c *call) ints(name string) []int64 { return c.attributesFor(name).Ints(name) }
func (c *call) text(name string) string  { return c.attributesFor(name).Text(name) }

// listLength returns the total length of the named list attributes.
func (c *call) listLength(names ...string) int64 {
	total := 0
	for _, name := range names {
		a, _ := c.attribute(name)
		total += len(a.Ints()) + len(a.Floats()) + len(a.Texts())
	}
	return int64(total)
}

// axis counts a negative axis from the end.
func (c *call) axis(given int64, rank int) int {
	axis, err := op.Axis(given, rank)
	c.check(err)
	return axis
}

// constantInts returns a list as numbers. It stops the rule if any entry is symbolic or unknown.
func (c *call) constantInts(list []dim.Expr) []int64 {
	numbers, ok := dim.Ints(list)
	c.stopUnless(ok)
	return numbers
}

func (c *call) axes(list []dim.Expr, rank int) []int {
	axes, err := op.Axes(c.constantInts(list), rank)
	c.check(err)
	return axes
}

// axesOrAll is like axes, but an empty list means all axes.
func (c *call) axesOrAll(list []dim.Expr, rank int) []int {
	if len(list) > 0 {
		return c.axes(list, rank)
	}
	return op.AxisRange(0, rank)
}

// out returns an output to fill in. If the node has no such slot, the returned value is discarded.
func (c *call) out(slot int) *value {
	if slot >= len(c.outputs) {
		return &value{}
	}
	return c.outputs[slot]
}

func (c *call) setShape(slot int, dims ...dim.Expr) {
	out := c.out(slot)
	out.kind, out.ranked, out.shape = model.TensorKind, true, dims
}

func (c *call) setElem(slot int, elem model.Elem) {
	c.out(slot).kind, c.out(slot).elem = model.TensorKind, elem
}

// copyShape gives an output the shape of an input.
func (c *call) copyShape(output, input int) {
	if in := c.in(input); in.ranked {
		c.setShape(output, in.shape...)
	}
}

// unifyDims checks that a dim of the input at slot first equals a dim of the input at slot second. It returns the more
// informative of the two.
func (c *call) unifyDims(a, b dim.Expr, first, second int, what string) dim.Expr {
	if differentConstants(a, b) {
		c.conflict("%s is %s and %s is %s, which differ in %s: %s and %s",
			c.inputName(first), c.in(first), c.inputName(second), c.in(second), what, a, b)
	}
	c.recordConstraint(a, b, false)
	if _, fixed := b.Int(); fixed || !a.Printable() && b.Printable() || !a.Known() {
		return b
	}
	return a
}

// broadcast returns the broadcast of two shapes. Two symbolic dims give their maximum, since they are equal or one is 1.
func (c *call) broadcast(a, b shape) shape {
	out := make(shape, max(len(a), len(b)))
	at := func(s shape, i int) dim.Expr {
		if i -= len(out) - len(s); i >= 0 {
			return s[i]
		}
		return one
	}
	for i := range out {
		x, y := at(a, i), at(b, i)
		_, xFixed := x.Int()
		_, yFixed := y.Int()
		switch {
		case y.Is(1):
			out[i] = x
		case x.Is(1):
			out[i] = y
		case differentConstants(x, y):
			c.conflict("%s and %s do not broadcast: the sizes %s and %s differ, and neither is 1", shapeText(a), shapeText(b), x, y)
		case xFixed:
			out[i] = x
			c.recordConstraint(x, y, true)
		case yFixed:
			out[i] = y
			c.recordConstraint(x, y, true)
		case c.options.Strict && !dim.Same(x, y) && (!dim.AtMost(one, x) || !dim.AtMost(one, y)): // 0 against 1 gives 0
		default:
			out[i] = dim.Max(x, y)
		}
	}
	return out
}

func (c *call) broadcastInputs(slots ...int) shape {
	var out shape
	for _, slot := range slots {
		out = c.broadcast(out, c.readOnlyShape(slot))
	}
	return out
}

func (c *call) allInputs() []int { return op.AxisRange(0, len(c.inputs)) }
