// Package finder searches all the names and text of a model.
package finder

import (
	"context"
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
	at           ui.Place
	text, folded string // folded is in lower case
	kind         kind
}

// An index holds a model's entries, once ready is closed.
type index struct {
	model   *model.Model
	ready   chan struct{}
	entries []entry
	byName  map[string]int32
	byOp    map[string][]int32
}

// longestText bounds how much of a value is searched.
const longestText = 400

// fill reads the whole model, and then makes the index ready. If the context ends first, it never is.
func (x *index) fill(ctx context.Context, progress ui.Progress) {
	m, done, total := x.model, int64(0), int64(0)
	for g := range m.Graphs() {
		total += 2 * int64(g.NumNodes()) // a node has about one value
	}
	goesOn := func() bool {
		if done++; done%4096 == 0 {
			progress(indexTask, min(done, total), total)
		}
		return ctx.Err() == nil
	}
	x.byName, x.byOp, x.entries = make(map[string]int32, total), map[string][]int32{}, make([]entry, 0, 3*total/2)
	x.addMetadata(ui.Place{}, m.Metadata())
	for _, f := range m.Functions() {
		x.add(functionKind, ui.AtGraph(f.Body()), describe.FunctionName(f))
	}
	for g := range m.Graphs() {
		x.addMetadata(ui.AtGraph(g), g.Metadata())
		for n := range g.Nodes() {
			if !goesOn() {
				return
			}
			x.addNode(n)
			for _, a := range n.Attributes() {
				x.add(attributeKind, ui.AtNode(n), a.Name()+"="+a.String())
			}
			x.addMetadata(ui.AtNode(n), n.Metadata())
		}
		for v := range g.Values() {
			if !goesOn() {
				return
			}
			if v.IsWeight() {
				x.add(weightKind, ui.AtValue(v), v.Name())
			} else {
				x.add(valueKind, ui.AtValue(v), v.Name())
			}
			x.addMetadata(ui.AtValue(v), v.Metadata())
		}
	}
	close(x.ready)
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
	} else if k == weightKind {
		text = module.Label(at.Value)
	}
	e.folded = strings.ToLower(text)
	x.entries = append(x.entries, e)
}
