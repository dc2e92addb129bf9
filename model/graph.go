package model

import (
	"iter"
	"sync"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A Graph is a scope of nodes and values: the main graph, a subgraph held by
// an attribute, a function's body or a graph of the training info. Graphs of one snapshot can be compared by pointer.
type Graph struct {
	ref[*onnxpb.GraphProto]
	model    *Model
	outer    *Graph    // the enclosing scope, or nil
	function *Function // the function that contains the graph, at any depth
	owner    Node      // the node whose attribute holds the graph, if it is a subgraph
	slot     subgraphSlot
	label    string

	index     *lazyIndex
	subgraphs func() subgraphs
}

func newGraph(m *Model, p *onnxpb.GraphProto) *Graph {
	g := &Graph{ref: raw.NewRef(p), model: m, index: new(lazyIndex)}
	g.subgraphs = sync.OnceValue(g.findSubgraphs)
	return g
}

// Model returns the snapshot that g belongs to.
func (g *Graph) Model() *Model { return g.model }

// Name returns the graph's own name, which need not be unique.
func (g *Graph) Name() string { return raw.Of(g).GetName() }

// DocString returns the graph's documentation.
func (g *Graph) DocString() string { return raw.Of(g).GetDocString() }

// Metadata returns the graph's metadata_props, in order.
func (g *Graph) Metadata() []Entry { return entries(raw.Of(g).GetMetadataProps()) }

// Function returns the function whose body is or contains g, or nil.
func (g *Graph) Function() *Function { return g.function }

// Opsets returns the opset imports that apply in g: those of the enclosing function, or else those of the model.
func (g *Graph) Opsets() Opsets {
	if g.function != nil {
		return g.function.Opsets()
	}
	return g.model.Opsets()
}

// NumNodes returns the number of nodes, not counting those of subgraphs.
func (g *Graph) NumNodes() int { return len(raw.Of(g).GetNode()) }

// Node returns the node at index i, which must be in range.
func (g *Graph) Node(i int) Node {
	return Node{ref: raw.NewRef(raw.Of(g).GetNode()[i]), graph: g, index: i}
}

// Nodes yields the nodes in the file's order.
func (g *Graph) Nodes() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for i := range g.NumNodes() {
			if !yield(g.Node(i)) {
				return
			}
		}
	}
}

// Ordered yields the nodes in topological order, as far as cycles allow. If the graph is already sorted, that is the file's order.
func (g *Graph) Ordered() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, i := range g.nameIndex().topologicalOrder(g.NumNodes()) {
			if !yield(g.Node(int(i))) {
				return
			}
		}
	}
}

// Sorted reports whether the nodes are in topological order.
func (g *Graph) Sorted() bool { return g.nameIndex().sorted() }

// Initializers returns the graph's initializers (weights): first the dense ones, then the sparse ones.
func (g *Graph) Initializers() []Tensor {
	p := raw.Of(g)
	list := make([]Tensor, len(p.GetInitializer())+len(p.GetSparseInitializer()))
	for i := range list {
		list[i] = g.initializer(i)
	}
	return list
}

func (g *Graph) initializer(i int) Tensor {
	p, tree := raw.Of(g), raw.Of(g.model)
	dense := p.GetInitializer()
	if i < len(dense) {
		return newTensor(tree, dense[i])
	}
	return newSparseTensor(tree, p.GetSparseInitializer()[i-len(dense)])
}

// A Port is a declared input or output of a graph.
type Port struct {
	Name string
	Type Type
}

func port(info *onnxpb.ValueInfoProto) Port {
	return Port{info.GetName(), TypeFromProto(info.GetType())}
}

// Inputs returns the inputs that a caller must feed. It omits declared inputs that have an initializer.
func (g *Graph) Inputs() []Port {
	p := raw.Of(g)
	isWeight := make(map[string]bool, len(p.GetInput()))
	for _, in := range p.GetInput() {
		isWeight[in.GetName()] = false
	}
	for i := range len(p.GetInitializer()) + len(p.GetSparseInitializer()) {
		name := g.initializer(i).Name()
		if _, declared := isWeight[name]; declared {
			isWeight[name] = true
		}
	}
	return mapSlice(raw.Without(p.GetInput(), func(in *onnxpb.ValueInfoProto) bool { return isWeight[in.GetName()] }), port)
}

// DeclaredInputs returns every declared input, including those that have an initializer.
func (g *Graph) DeclaredInputs() []Port { return mapSlice(raw.Of(g).GetInput(), port) }

// NumDeclaredInputs returns the length of [Graph.DeclaredInputs].
func (g *Graph) NumDeclaredInputs() int { return len(raw.Of(g).GetInput()) }

// DeclaredInput returns one of the declared inputs, which must exist.
func (g *Graph) DeclaredInput(i int) Port { return port(raw.Of(g).GetInput()[i]) }

// Outputs returns the declared outputs.
func (g *Graph) Outputs() []Port { return mapSlice(raw.Of(g).GetOutput(), port) }

// NumOutputs returns the number of outputs.
func (g *Graph) NumOutputs() int { return len(raw.Of(g).GetOutput()) }

// Output returns one of the outputs, which must exist.
func (g *Graph) Output(i int) Port { return port(raw.Of(g).GetOutput()[i]) }

// QuantizationAnnotations maps a tensor's name to its quantization parameters.
func (g *Graph) QuantizationAnnotations() map[string][]Entry {
	annotations := map[string][]Entry{}
	for _, a := range raw.Of(g).GetQuantizationAnnotation() {
		annotations[a.GetTensorName()] = entries(a.GetQuantParameterTensorNames())
	}
	return annotations
}
