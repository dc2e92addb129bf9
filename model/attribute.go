package model

import (
	"errors"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// An Attribute is a named constant argument of a node. Each accessor returns
// zero unless the attribute holds that kind of value. Graphs are reached
// through [Node.Subgraphs].
type Attribute struct {
	ref[*onnxpb.AttributeProto]
	tree *raw.Tree
}

func attributes(m *Model, list []*onnxpb.AttributeProto) []Attribute {
	return mapSlice(list, func(a *onnxpb.AttributeProto) Attribute { return Attribute{raw.NewRef(a), raw.Of(m)} })
}

// Detached returns an equal attribute with its tensor data in memory, which does not depend on the source file.
func (a Attribute) Detached() (Attribute, error) {
	if a.tree == nil {
		return a, errors.New("an attribute has no value")
	}
	node := &onnxpb.NodeProto{Attribute: []*onnxpb.AttributeProto{raw.Of(a)}}
	detached, err := detach(a.tree, &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{node}})
	if err != nil {
		return a, err
	}
	return Attribute{raw.NewRef(detached.GetNode()[0].GetAttribute()[0]), memoryTree}, nil
}

// Name returns the attribute's name.
func (a Attribute) Name() string { return raw.Of(a).GetName() }

// Reference returns ref_attr_name: the attribute of the enclosing function that supplies the value. It is usually empty.
func (a Attribute) Reference() string { return raw.Of(a).GetRefAttrName() }

// Kind returns the attribute's declared type. The oldest files declare no type, so Kind infers it from the field that is set.
func (a Attribute) Kind() onnxpb.AttributeProto_AttributeType {
	p := raw.Of(a)
	switch {
	case p == nil || p.GetType() != onnxpb.AttributeProto_UNDEFINED:
		return p.GetType()
	case p.F != nil:
		return onnxpb.AttributeProto_FLOAT
	case p.I != nil:
		return onnxpb.AttributeProto_INT
	case p.S != nil:
		return onnxpb.AttributeProto_STRING
	case p.T != nil:
		return onnxpb.AttributeProto_TENSOR
	case p.G != nil:
		return onnxpb.AttributeProto_GRAPH
	case p.Floats != nil:
		return onnxpb.AttributeProto_FLOATS
	case p.Ints != nil:
		return onnxpb.AttributeProto_INTS
	case p.Strings != nil:
		return onnxpb.AttributeProto_STRINGS
	}
	return onnxpb.AttributeProto_UNDEFINED
}

// Int returns the value of an INT attribute.
func (a Attribute) Int() int64 { return raw.Of(a).GetI() }

// Ints returns the values of an INTS attribute.
func (a Attribute) Ints() []int64 { return slices.Clone(raw.Of(a).GetInts()) }

// Float returns the value of a FLOAT attribute.
func (a Attribute) Float() float32 { return raw.Of(a).GetF() }

// Floats returns the values of a FLOATS attribute.
func (a Attribute) Floats() []float32 { return slices.Clone(raw.Of(a).GetFloats()) }

// Text returns the value of a STRING attribute.
func (a Attribute) Text() string { return string(raw.Of(a).GetS()) }

// Texts returns the values of a STRINGS attribute.
func (a Attribute) Texts() []string {
	return mapSlice(raw.Of(a).GetStrings(), func(b []byte) string { return string(b) })
}

// Tensors returns the attribute's tensors: one or many, dense or sparse.
func (a Attribute) Tensors() []Tensor {
	p := raw.Of(a)
	var list []Tensor
	for _, t := range oneOrMany(p.GetT(), p.GetTensors()) {
		list = append(list, newTensor(a.tree, t))
	}
	for _, t := range oneOrMany(p.GetSparseTensor(), p.GetSparseTensors()) {
		list = append(list, newSparseTensor(a.tree, t))
	}
	return list
}

// Types returns the attribute's types: one or many.
func (a Attribute) Types() []Type {
	return mapSlice(oneOrMany(raw.Of(a).GetTp(), raw.Of(a).GetTypeProtos()), TypeFromProto)
}

func oneOrMany[T any](one *T, many []*T) []*T {
	if one != nil {
		return []*T{one}
	}
	return many
}

func newAttribute(name string, kind onnxpb.AttributeProto_AttributeType, p *onnxpb.AttributeProto) Attribute {
	p.Name, p.Type = &name, &kind
	return Attribute{ref: raw.NewRef(p), tree: memoryTree}
}

// IntAttr returns an INT attribute.
func IntAttr(name string, value int64) Attribute {
	return newAttribute(name, onnxpb.AttributeProto_INT, &onnxpb.AttributeProto{I: &value})
}

// IntsAttr returns an INTS attribute.
func IntsAttr(name string, values ...int64) Attribute {
	return newAttribute(name, onnxpb.AttributeProto_INTS, &onnxpb.AttributeProto{Ints: slices.Clone(values)})
}

// FloatAttr returns a FLOAT attribute.
func FloatAttr(name string, value float32) Attribute {
	return newAttribute(name, onnxpb.AttributeProto_FLOAT, &onnxpb.AttributeProto{F: &value})
}

// FloatsAttr returns a FLOATS attribute.
func FloatsAttr(name string, values ...float32) Attribute {
	return newAttribute(name, onnxpb.AttributeProto_FLOATS, &onnxpb.AttributeProto{Floats: slices.Clone(values)})
}

// TextAttr returns a STRING attribute.
func TextAttr(name, value string) Attribute {
	return newAttribute(name, onnxpb.AttributeProto_STRING, &onnxpb.AttributeProto{S: []byte(value)})
}

// TextsAttr returns a STRINGS attribute.
func TextsAttr(name string, values ...string) Attribute {
	return newAttribute(name, onnxpb.AttributeProto_STRINGS, &onnxpb.AttributeProto{Strings: toBytes(values)})
}

// TensorAttr returns a TENSOR attribute.
func TensorAttr(name string, value Tensor) Attribute {
	a := newAttribute(name, onnxpb.AttributeProto_TENSOR, &onnxpb.AttributeProto{T: raw.Of(value)})
	a.tree = value.tree
	return a
}

// GraphAttr returns a GRAPH attribute, such as a body from [Builder.BuildSubgraph].
func GraphAttr(name string, value *Graph) Attribute {
	a := newAttribute(name, onnxpb.AttributeProto_GRAPH, &onnxpb.AttributeProto{G: raw.Of(value)})
	a.tree = raw.Of(value.model)
	return a
}

func toBytes(texts []string) [][]byte {
	return mapSlice(texts, func(s string) []byte { return []byte(s) })
}
