package model

import (
	"iter"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A Value is a name that a graph defines: as an input, as an initializer or as
// a node's output. Values of one snapshot can be compared with == and used as
// map keys.
type Value struct {
	graph *Graph
	info  *nameInfo
}

// Value looks name up in g and then in the outer scopes.
func (g *Graph) Value(name string) (Value, bool) {
	for ; g != nil && name != ""; g = g.outer {
		index := g.nameIndex()
		if id, ok := index.id(name); ok && index.names[id].defined() {
			return Value{g, &index.names[id]}, true
		}
	}
	return Value{}, false
}

// Initializer returns the stored data of the value that [Graph.Value] finds, if that value is a weight.
func (g *Graph) Initializer(name string) (Tensor, bool) {
	v, _ := g.Value(name)
	return v.Initializer()
}

// Values yields the values that g itself defines.
func (g *Graph) Values() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		names := g.nameIndex().names
		for i := range names {
			if e := &names[i]; e.defined() && e.name != "" && !yield(Value{g, e}) {
				return
			}
		}
	}
}

// hasName reports whether g defines, declares or uses name.
func (g *Graph) hasName(name string) bool {
	_, ok := g.nameIndex().id(name)
	return ok
}

// Name returns the value's name.
func (v Value) Name() string { return v.info.name }

// Index returns a number that no other value of v's graph has. The numbers are
// small enough to index a slice.
func (v Value) Index() int { return int(v.info.id) }

// Graph returns the graph that defines v.
func (v Value) Graph() *Graph { return v.graph }

// Producer returns the node that writes v and the slot at which it does.
func (v Value) Producer() (n Node, slot int, ok bool) {
	if v.info == nil || v.info.node == 0 {
		return Node{}, 0, false
	}
	return v.graph.Node(int(v.info.node - 1)), int(v.info.slot), true
}

// Initializer returns v's stored data, if v is a weight.
func (v Value) Initializer() (Tensor, bool) {
	if !v.IsWeight() {
		return Tensor{}, false
	}
	return v.graph.initializer(int(v.info.initializer - 1)), true
}

// IsWeight reports whether v has an initializer. The zero Value has none.
func (v Value) IsWeight() bool { return v.info != nil && v.info.initializer != 0 }

// IsInput reports whether v is declared as a graph input. An initializer can be an input too.
func (v Value) IsInput() bool { return v.info.input != 0 }

// IsOutput reports whether v is an output of the graph that defines it.
func (v Value) IsOutput() bool { return v.info.output != 0 }

// OutputIndex returns the first index of v among its graph's outputs, or -1.
func (v Value) OutputIndex() int { return int(v.info.output) - 1 }

// IsUsed reports whether v is read or is an output.
func (v Value) IsUsed() bool { return v.info.firstUse != 0 || v.IsOutput() }

// Declarations returns the types that v is given as an input, as an output and
// in value_info, which need not agree.
func (v Value) Declarations() []Type {
	return mapSlice(v.declarations(), func(info *onnxpb.ValueInfoProto) Type { return TypeFromProto(info.GetType()) })
}

// Type returns the type of v's initializer, if v has one and is not an input. Otherwise it returns the type that the file declares, whose
// Kind is [UnknownKind] if there is no declaration.
func (v Value) Type() Type {
	if t, ok := v.Initializer(); ok && !v.IsInput() {
		return t.Type()
	}
	for _, info := range v.declarations() {
		if t := TypeFromProto(info.GetType()); t.Kind != UnknownKind {
			return t
		}
	}
	return Type{}
}

// DocString returns the documentation of v's initializer or declaration.
func (v Value) DocString() string {
	if t, ok := v.Initializer(); ok && raw.Of(t).GetDocString() != "" {
		return raw.Of(t).GetDocString()
	}
	for _, info := range v.declarations() {
		if info.GetDocString() != "" {
			return info.GetDocString()
		}
	}
	return ""
}

// Metadata returns the metadata_props of v's initializer and declarations.
func (v Value) Metadata() []Entry {
	var list []Entry
	if t, ok := v.Initializer(); ok {
		list = entries(raw.Of(t).GetMetadataProps())
	}
	for _, info := range v.declarations() {
		list = append(list, entries(info.GetMetadataProps())...)
	}
	return list
}

func (v Value) declarations() []*onnxpb.ValueInfoProto {
	var list []*onnxpb.ValueInfoProto
	add := func(from []*onnxpb.ValueInfoProto, position int32) {
		if position != 0 {
			list = append(list, from[position-1])
		}
	}
	p := raw.Of(v.graph)
	add(p.GetInput(), v.info.input)
	add(p.GetOutput(), v.info.output)
	add(p.GetValueInfo(), v.info.valueInfo)
	return list
}

// A Use is a node that reads a value at an input slot. Slot is -1 where one of
// the node's subgraphs returns the value directly.
type Use struct {
	Node Node
	Slot int
}

// Uses returns the consumers of v in order, including consumers inside subgraphs.
func (v Value) Uses() []Use { return appendUses(nil, v.graph, v.info) }

// SoleReader returns the only node of v's graph that consumes v, directly or in a subgraph. It takes constant time.
func (v Value) SoleReader() (Node, bool) {
	links := v.graph.nameIndex().uses
	if v.info.firstUse == 0 || links[v.info.firstUse-1].node != links[v.info.lastUse-1].node {
		return Node{}, false
	}
	return v.graph.Node(int(links[v.info.firstUse-1].node)), true
}

func appendUses(uses []Use, g *Graph, info *nameInfo) []Use {
	links := g.nameIndex().uses
	for at := info.firstUse; at != 0; at = links[at-1].next {
		node, slot := g.Node(int(links[at-1].node)), int(links[at-1].slot)
		if slot != capturedSlot {
			uses = append(uses, Use{node, slot})
			continue
		}
		for _, sub := range node.Subgraphs() {
			index := sub.nameIndex()
			if id, ok := index.id(info.name); ok && !index.names[id].defined() {
				uses = appendUses(uses, sub, &index.names[id])
				if index.names[id].output != 0 {
					uses = append(uses, Use{node, capturedSlot})
				}
			}
		}
	}
	return uses
}
