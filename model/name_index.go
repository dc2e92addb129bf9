package model

import (
	"slices"
	"sync"
	"sync/atomic"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A nameIndex says where each name of one graph is defined, declared and read. It
// holds positions rather than messages, so snapshots that differ only in other
// ways share it.
type nameIndex struct {
	nameTable
	reads []read

	// slots holds the ids of each node's inputs and then its outputs, from
	// the node's item in firstSlots.
	slots, firstSlots []int32
	weights           []int32 // the ids of the initializers
}

// Positions are stored plus one, so that zero means none. Where an invalid
// graph has several, the first counts.
type nameInfo struct {
	name                     string
	id, key                  int32 // see nameTable
	node, slot               int32
	initializer              int32
	input, output, valueInfo int32
	firstRead, lastRead      int32
}

func (n *nameInfo) defined() bool { return n.node != 0 || n.initializer != 0 || n.input != 0 }

// A read is a link in the list of a name's readers.
type read struct{ node, slot, next int32 }

// captured is the slot of a read made inside one of the node's subgraphs.
const captured = -1

type lazyIndex struct {
	once  sync.Once
	built atomic.Bool
	nameIndex

	// earlier, until this is built, is a graph that has most of the same nodes.
	earlier *Graph
}

func (g *Graph) nameIndex() *nameIndex {
	g.index.once.Do(func() {
		g.index.build(g, previousIndexOf(g.index.earlier))
		g.index.earlier = nil
		g.index.built.Store(true)
	})
	return &g.index.nameIndex
}

func (w *nameIndex) build(g *Graph, before *previousIndex) {
	p := raw.Of(g)
	weights := len(p.GetInitializer()) + len(p.GetSparseInitializer())
	size := len(p.GetNode()) + len(p.GetInput()) + weights
	w.nameTable = newNameTable(size, before)
	w.reads = make([]read, 0, 2*len(p.GetNode()))
	w.slots, w.firstSlots = make([]int32, 0, 3*len(p.GetNode())), make([]int32, len(p.GetNode()))

	for i, info := range p.GetInput() {
		setFirst(&w.entry(info.GetName()).input, i)
	}
	for i := range weights {
		var e *nameInfo
		if old, ok := before.weight(p, i); ok {
			e = w.entryLike(old)
		} else {
			e = w.entry(g.initializer(i).Name())
		}
		setFirst(&e.initializer, i)
		w.weights = append(w.weights, e.id)
	}
	subgraphs := g.subgraphs().byNode
	for i, node := range p.GetNode() {
		w.firstSlots[i] = int32(len(w.slots))
		old := before.slots(node)
		at := func(slot int, names []string, j int) *nameInfo {
			if old == nil {
				return w.entry(names[j])
			}
			return w.entryLike(&before.names[old[slot]])
		}
		for slot := range node.GetInput() {
			w.slots = append(w.slots, w.addRead(at(slot, node.GetInput(), slot), i, slot))
		}
		for _, sub := range subgraphs[i] {
			w.addCaptures(sub.nameIndex(), i)
		}
		for slot := range node.GetOutput() {
			e := at(len(node.GetInput())+slot, node.GetOutput(), slot)
			if w.slots = append(w.slots, e.id); e.node == 0 {
				e.node, e.slot = int32(i+1), int32(slot)
			}
		}
	}
	for i, info := range p.GetOutput() {
		setFirst(&w.entry(info.GetName()).output, i)
	}
	for i, info := range p.GetValueInfo() {
		setFirst(&w.entry(info.GetName()).valueInfo, i)
	}
}

func setFirst(position *int32, i int) {
	if *position == 0 {
		*position = int32(i + 1)
	}
}

func (w *nameIndex) addRead(e *nameInfo, node, slot int) (id int32) {
	r := read{node: int32(node), slot: int32(slot)}
	if e.lastRead != 0 && w.reads[e.lastRead-1] == r {
		return e.id
	}
	w.reads = append(w.reads, r)
	position := int32(len(w.reads))
	if e.lastRead == 0 {
		e.firstRead = position
	} else {
		w.reads[e.lastRead-1].next = position
	}
	e.lastRead = position
	return e.id
}

func (w *nameIndex) addCaptures(sub *nameIndex, node int) {
	for i := range sub.names {
		if e := &sub.names[i]; !e.defined() && (e.firstRead != 0 || e.output != 0) {
			w.addRead(w.entry(e.name), node, captured)
		}
	}
}

// sameIndex reports whether a and b are sure to have equal indexes.
func sameIndex(a, b *onnxpb.GraphProto) bool {
	return a == b ||
		slices.EqualFunc(a.GetNode(), b.GetNode(), sameConnections) &&
			slices.EqualFunc(a.GetInitializer(), b.GetInitializer(), sameName) &&
			slices.Equal(a.GetSparseInitializer(), b.GetSparseInitializer()) &&
			slices.EqualFunc(a.GetInput(), b.GetInput(), sameName) &&
			slices.EqualFunc(a.GetOutput(), b.GetOutput(), sameName) &&
			slices.EqualFunc(a.GetValueInfo(), b.GetValueInfo(), sameName)
}

func sameConnections(a, b *onnxpb.NodeProto) bool {
	return a == b ||
		slices.Equal(a.GetInput(), b.GetInput()) && slices.Equal(a.GetOutput(), b.GetOutput()) &&
			!slices.ContainsFunc(a.GetAttribute(), holdsGraph) && !slices.ContainsFunc(b.GetAttribute(), holdsGraph)
}

func holdsGraph(a *onnxpb.AttributeProto) bool { return a.GetG() != nil || len(a.GetGraphs()) > 0 }

func sameName[M interface {
	comparable
	GetName() string
}](a, b M) bool {
	return a == b || a.GetName() == b.GetName()
}
