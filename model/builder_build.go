package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// Build returns the model, or every mistake in it joined by [errors.Join].
// The IR version is the oldest that the opset and the types allow.
func (b *Builder) Build() (*Model, error) { return b.build(false) }

// BuildSubgraph returns a graph for [GraphAttr]. It may have no inputs, and the
// names that it leaves undefined are checked when the outer model is built.
func (b *Builder) BuildSubgraph() (*Graph, error) {
	m, err := b.build(true)
	if err != nil {
		return nil, err
	}
	return m.main, nil
}

func (b *Builder) build(subgraph bool) (*Model, error) {
	b.nameValues(subgraph)
	graph, err := b.graphProto()
	root := raw.Shallow(b.header)
	root.Graph = graph
	root.IrVersion = new(b.irVersion(root))
	m := Index(raw.NewTree(root, nil, nil), nil)
	if err := errors.Join(slices.Concat(b.mistakes, []error{err}, mistakesIn(m, subgraph))...); err != nil {
		return nil, err
	}
	return m, nil
}

// nameValues names the values that the caller did not. Those of a subgraph
// carry its name, since they must differ from the outer scope's.
func (b *Builder) nameValues(subgraph bool) {
	taken := map[string]bool{}
	for name := range b.wires {
		taken[name] = true
	}
	for _, n := range b.nodes {
		for _, w := range slices.Concat(n.inputs, n.outputs) {
			taken[w.text()] = true
		}
	}
	count := 0
	name := func(w Wire, stem string) {
		if subgraph {
			stem = b.name + "/" + stem
		}
		for !w.name.given {
			count++
			w.name.text = fmt.Sprintf("%s_%d", stem, count)
			w.name.given = !taken[w.name.text]
		}
	}
	for _, t := range b.initializers {
		name(t.wire, "constant")
	}
	for _, n := range b.nodes {
		for _, w := range n.outputs {
			name(w, strings.ToLower(n.spec.Op))
		}
	}
}

func (b *Builder) graphProto() (*onnxpb.GraphProto, error) {
	declare := func(p Port) *onnxpb.ValueInfoProto {
		return &onnxpb.ValueInfoProto{Name: &p.Name, Type: p.Type.Proto()}
	}
	g := &onnxpb.GraphProto{Name: new(b.name), Input: convert(b.inputs, declare), Output: convert(b.outputs, declare)}
	var errs []error
	for _, t := range b.initializers {
		if t.data.tree == nil || t.data.sparse != nil {
			errs = append(errs, fmt.Errorf("initializer %q needs a dense tensor", t.wire.text()))
			continue
		}
		p := raw.Shallow(raw.Of(t.data))
		p.Name = new(t.wire.text())
		own, err := detach(t.data.tree, &onnxpb.GraphProto{Initializer: []*onnxpb.TensorProto{p}})
		g.Initializer, errs = append(g.Initializer, own.GetInitializer()...), append(errs, err)
	}
	for _, n := range b.nodes {
		node, err := n.proto()
		g.Node, errs = append(g.Node, node), append(errs, err)
	}
	return g, errors.Join(errs...)
}

func (n pendingNode) proto() (*onnxpb.NodeProto, error) {
	node := &onnxpb.NodeProto{
		OpType: new(n.spec.Op), Name: optional(n.spec.Name),
		Input: convert(n.inputs, Wire.text), Output: convert(n.outputs, Wire.text),
	}
	if domainName(n.spec.Domain) != DefaultDomain {
		node.Domain = new(n.spec.Domain)
	}
	for _, a := range n.spec.Attributes {
		own, err := a.Detached()
		if err != nil {
			return node, fmt.Errorf("%s: %w", n.spec.Op, err)
		}
		node.Attribute = append(node.Attribute, raw.Of(own))
	}
	return node, nil
}

func (b *Builder) irVersion(root *onnxpb.ModelProto) int64 {
	version := max(irversion.OfOpset(b.opset), 4) // since 3 must list weights as inputs
	raw.EachTensor(root, func(t *onnxpb.TensorProto) { version = max(version, Elem(t.GetDataType()).SinceIR()) })
	for _, p := range slices.Concat(b.inputs, b.outputs) {
		version = max(version, p.Type.Elem.SinceIR())
	}
	return version
}
