// Package op defines operator semantics in one place for inference, gradients, the checker
// and the engine: attributes and their defaults, axes, windows, ranges and traits.
package op

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// A Node is a node together with its operator's schema and, inside a function, the caller's attributes.
type Node struct {
	model.Node
	Schema *opset.Schema // nil for an operator that has none
	Caller CallAttributes
}

// CallAttributes are the attributes of a function call, by name.
type CallAttributes map[string]model.Attribute

// Of returns a node that is not inside a function call.
func Of(n model.Node) Node { return Node{Node: n, Schema: opset.Of(n)} }

// Since reports whether the node's operator version is at least version.
func (n Node) Since(version int64) bool { return n.Schema.Since() >= version }

// Attr returns an attribute that is set on the node, with a reference resolved through the caller. It reports false for a
// reference that the caller omits.
func (n Node) Attr(name string) (model.Attribute, bool) {
	a, ok := n.Attribute(name)
	if ok && a.Reference() != "" {
		a, ok = n.Caller[a.Reference()]
	}
	return a, ok
}

// HasReferences reports whether any attribute depends on a function's caller.
func (n Node) HasReferences() bool {
	return slices.ContainsFunc(raw.Of(n.Node).GetAttribute(), func(a *onnxpb.AttributeProto) bool { return a.GetRefAttrName() != "" })
}

// AttrOrDefault is like [Node.Attr], but falls back to the schema's default.
func (n Node) AttrOrDefault(name string) (model.Attribute, bool) {
	if a, ok := n.Attr(name); ok || n.Schema == nil {
		return a, ok
	}
	formal, _ := n.Schema.Attribute(name)
	return formal.Default()
}

func (n Node) attrOrZero(name string) model.Attribute {
	a, _ := n.AttrOrDefault(name)
	return a
}

// Int returns an INT attribute, or the schema's default, or else zero.
func (n Node) Int(name string) int64 { return n.attrOrZero(name).Int() }

// IntOr is like [Node.Int] for an attribute whose default the schema does not state.
func (n Node) IntOr(name string, otherwise int64) int64 {
	if a, ok := n.AttrOrDefault(name); ok {
		return a.Int()
	}
	return otherwise
}

// Flag reports whether an INT attribute is not zero.
func (n Node) Flag(name string) bool { return n.Int(name) != 0 }

// Ints is like [Node.Int] for an INTS attribute.
func (n Node) Ints(name string) []int64 { return n.attrOrZero(name).Ints() }

// Float is like [Node.Int] for a FLOAT attribute.
func (n Node) Float(name string) float64 { return float64(n.attrOrZero(name).Float()) }

// FloatOr is like [Node.IntOr] for a FLOAT attribute.
func (n Node) FloatOr(name string, otherwise float64) float64 {
	if a, ok := n.AttrOrDefault(name); ok {
		return float64(a.Float())
	}
	return otherwise
}

// Floats is like [Node.Int] for a FLOATS attribute.
func (n Node) Floats(name string) []float32 { return n.attrOrZero(name).Floats() }

// Text is like [Node.Int] for a STRING attribute.
func (n Node) Text(name string) string { return n.attrOrZero(name).Text() }

// Texts is like [Node.Int] for a STRINGS attribute.
func (n Node) Texts(name string) []string { return n.attrOrZero(name).Texts() }

// CallAttributes returns the attributes for a call of f: the node's own attributes, and f's defaults for the rest.
func (n Node) CallAttributes(f *model.Function) CallAttributes {
	arguments := CallAttributes{}
	for _, a := range f.AttributeDefaults() {
		arguments[a.Name()] = a
	}
	for _, own := range n.Attributes() {
		if a, given := n.Attr(own.Name()); given {
			arguments[own.Name()] = a
		}
	}
	return arguments
}

// InputSlot returns the slot of the input with this name in the schema. Many operators have an attribute in early versions that
// became an input of the same name.
func (n Node) InputSlot(name string) (slot int, ok bool) {
	for {
		p, exists := n.Schema.Input(slot)
		if !exists || p.Name == name || p.Variadic {
			return slot, p.Name == name
		}
		slot++
	}
}

// InlineConstant converts a scalar or list attribute of a Constant node, such as value_ints, to a tensor.
// It reports false for other names, including value and sparse_value, which already hold a tensor.
func InlineConstant(name string, a model.Attribute) (model.Tensor, bool) {
	switch name {
	case "value_int":
		return model.Scalar(a.Int()), true
	case "value_float":
		return model.Scalar(a.Float()), true
	case "value_string":
		return model.Scalar(a.Text()), true
	case "value_ints":
		return vector(a.Ints()), true
	case "value_floats":
		return vector(a.Floats()), true
	case "value_strings":
		return vector(a.Texts()), true
	}
	return model.Tensor{}, false
}

func vector[T model.Element](values []T) model.Tensor {
	return model.NewTensor(values, int64(len(values)))
}
