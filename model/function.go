package model

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A Function is an operator that the model defines itself.
type Function struct {
	ref[*onnxpb.FunctionProto]
	index    int
	body     *Graph
	versions *lazyVersions
}

type functionID struct{ domain, name, overload string }

// newFunction wraps the function's body in a Graph, so that graphs and functions share one index implementation.
func newFunction(m *Model, p *onnxpb.FunctionProto, index int) *Function {
	declare := func(name string) *onnxpb.ValueInfoProto { return &onnxpb.ValueInfoProto{Name: &name} }
	f := &Function{ref: raw.NewRef(p), index: index, versions: newLazyVersions(p.GetOpsetImport())}
	f.body = newGraph(m, &onnxpb.GraphProto{
		Name:          p.Name,
		DocString:     p.DocString,
		Node:          p.GetNode(),
		Input:         mapSlice(p.GetInput(), declare),
		Output:        mapSlice(p.GetOutput(), declare),
		ValueInfo:     p.GetValueInfo(),
		MetadataProps: p.GetMetadataProps(),
	})
	f.body.function, f.body.label = f, p.GetName()
	return f
}

// Functions returns the model's functions, in order.
func (m *Model) Functions() []*Function { return slices.Clone(m.functions) }

func (m *Model) indexFunctions() map[functionID]*Function {
	byID := make(map[functionID]*Function, len(m.functions))
	for _, f := range slices.Backward(m.functions) {
		byID[f.id()] = f
	}
	return byID
}

func (f *Function) id() functionID { return functionID{f.Domain(), f.Name(), f.Overload()} }

// Index returns f's position among the model's functions.
func (f *Function) Index() int { return f.index }

// Name returns the op type by which nodes call f.
func (f *Function) Name() string { return raw.Of(f).GetName() }

// Domain returns the domain in which nodes call f.
func (f *Function) Domain() string { return domainName(raw.Of(f).GetDomain()) }

// Overload distinguishes functions that have the same name.
func (f *Function) Overload() string { return raw.Of(f).GetOverload() }

// Opsets returns the function's opset imports.
func (f *Function) Opsets() Opsets { return opsets(raw.Of(f).GetOpsetImport()) }

// Body returns the function's nodes, inputs, outputs and metadata as a graph.
func (f *Function) Body() *Graph { return f.body }

// AttributeNames returns the attributes that have no default.
func (f *Function) AttributeNames() []string { return slices.Clone(raw.Of(f).GetAttribute()) }

// AttributeDefaults returns the attributes that have a default.
func (f *Function) AttributeDefaults() []Attribute {
	return attributes(f.body.model, raw.Of(f).GetAttributeProto())
}
