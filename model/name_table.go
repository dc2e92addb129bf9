package model

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A nameTable numbers a graph's names in the order in which they are met.
//
// Hashing them is most of the cost of indexing a large graph. So after an edit the
// table borrows the map of the one before, and nodes that the edit left alone
// bring their names' keys with them. The numbers are the same either way.
type nameTable struct {
	names []nameInfo
	own   map[string]int32 // to ids

	borrowed map[string]int32 // to keys
	byKey    []int32          // ids, from 1
}

const noKey = -1

func newNameTable(size int, before *previousIndex) nameTable {
	t := nameTable{names: make([]nameInfo, 0, size)}
	if before == nil {
		t.own = make(map[string]int32, size)
		return t
	}
	if t.own, t.borrowed = map[string]int32{}, before.borrowed; t.borrowed == nil {
		t.borrowed = before.own
	}
	t.byKey = make([]int32, len(t.borrowed))
	return t
}

func (t *nameTable) id(name string) (int32, bool) {
	if key, ok := t.borrowed[name]; ok {
		return t.byKey[key] - 1, t.byKey[key] != 0
	}
	id, ok := t.own[name]
	return id, ok
}

// entry's result, like that of entryLike, is valid until the next call.
func (t *nameTable) entry(name string) *nameInfo {
	if last := len(t.names) - 1; last >= 0 && t.names[last].name == name { // most nodes read the one before
		return &t.names[last]
	}
	if key, ok := t.borrowed[name]; ok {
		return t.entryLike(&nameInfo{name: name, key: key})
	}
	id, ok := t.own[name]
	if !ok {
		id = int32(len(t.names))
		t.own[name], t.names = id, append(t.names, nameInfo{name: name, id: id, key: noKey})
		if t.borrowed == nil {
			t.names[id].key = id
		}
	}
	return &t.names[id]
}

// entryLike finds the name of an entry in the table before.
func (t *nameTable) entryLike(old *nameInfo) *nameInfo {
	if old.key == noKey {
		return t.entry(old.name)
	}
	if t.byKey[old.key] == 0 {
		t.names = append(t.names, nameInfo{name: old.name, id: int32(len(t.names)), key: old.key})
		t.byKey[old.key] = int32(len(t.names))
	}
	return &t.names[t.byKey[old.key]-1]
}

// A previousIndex is the index of a graph before an edit. A nil one knows nothing.
type previousIndex struct {
	*nameIndex
	graph *onnxpb.GraphProto
	next  int // the node that is expected to come up
}

func previousIndexOf(g *Graph) *previousIndex {
	if g == nil {
		return nil
	}
	return &previousIndex{nameIndex: g.nameIndex(), graph: raw.Of(g)}
}

// slots returns the former ids of a node's inputs and outputs, if it is about where it was.
func (p *previousIndex) slots(node *onnxpb.NodeProto) []int32 {
	const lookahead = 16
	for i := 0; p != nil && i < lookahead && p.next+i < len(p.graph.GetNode()); i++ {
		if p.graph.GetNode()[p.next+i] == node {
			p.next += i + 1
			return p.nameIndex.slots[p.firstSlots[p.next-1]:]
		}
	}
	return nil
}

func (p *previousIndex) weight(g *onnxpb.GraphProto, i int) (*nameInfo, bool) {
	if p == nil || i >= min(len(g.GetInitializer()), len(p.graph.GetInitializer())) || g.GetInitializer()[i] != p.graph.GetInitializer()[i] {
		return nil, false
	}
	return &p.names[p.weights[i]], true
}
