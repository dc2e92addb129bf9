package model

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A Node is one call of an operator. Nodes of one snapshot can be compared
// with == and used as map keys.
type Node struct {
	ref[*onnxpb.NodeProto]
	graph *Graph
	index int
}

// Graph returns the graph that holds n.
func (n Node) Graph() *Graph { return n.graph }

// Index returns n's position in its graph.
func (n Node) Index() int { return n.index }

// Name returns the node's name, which may be empty or shared.
func (n Node) Name() string { return raw.Of(n).GetName() }

// OpType returns the operator's name.
func (n Node) OpType() string { return raw.Of(n).GetOpType() }

// Domain returns the operator's domain.
func (n Node) Domain() string { return domainName(raw.Of(n).GetDomain()) }

// Overload tells apart functions of the same name.
func (n Node) Overload() string { return raw.Of(n).GetOverload() }

// DocString returns the node's documentation.
func (n Node) DocString() string { return raw.Of(n).GetDocString() }

// Metadata returns the node's metadata_props, in order.
func (n Node) Metadata() []Entry { return entries(raw.Of(n).GetMetadataProps()) }

// Inputs returns the names that n reads. An omitted input is "".
func (n Node) Inputs() []string { return slices.Clone(raw.Of(n).GetInput()) }

// Outputs returns the names that n writes. An omitted output is "".
func (n Node) Outputs() []string { return slices.Clone(raw.Of(n).GetOutput()) }

// NumInputs returns the number of input slots, omitted ones included.
func (n Node) NumInputs() int { return len(raw.Of(n).GetInput()) }

// NumOutputs returns the number of output slots, omitted ones included.
func (n Node) NumOutputs() int { return len(raw.Of(n).GetOutput()) }

// Input returns the value at input slot i, if it is given and defined.
func (n Node) Input(i int) (Value, bool) { return n.valueAt(raw.Of(n).GetInput(), i, 0) }

// Output returns the value at output slot i, if it is given.
func (n Node) Output(i int) (Value, bool) {
	return n.valueAt(raw.Of(n).GetOutput(), i, len(raw.Of(n).GetInput()))
}

func (n Node) valueAt(names []string, i, slotsBefore int) (Value, bool) {
	if i < 0 || i >= len(names) || names[i] == "" {
		return Value{}, false
	}
	w := n.graph.nameIndex()
	if info := &w.names[w.slots[int(w.firstSlots[n.index])+slotsBefore+i]]; info.defined() {
		return Value{n.graph, info}, true
	}
	return n.graph.outer.Value(names[i])
}

// Attributes returns the node's attributes, in order.
func (n Node) Attributes() []Attribute { return attributes(n.graph.model, raw.Of(n).GetAttribute()) }

// Attribute returns the first attribute with the given name.
func (n Node) Attribute(name string) (Attribute, bool) {
	for _, a := range raw.Of(n).GetAttribute() {
		if a.GetName() == name {
			return Attribute{ref: raw.NewRef(a), tree: raw.Of(n.graph.model)}, true
		}
	}
	return Attribute{}, false
}

// Subgraphs returns the graphs in n's attributes, in order.
func (n Node) Subgraphs() []*Graph { return slices.Clone(n.graph.subgraphs().byNode[n.index]) }

// Function returns the model's own function that n calls, or nil.
func (n Node) Function() *Function {
	return n.graph.model.functionsByID()[functionID{n.Domain(), n.OpType(), n.Overload()}]
}

// In returns the node that corresponds to n in another snapshot: the very same
// node, or else one with its operator, name and outputs, or else one with its
// operator in its place.
func (n Node) In(m *Model) (Node, bool) {
	g := n.graph.In(m)
	if g == nil {
		return Node{}, false
	}
	old, nodes := raw.Of(n), raw.Of(g).GetNode()
	alike := func(p *onnxpb.NodeProto) bool {
		return p.GetName() == old.GetName() && p.GetOpType() == old.GetOpType() && slices.Equal(p.GetOutput(), old.GetOutput())
	}
	if n.index < len(nodes) && alike(nodes[n.index]) {
		return g.Node(n.index), true
	}
	i := slices.Index(nodes, old)
	if i < 0 {
		i = slices.IndexFunc(nodes, alike)
	}
	if i < 0 && n.index < len(nodes) && len(nodes) == n.graph.NumNodes() && nodes[n.index].GetOpType() == old.GetOpType() {
		i = n.index
	}
	if i < 0 {
		return Node{}, false
	}
	return g.Node(i), true
}

// IsConstant reports whether n is the standard Constant operator.
func (n Node) IsConstant() bool { return n.OpType() == "Constant" && n.Domain() == DefaultDomain }

// Touches reports whether a node itself reads or writes a value of its own graph.
func (n Node) Touches(v Value) bool {
	w := n.graph.nameIndex()
	slots := w.slots[w.firstSlots[n.index]:]
	if n.index+1 < len(w.firstSlots) {
		slots = w.slots[w.firstSlots[n.index]:w.firstSlots[n.index+1]]
	}
	return v.graph == n.graph && slices.Contains(slots, v.info.id)
}

// Captures returns the outer values that a node's subgraphs read or return.
func (n Node) Captures() (values []Value) {
	seen := map[Value]bool{}
	for _, sub := range n.Subgraphs() {
		for _, e := range sub.nameIndex().names {
			if v, ok := n.graph.Value(e.name); ok && !seen[v] && !e.defined() && (e.firstRead != 0 || e.output != 0) {
				values, seen[v] = append(values, v), true
			}
		}
	}
	return values
}

// Within returns the node of g that is n or holds it in a subgraph, if there is one.
func (n Node) Within(g *Graph) (Node, bool) {
	ok := true
	for ok && n.graph != g {
		n, ok = n.graph.Owner()
	}
	return n, ok
}
