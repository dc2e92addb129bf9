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

// Overload distinguishes functions that have the same name.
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
	index := n.graph.nameIndex()
	if info := &index.names[index.slots[int(index.firstSlots[n.index])+slotsBefore+i]]; info.defined() {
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

// In returns the node that corresponds to n in another snapshot. It looks for a node with the same operator, name and outputs, first at the
// same index. If there is none and the graph has as many nodes as before, it accepts a node with the same operator at the same index.
func (n Node) In(m *Model) (Node, bool) {
	g := n.graph.In(m)
	if g == nil {
		return Node{}, false
	}
	old, nodes := raw.Of(n), raw.Of(g).GetNode()
	isSimilar := func(p *onnxpb.NodeProto) bool {
		return p.GetName() == old.GetName() && p.GetOpType() == old.GetOpType() && slices.Equal(p.GetOutput(), old.GetOutput())
	}
	if n.index < len(nodes) && isSimilar(nodes[n.index]) {
		return g.Node(n.index), true
	}
	i := slices.Index(nodes, old)
	if i < 0 {
		i = slices.IndexFunc(nodes, isSimilar)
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

// Touches reports whether v is an input or output of n and belongs to n's graph. Uses inside subgraphs do not count.
func (n Node) Touches(v Value) bool {
	index := n.graph.nameIndex()
	slots := index.slots[index.firstSlots[n.index]:]
	if n.index+1 < len(index.firstSlots) {
		slots = index.slots[index.firstSlots[n.index]:index.firstSlots[n.index+1]]
	}
	return v.graph == n.graph && slices.Contains(slots, v.info.id)
}

// Captures returns the outer values that a node's subgraphs read or return.
func (n Node) Captures() (values []Value) {
	seen := map[Value]bool{}
	for _, sub := range n.Subgraphs() {
		for _, e := range sub.nameIndex().names {
			if v, ok := n.graph.Value(e.name); ok && !seen[v] && e.isFree() {
				values, seen[v] = append(values, v), true
			}
		}
	}
	return values
}

// Within returns n if n is in g, or else the node of g whose subgraphs contain n.
func (n Node) Within(g *Graph) (Node, bool) {
	ok := true
	for ok && n.graph != g {
		n, ok = n.graph.Owner()
	}
	return n, ok
}
