// Package finder searches all the names and text of a model.
package finder

import (
	"strings"

	"onnxtui/internal/base/display"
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
	at           ui.Place
	text, folded string // folded is in lower case
	kind         kind
}

// An index holds a model's entries.
type index struct {
	model   *model.Model
	entries []entry
	byName  map[string]int32
	byOp    map[string][]int32
}

// longestText bounds how much of a value is searched.
const longestText = 400

// newIndex reads a whole model.
func newIndex(m *model.Model) *index {
	x := &index{model: m, byName: make(map[string]int32, 2*m.Graph().NumNodes()), byOp: map[string][]int32{}, entries: make([]entry, 0, 3*m.Graph().NumNodes())}
	x.addMetadata(ui.Place{}, m.Metadata())
	for _, f := range m.Functions() {
		x.add(functionKind, ui.AtGraph(f.Body()), describe.FunctionName(f))
	}
	for g := range m.Graphs() {
		x.addMetadata(ui.AtGraph(g), g.Metadata())
		for n := range g.Nodes() {
			x.addNode(n)
			for _, a := range n.Attributes() {
				x.add(attributeKind, ui.AtNode(n), a.Name()+"="+a.String())
			}
			x.addMetadata(ui.AtNode(n), n.Metadata())
		}
		for v := range g.Values() {
			if v.IsWeight() {
				x.add(weightKind, ui.AtValue(v), v.Name())
			} else {
				x.add(valueKind, ui.AtValue(v), v.Name())
			}
			x.addMetadata(ui.AtValue(v), v.Metadata())
		}
	}
	return x
}

// addNode also lets the names that a node reads and nothing defines lead to it.
func (x *index) addNode(n model.Node) {
	at := int32(len(x.entries))
	x.add(nodeKind, ui.AtNode(n), n.Name())
	x.byOp[n.OpType()] = append(x.byOp[n.OpType()], at)
	for slot, name := range n.Inputs() {
		if _, defined := n.Input(slot); !defined && name != "" {
			x.byName[name] = at
		}
	}
}

func (x *index) addMetadata(at ui.Place, entries []model.Entry) {
	for _, e := range entries {
		x.add(metadataKind, at, display.Head(e.Key, longestText)+": "+display.Head(e.Value, 10*longestText))
	}
}

func (x *index) add(k kind, at ui.Place, text string) {
	if _, taken := x.byName[text]; k <= functionKind && !taken && text != "" {
		x.byName[text] = int32(len(x.entries))
	}
	e := entry{at: at, text: text, kind: k}
	if k == nodeKind && !strings.Contains(text, at.Node.OpType()) {
		text += " " + at.Node.OpType()
	}
	e.folded = strings.ToLower(text)
	x.entries = append(x.entries, e)
}
