package finder

import (
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/ui"
)

// A kind is what an entry is. Of equally good matches, the earlier kind comes first.
type kind uint8

const (
	nodeKind kind = iota
	weightKind
	valueKind
	functionKind
	attributeKind
	metadataKind
)

var kindNames = []string{"node", "weight", "value", "function", "attribute", "metadata"}

// An entry is something that can be found. Its place has no graph if it is the model's own metadata.
type entry struct {
	at        ui.Place
	text      string
	lowerCase string // what words are matched with: the text, with a node's operator or a weight's module added
	kind      kind
}

// maxTextBytes bounds the text that a row shows, and the part of a metadata key that is searched. Ten times as much of a metadata value is
// searched.
const maxTextBytes = 400

// A shard holds some consecutive entries of one graph. A model may have millions of entries, so they are stored as
// records without pointers, which take little memory and which the garbage collector does not scan.
type shard struct {
	graph   *model.Graph
	texts   string
	records []record
	values  []model.Value

	// undefinedInputs maps an undefined value name to the record of a node that reads it.
	undefinedInputs map[string]int
}

// A record is the stored form of an entry. The shard's texts hold the entry's lowerCase from start to split, and its text from
// split to end. The text of a node or a value is its name, which is not stored.
type record struct {
	start, split, end int
	position          int32 // of the owner, in the graph's nodes or the shard's values
	owner             owner
	kind              kind
}

// An owner says whether an entry's place is a graph, a node or a value.
type owner uint8

const (
	ownedByGraph owner = iota
	ownedByNode
	ownedByValue
)

func (s *shard) lowerCase(r record) string { return s.texts[r.start:r.split] }

func (s *shard) entry(r record) entry {
	e := entry{at: ui.AtGraph(s.graph), text: s.texts[r.split:r.end], lowerCase: s.lowerCase(r), kind: r.kind}
	switch r.owner {
	case ownedByNode:
		e.at.Node = s.graph.Node(int(r.position))
	case ownedByValue:
		e.at.Value = s.values[r.position]
	}
	switch r.kind {
	case nodeKind:
		e.text = e.at.Node.Name()
	case weightKind, valueKind:
		e.text = e.at.Value.Name()
	}
	return e
}

// A shardBuilder fills one shard after another, reusing its buffers.
type shardBuilder struct {
	shard     *shard
	texts     []byte
	records   []record
	operators map[string]bool // of all the nodes that it has added
}

func (b *shardBuilder) build(s *shard, fill func(*shardBuilder)) {
	b.shard, b.texts, b.records = s, b.texts[:0], b.records[:0]
	fill(b)
	s.texts, s.records = string(b.texts), slices.Clone(b.records)
}

func (b *shardBuilder) addFunction(f *model.Function) {
	b.addText(functionKind, ownedByGraph, 0, describe.FunctionName(f))
}

func (b *shardBuilder) addNodes(first, end int) {
	for i := first; i < end; i++ {
		n := b.shard.graph.Node(i)
		b.noteUndefinedInputs(n)
		b.operators[n.OpType()] = true
		searched := n.Name()
		if !strings.Contains(searched, n.OpType()) {
			searched += " " + n.OpType()
		}
		b.add(nodeKind, ownedByNode, i, searched, "")
		for _, a := range n.Attributes() {
			b.addText(attributeKind, ownedByNode, i, a.Name()+"="+a.String())
		}
		b.addMetadata(ownedByNode, i, n.Metadata())
	}
}

// noteUndefinedInputs must be called just before the node's record is added.
func (b *shardBuilder) noteUndefinedInputs(n model.Node) {
	for slot := range n.NumInputs() {
		if _, isDefined := n.Input(slot); isDefined {
			continue
		}
		if b.shard.undefinedInputs == nil {
			b.shard.undefinedInputs = map[string]int{}
		}
		for slot, name := range n.Inputs() {
			if _, isDefined := n.Input(slot); !isDefined && name != "" {
				b.shard.undefinedInputs[name] = len(b.records)
			}
		}
		return
	}
}

func (b *shardBuilder) addValues(values []model.Value) {
	b.shard.values = values
	for i, v := range values {
		if v.IsWeight() {
			b.add(weightKind, ownedByValue, i, module.Label(v), "")
		} else {
			b.add(valueKind, ownedByValue, i, v.Name(), "")
		}
		b.addMetadata(ownedByValue, i, v.Metadata())
	}
}

func (b *shardBuilder) addMetadata(owner owner, position int, entries []model.Entry) {
	for _, e := range entries {
		b.addText(metadataKind, owner, position, display.Truncate(e.Key, maxTextBytes)+": "+display.Truncate(e.Value, 10*maxTextBytes))
	}
}

func (b *shardBuilder) addText(kind kind, owner owner, position int, text string) {
	b.add(kind, owner, position, text, text)
}

func (b *shardBuilder) add(kind kind, owner owner, position int, searched, text string) {
	r := record{start: len(b.texts), position: int32(position), owner: owner, kind: kind}
	b.texts = append(b.texts, strings.ToLower(searched)...)
	r.split = len(b.texts)
	b.texts = append(b.texts, text...)
	r.end = len(b.texts)
	b.records = append(b.records, r)
}
