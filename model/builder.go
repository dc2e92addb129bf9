package model

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A Builder assembles a model. Its methods never fail: [Builder.Build] reports
// every error at once. Operators are chained on the [Wire] that each returns:
//
//	b := model.NewBuilder("classifier", 18)
//	x := b.Input("x", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(2)))
//	w := b.Initializer("w", model.NewTensor([]float32{1, 2}, 2, 1))
//	x.MatMul(w).Relu().As("y")
//	m, err := b.Output("y", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(1))).Build()
type Builder struct {
	name         string
	opset        int64
	header       *onnxpb.ModelProto
	inputs       []Port
	outputs      []Port
	initializers []pendingInitializer
	nodes        []pendingNode
	values       map[string]Wire
	errs         []error
}

// A pendingNode refers to its value names by pointer until Build, so that As can rename a value that already has consumers.
type pendingNode struct {
	spec            NodeSpec
	inputs, outputs []Wire
}

type pendingInitializer struct {
	value Wire
	data  Tensor
}

// NewBuilder starts a model whose graph has this name and uses this version of
// the standard operators.
func NewBuilder(name string, opset int64) *Builder {
	b := &Builder{name: name, opset: opset, header: &onnxpb.ModelProto{}, values: map[string]Wire{}}
	return b.Producer("onnxtui", "").Import("", opset)
}

// DocString sets the model's documentation.
func (b *Builder) DocString(text string) *Builder {
	b.header.DocString = &text
	return b
}

// Producer names the program that makes the model.
func (b *Builder) Producer(name, version string) *Builder {
	b.header.ProducerName, b.header.ProducerVersion = &name, nilIfEmpty(version)
	return b
}

// Metadata adds an entry to the model's metadata.
func (b *Builder) Metadata(key, value string) *Builder {
	b.header.MetadataProps = append(b.header.MetadataProps, &onnxpb.StringStringEntryProto{Key: &key, Value: &value})
	return b
}

// Import makes the operators of another domain available to [Builder.Node].
func (b *Builder) Import(domain string, version int64) *Builder {
	b.header.OpsetImport = append(b.header.OpsetImport, &onnxpb.OperatorSetIdProto{Domain: &domain, Version: &version})
	return b
}

// Input declares an input of the graph.
func (b *Builder) Input(name string, t Type) Wire {
	b.inputs = append(b.inputs, Port{name, t})
	rank := unknownRank
	if t.Ranked {
		rank = len(t.Shape)
	}
	return b.declare(name, t.Elem, rank)
}

// Initializer adds an initializer (a weight). If an input has the same name, the initializer is that input's default value.
func (b *Builder) Initializer(name string, data Tensor) Wire {
	w := b.declare(name, data.Elem(), len(data.dims()))
	b.initializers = append(b.initializers, pendingInitializer{w, data})
	return w
}

// Output declares the value with this name an output of the graph.
func (b *Builder) Output(name string, t Type) *Builder {
	b.outputs = append(b.outputs, Port{name, t})
	return b
}

// A NodeSpec describes any node. An omitted input or output is "".
type NodeSpec struct {
	Op, Domain, Name string
	Inputs, Outputs  []string
	Attributes       []Attribute
}

// Node adds a node exactly as described.
func (b *Builder) Node(spec NodeSpec) *Builder {
	spec.Attributes = slices.Clone(spec.Attributes)
	b.nodes = append(b.nodes, pendingNode{spec, mapSlice(spec.Inputs, b.Ref), mapSlice(spec.Outputs, b.Ref)})
	return b
}

// Ref returns the value with this name, such as an output of [Builder.Node]
// or, in a subgraph, a value of an outer scope.
func (b *Builder) Ref(name string) Wire {
	w, ok := b.values[name]
	if !ok {
		w = Wire{b: b, rank: unknownRank}
	}
	w.name = &valueName{text: name, assigned: true}
	return w
}

// Op adds a standard operator with one output, and returns that output.
func (b *Builder) Op(op string, inputs []Wire, attributes ...Attribute) Wire {
	out := Wire{b: b, name: &valueName{}, rank: unknownRank}
	for i, in := range inputs {
		if in.b != nil && in.b != b {
			b.errorf("input %d of %s belongs to another builder; use Ref for a value of an outer scope", i, op)
		}
	}
	b.nodes = append(b.nodes, pendingNode{NodeSpec{Op: op, Attributes: slices.Clone(attributes)}, slices.Clone(inputs), []Wire{out}})
	return out
}

// Constant adds a Constant node, or an initializer if the opset's Constant does not support the type.
func (b *Builder) Constant(value Tensor) Wire {
	if b.opset < 9 && !value.Elem().IsFloat() {
		return b.addInitializer(value) // before opset 9, Constant supports only float types
	}
	return b.Op("Constant", nil, TensorAttr("value", value)).withType(value.Elem(), len(value.dims()))
}

// addInitializer adds an unnamed initializer.
func (b *Builder) addInitializer(value Tensor) Wire {
	w := Wire{b: b, name: &valueName{}}.withType(value.Elem(), len(value.dims()))
	b.initializers = append(b.initializers, pendingInitializer{w, value})
	return w
}

func (b *Builder) declare(name string, elem Elem, rank int) Wire {
	b.values[name] = Wire{b: b, elem: elem, rank: rank}
	return b.Ref(name)
}

func (b *Builder) errorf(format string, args ...any) {
	b.errs = append(b.errs, fmt.Errorf(format, args...))
}

func nilIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// detach returns a copy of p with all tensor data in memory. The tensors of p may refer to payloads of tree.
func detach(tree *raw.Tree, p *onnxpb.GraphProto) (*onnxpb.GraphProto, error) {
	if tree == memoryTree {
		return p, nil
	}
	root, err := Index(tree.WithRoot(&onnxpb.ModelProto{Graph: p}), nil).Proto()
	return root.GetGraph(), err
}
