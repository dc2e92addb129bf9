// Package draft lets a long script edit a large model in time proportional to what each command touches.
//
// Making a snapshot takes time in proportion to the model. A [Draft] is a mutable copy of the model's lists instead. Each command runs
// unchanged on an [Excerpt], a small model of what the command touches, and the difference is merged back. If the command might behave
// differently on the whole model, the merge fails, and the caller runs the command on the whole model.
package draft

import (
	"strconv"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A Draft is a model that is being edited. It is not safe for concurrent use.
type Draft struct {
	snapshot *model.Model // the latest snapshot
	isDirty  bool         // changed since the snapshot

	// tree holds the tensor data, and all fields except the lists and the functions.
	tree *raw.Tree

	nodes                      *indexedList[*onnxpb.NodeProto]
	initializers               *indexedList[*onnxpb.TensorProto]
	inputs, outputs, valueInfo *indexedList[*onnxpb.ValueInfoProto]
	metadata                   *indexedList[*onnxpb.StringStringEntryProto]

	inFunctions map[string]bool // the names that the functions use
	takenUpTo   map[string]int  // for each NAME: all of NAME_1 up to this suffix are taken

	types typeCache
}

// Open returns nil for a model in which an edit can affect more than the names that it mentions: a model that is set up for training, is
// not in topological order, or has sparse initializers or quantization annotations.
func Open(m *model.Model) *Draft {
	root := raw.Of(m).Root
	g := root.GetGraph()
	if _, trains := m.Opsets().Version(model.TrainingDomain); trains || g == nil ||
		len(root.GetTrainingInfo())+len(g.GetSparseInitializer())+len(g.GetQuantizationAnnotation()) > 0 {
		return nil
	}
	d := &Draft{snapshot: m, tree: raw.Of(m), inFunctions: map[string]bool{}, takenUpTo: map[string]int{}}
	for inner := range m.Graphs() {
		if !inner.Sorted() {
			return nil
		}
	}
	for _, f := range m.Functions() {
		var names nameSet
		names.addGraph(raw.Of(f.Body()))
		for _, name := range append(names.defined, names.read...) {
			d.inFunctions[name] = true
		}
	}
	declarations := func(messages []*onnxpb.ValueInfoProto) *indexedList[*onnxpb.ValueInfoProto] {
		return newIndexedList(messages, &onnxpb.ValueInfoProto{}, ownName)
	}
	d.nodes = newIndexedList(g.GetNode(), &onnxpb.NodeProto{}, namesInNode)
	d.initializers = newIndexedList(g.GetInitializer(), &onnxpb.TensorProto{}, ownName)
	d.inputs, d.outputs, d.valueInfo = declarations(g.GetInput()), declarations(g.GetOutput()), declarations(g.GetValueInfo())
	keyOf := func(e *onnxpb.StringStringEntryProto) (defined, read []string) { return []string{e.GetKey()}, nil }
	d.metadata = newIndexedList(root.GetMetadataProps(), &onnxpb.StringStringEntryProto{}, keyOf)
	return d
}

// Model returns a snapshot of the draft. If nothing has changed, the snapshot is the model that was opened.
func (d *Draft) Model() *model.Model {
	if d.isDirty {
		root, g := raw.Shallow(d.tree.Root), raw.Shallow(d.tree.Root.GetGraph())
		root.Graph, root.MetadataProps, root.Functions = g, d.metadata.messages(), raw.Of(d.snapshot).Root.GetFunctions()
		g.Node, g.Initializer = d.nodes.messages(), d.initializers.messages()
		g.Input, g.Output, g.ValueInfo = d.inputs.messages(), d.outputs.messages(), d.valueInfo.messages()
		d.snapshot, d.isDirty = model.Index(d.tree.WithRoot(root), d.snapshot), false
	}
	return d.snapshot
}

func (d *Draft) isTaken(name string) bool {
	return d.inFunctions[name] || d.nodes.mentions(name) || d.initializers.mentions(name) ||
		d.inputs.mentions(name) || d.outputs.mentions(name) || d.valueInfo.mentions(name)
}

// Fresh returns the same unused name as a new [model.Namer] of the whole model would.
func (d *Draft) Fresh(want string) string {
	name := want
	for suffix := d.takenUpTo[want] + 1; d.isTaken(name); suffix++ {
		name, d.takenUpTo[want] = want+"_"+strconv.Itoa(suffix), suffix-1
	}
	return name
}

// release notes that a name may be free again.
func (d *Draft) release(name string) {
	cut := max(strings.LastIndexByte(name, '_'), 0)
	suffix, err := strconv.Atoi(strings.TrimPrefix(name[cut:], "_"))
	if err == nil && suffix > 0 && suffix <= d.takenUpTo[name[:cut]] && !d.isTaken(name) {
		d.takenUpTo[name[:cut]] = suffix - 1
	}
}
