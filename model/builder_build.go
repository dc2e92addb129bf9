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

// Build returns the model, or all of its errors joined by [errors.Join].
// The IR version is the oldest that the opset and the types allow, and at least 4.
func (b *Builder) Build() (*Model, error) { return b.build(false) }

// BuildSubgraph returns a graph for [GraphAttr]. The graph may have no inputs. Names that the graph does not define are
// checked when the outer model is built.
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
	if err := errors.Join(slices.Concat(b.errs, []error{err}, validate(m, subgraph))...); err != nil {
		return nil, err
	}
	return m, nil
}

// nameValues names the values that the caller left unnamed. In a subgraph, the names start with the subgraph's name,
// because they must differ from the names in the outer scope.
func (b *Builder) nameValues(subgraph bool) {
	taken := map[string]bool{}
	for name := range b.values {
		taken[name] = true
	}
	for _, n := range b.nodes {
		for _, w := range slices.Concat(n.inputs, n.outputs) {
			taken[w.nameOrEmpty()] = true
		}
	}
	count := 0
	name := func(w Wire, stem string) {
		if subgraph {
			stem = b.name + "/" + stem
		}
		for !w.name.assigned {
			count++
			w.name.text = fmt.Sprintf("%s_%d", stem, count)
			w.name.assigned = !taken[w.name.text]
		}
	}
	for _, t := range b.initializers {
		name(t.value, "constant")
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
	g := &onnxpb.GraphProto{Name: new(b.name), Input: mapSlice(b.inputs, declare), Output: mapSlice(b.outputs, declare)}
	var errs []error
	for _, t := range b.initializers {
		if t.data.tree == nil || t.data.sparse != nil {
			errs = append(errs, fmt.Errorf("initializer %q needs a dense tensor", t.value.nameOrEmpty()))
			continue
		}
		p := raw.Shallow(raw.Of(t.data))
		p.Name = new(t.value.nameOrEmpty())
		detached, err := detach(t.data.tree, &onnxpb.GraphProto{Initializer: []*onnxpb.TensorProto{p}})
		g.Initializer, errs = append(g.Initializer, detached.GetInitializer()...), append(errs, err)
	}
	for _, n := range b.nodes {
		node, err := n.proto()
		g.Node, errs = append(g.Node, node), append(errs, err)
	}
	return g, errors.Join(errs...)
}

func (n pendingNode) proto() (*onnxpb.NodeProto, error) {
	node := &onnxpb.NodeProto{
		OpType: new(n.spec.Op), Name: nilIfEmpty(n.spec.Name),
		Input: mapSlice(n.inputs, Wire.nameOrEmpty), Output: mapSlice(n.outputs, Wire.nameOrEmpty),
	}
	if domainName(n.spec.Domain) != DefaultDomain {
		node.Domain = new(n.spec.Domain)
	}
	for _, a := range n.spec.Attributes {
		detached, err := a.Detached()
		if err != nil {
			return node, fmt.Errorf("%s: %w", n.spec.Op, err)
		}
		node.Attribute = append(node.Attribute, raw.Of(detached))
	}
	return node, nil
}

func (b *Builder) irVersion(root *onnxpb.ModelProto) int64 {
	version := max(irversion.OfOpset(b.opset), irversion.UnlistedInitializers)
	raw.EachTensor(root, func(t *onnxpb.TensorProto) { version = max(version, Elem(t.GetDataType()).SinceIR()) })
	for _, p := range slices.Concat(b.inputs, b.outputs) {
		version = max(version, p.Type.Elem.SinceIR())
	}
	return version
}
