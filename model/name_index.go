package model

import (
	"slices"
	"sync"
	"sync/atomic"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A nameIndex records where each name of one graph is defined, declared and used. It holds positions rather than messages,
// so snapshots with the same names and connections can share one index.
type nameIndex struct {
	nameTable
	uses []useLink

	// slots holds the name ids of each node's inputs and then its outputs. Those of node i start at firstSlots[i].
	slots, firstSlots []int32
	initializers      []int32 // the ids of the initializers
}

// A nameInfo locates one name in its graph. Positions other than slot are stored plus one, so that zero means none. If an invalid graph
// defines or declares a name several times, the first position is kept.
type nameInfo struct {
	name                     string
	id, key                  int32 // see nameTable
	node, slot               int32
	initializer              int32
	input, output, valueInfo int32
	firstUse, lastUse        int32
}

func (n *nameInfo) defined() bool { return n.node != 0 || n.initializer != 0 || n.input != 0 }

// isFree reports whether the graph uses or returns the name without defining it.
func (n *nameInfo) isFree() bool { return !n.defined() && (n.firstUse != 0 || n.output != 0) }

// A useLink is an item in the linked list of a name's uses.
type useLink struct{ node, slot, next int32 }

// capturedSlot is the slot of a use inside one of the node's subgraphs.
const capturedSlot = -1

type lazyIndex struct {
	once  sync.Once
	built atomic.Bool
	nameIndex

	// previous is the same graph in an earlier snapshot, whose index speeds up building this one. It is nil after the build.
	previous *Graph
}

func (g *Graph) nameIndex() *nameIndex {
	g.index.once.Do(func() {
		g.index.build(g, previousIndexOf(g.index.previous))
		g.index.previous = nil
		g.index.built.Store(true)
	})
	return &g.index.nameIndex
}

func (x *nameIndex) build(g *Graph, previous *previousIndex) {
	p := raw.Of(g)
	initializers := len(p.GetInitializer()) + len(p.GetSparseInitializer())
	size := len(p.GetNode()) + len(p.GetInput()) + initializers
	x.nameTable = newNameTable(size, previous)
	x.uses = make([]useLink, 0, 2*len(p.GetNode()))
	x.slots, x.firstSlots = make([]int32, 0, 3*len(p.GetNode())), make([]int32, len(p.GetNode()))

	for i, info := range p.GetInput() {
		setFirst(&x.entry(info.GetName()).input, i)
	}
	for i := range initializers {
		var e *nameInfo
		if old, ok := previous.initializer(p, i); ok {
			e = x.entryFromPrevious(old)
		} else {
			e = x.entry(g.initializer(i).Name())
		}
		setFirst(&e.initializer, i)
		x.initializers = append(x.initializers, e.id)
	}
	subgraphs := g.subgraphs().byNode
	for i, node := range p.GetNode() {
		x.firstSlots[i] = int32(len(x.slots))
		old := previous.slots(node)
		at := func(slot int, names []string, j int) *nameInfo {
			if old == nil {
				return x.entry(names[j])
			}
			return x.entryFromPrevious(&previous.names[old[slot]])
		}
		for slot := range node.GetInput() {
			x.slots = append(x.slots, x.addUse(at(slot, node.GetInput(), slot), i, slot))
		}
		for _, sub := range subgraphs[i] {
			x.addCaptures(sub.nameIndex(), i)
		}
		for slot := range node.GetOutput() {
			e := at(len(node.GetInput())+slot, node.GetOutput(), slot)
			if x.slots = append(x.slots, e.id); e.node == 0 {
				e.node, e.slot = int32(i+1), int32(slot)
			}
		}
	}
	for i, info := range p.GetOutput() {
		setFirst(&x.entry(info.GetName()).output, i)
	}
	for i, info := range p.GetValueInfo() {
		setFirst(&x.entry(info.GetName()).valueInfo, i)
	}
}

func setFirst(position *int32, i int) {
	if *position == 0 {
		*position = int32(i + 1)
	}
}

func (x *nameIndex) addUse(e *nameInfo, node, slot int) (id int32) {
	link := useLink{node: int32(node), slot: int32(slot)}
	if e.lastUse != 0 && x.uses[e.lastUse-1] == link {
		return e.id
	}
	x.uses = append(x.uses, link)
	position := int32(len(x.uses))
	if e.lastUse == 0 {
		e.firstUse = position
	} else {
		x.uses[e.lastUse-1].next = position
	}
	e.lastUse = position
	return e.id
}

func (x *nameIndex) addCaptures(sub *nameIndex, node int) {
	for i := range sub.names {
		if e := &sub.names[i]; e.isFree() {
			x.addUse(x.entry(e.name), node, capturedSlot)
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
			!slices.ContainsFunc(a.GetAttribute(), hasSubgraph) && !slices.ContainsFunc(b.GetAttribute(), hasSubgraph)
}

func hasSubgraph(a *onnxpb.AttributeProto) bool { return a.GetG() != nil || len(a.GetGraphs()) > 0 }

func sameName[M interface {
	comparable
	GetName() string
}](a, b M) bool {
	return a == b || a.GetName() == b.GetName()
}
