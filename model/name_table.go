package model

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A nameTable assigns ids to a graph's names in order of first appearance.
//
// Hashing the names is most of the cost of indexing a large graph. So after an edit, the table inherits the map of the
// previous table, and unchanged nodes find their names by key without hashing. The ids are the same as in a fresh table.
type nameTable struct {
	names []nameInfo
	ids   map[string]int32 // name -> id, for names that are not in inherited

	inherited map[string]int32 // name -> key; shared with earlier tables and never written
	idByKey   []int32          // key -> id + 1, or 0 if the graph no longer has the name
}

const noKey = -1

func newNameTable(size int, previous *previousIndex) nameTable {
	t := nameTable{names: make([]nameInfo, 0, size)}
	if previous == nil {
		t.ids = make(map[string]int32, size)
		return t
	}
	if t.ids, t.inherited = map[string]int32{}, previous.inherited; t.inherited == nil {
		t.inherited = previous.ids
	}
	t.idByKey = make([]int32, len(t.inherited))
	return t
}

func (t *nameTable) id(name string) (int32, bool) {
	if key, ok := t.inherited[name]; ok {
		return t.idByKey[key] - 1, t.idByKey[key] != 0
	}
	id, ok := t.ids[name]
	return id, ok
}

// entry returns the entry for a name, and adds one if needed. The pointer is valid until the next entry is added.
func (t *nameTable) entry(name string) *nameInfo {
	if last := len(t.names) - 1; last >= 0 && t.names[last].name == name { // most nodes consume the previous output
		return &t.names[last]
	}
	if key, ok := t.inherited[name]; ok {
		return t.entryFromPrevious(&nameInfo{name: name, key: key})
	}
	id, ok := t.ids[name]
	if !ok {
		id = int32(len(t.names))
		t.ids[name], t.names = id, append(t.names, nameInfo{name: name, id: id, key: noKey})
		if t.inherited == nil {
			t.names[id].key = id
		}
	}
	return &t.names[id]
}

// entryFromPrevious is like entry for the name of an entry in the previous table.
func (t *nameTable) entryFromPrevious(old *nameInfo) *nameInfo {
	if old.key == noKey {
		return t.entry(old.name)
	}
	if t.idByKey[old.key] == 0 {
		t.names = append(t.names, nameInfo{name: old.name, id: int32(len(t.names)), key: old.key})
		t.idByKey[old.key] = int32(len(t.names))
	}
	return &t.names[t.idByKey[old.key]-1]
}

// A previousIndex is the index of a graph before an edit. Its methods accept a nil receiver, and then find nothing.
type previousIndex struct {
	*nameIndex
	graph *onnxpb.GraphProto
	next  int // the position at which the search for the next node starts
}

func previousIndexOf(g *Graph) *previousIndex {
	if g == nil {
		return nil
	}
	return &previousIndex{nameIndex: g.nameIndex(), graph: raw.Of(g)}
}

// slots returns the previous name ids of a node's inputs and outputs, or nil if the node is not near its previous position.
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

func (p *previousIndex) initializer(g *onnxpb.GraphProto, i int) (*nameInfo, bool) {
	if p == nil {
		return nil, false
	}
	current, previous := g.GetInitializer(), p.graph.GetInitializer()
	if i >= min(len(current), len(previous)) || current[i] != previous[i] {
		return nil, false
	}
	return &p.names[p.initializers[i]], true
}
