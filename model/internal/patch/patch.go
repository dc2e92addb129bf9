// Package patch collects many changes to one snapshot, and makes the next one in a single pass.
//
// A replacement that keeps its node's output names and results cannot conflict with another one, and may read any value of the old
// snapshot. A caller that renames, retypes or removes a value must also replace its consumers.
// Nodes and initializers that lose their last consumer are removed.
//
// Graphs must be in topological order, and define no name twice. Before a change that makes a node read a different value,
// pass the model through [Unshadow].
package patch

import (
	"cmp"
	"slices"
	"strconv"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A Patch collects changes to one snapshot. It takes ownership of the protobuf messages passed to it.
type Patch struct {
	model *model.Model
	tree  *raw.Tree // of the next snapshot

	graphs    map[*model.Graph]*graphPatch
	rootEdits []func(*onnxpb.ModelProto)

	// replacements maps a value to the value that its consumers will read instead.
	// renames holds the values that take over the name of a graph output.
	replacements map[model.Value]model.Value
	renames      map[model.Value]string

	// These are built on first use.
	namer           *model.Namer
	nodeNames       map[string]int
	subgraphsByName map[string][]*model.Graph
}

type graphPatch struct {
	replaced            map[int][]*onnxpb.NodeProto
	prepended           []*onnxpb.NodeProto
	newInitializers     []*onnxpb.TensorProto
	changedInitializers map[string]*onnxpb.TensorProto // by name
	constantsByContent  map[string]string              // the names of small constants, by content
	edits               []func(*onnxpb.GraphProto)
}

// New returns a patch without changes.
func New(m *model.Model) *Patch {
	return &Patch{
		model: m, tree: raw.Of(m).WithRoot(nil), graphs: map[*model.Graph]*graphPatch{},
		replacements: map[model.Value]model.Value{}, renames: map[model.Value]string{},
	}
}

// Model returns the snapshot that the patch changes.
func (p *Patch) Model() *model.Model { return p.model }

func (p *Patch) graphChanges(g *model.Graph) *graphPatch {
	if p.graphs[g] == nil {
		p.graphs[g] = &graphPatch{
			replaced:            map[int][]*onnxpb.NodeProto{},
			changedInitializers: map[string]*onnxpb.TensorProto{},
			constantsByContent:  map[string]string{},
		}
	}
	return p.graphs[g]
}

// Fresh reserves and returns a value name that no graph of the model uses.
func (p *Patch) Fresh(want string) string {
	if p.namer == nil {
		p.namer = p.model.Namer()
	}
	return p.namer.Fresh(want)
}

// FreshNodeName is like Fresh for a node.
func (p *Patch) FreshNodeName(want string) string {
	name, counts := want, p.countNodeNames()
	for i := len(counts); counts[name] > 0; i++ {
		name = want + "_" + strconv.Itoa(i)
	}
	counts[name]++
	return name
}

func (p *Patch) isNodeNameShared(name string) bool { return p.countNodeNames()[name] > 1 }

func (p *Patch) countNodeNames() map[string]int {
	if p.nodeNames == nil {
		p.nodeNames = map[string]int{}
		for g := range p.model.Graphs() {
			for n := range g.Nodes() {
				p.nodeNames[n.Name()]++
			}
		}
	}
	return p.nodeNames
}

// Replace replaces a node by zero or more nodes. Each output that is still used after the patch must be defined again. If the new nodes
// contain a subgraph of the old node, changes to that subgraph still apply. A new node loses the sharding specs of values that it does
// not use.
func (p *Patch) Replace(n model.Node, with ...*onnxpb.NodeProto) {
	for i, node := range with {
		with[i] = withShardingsOf(node, node)
	}
	p.graphChanges(n.Graph()).replaced[n.Index()] = with
}

// Replaces reports whether a node has been replaced.
func (p *Patch) Replaces(n model.Node) bool {
	if changes := p.graphs[n.Graph()]; changes != nil {
		_, isReplaced := changes.replaced[n.Index()]
		return isReplaced
	}
	return false
}

// Prepend adds nodes at the start of a graph. The nodes may read the graph's inputs, its initializers and outer values.
func (p *Patch) Prepend(g *model.Graph, nodes ...*onnxpb.NodeProto) {
	p.graphChanges(g).prepended = append(p.graphChanges(g).prepended, nodes...)
}

// Edit registers a function that assigns to the fields of a shallow copy of g. The function runs after the changes to nodes and
// initializers.
func (p *Patch) Edit(g *model.Graph, edit func(*onnxpb.GraphProto)) {
	p.graphChanges(g).edits = append(p.graphChanges(g).edits, edit)
}

// EditModel is like [Patch.Edit] for the ModelProto. Its function runs last.
func (p *Patch) EditModel(edit func(*onnxpb.ModelProto)) { p.rootEdits = append(p.rootEdits, edit) }

// Rewrite replaces a node by the nodes that a rule emits at an opset version. The rule returns a value for each output of the
// node, or "" for an unused output. The new nodes inherit the node's metadata, and the producer of the first output inherits
// the node's name. If the rule refuses, the node stays, and [Patch.Apply] drops the constants that the rule added.
func (p *Patch) Rewrite(n model.Node, version int64, rule func(*Emitter) (results []string)) error {
	e, outputs := NewEmitter(version, p.Fresh), n.Outputs()
	e.Prefix = cmp.Or(append([]string{n.Name()}, outputs...)...) + "/"
	e.addInitializer = func(want string, t model.Tensor) string { return p.SharedConstant(n.Graph(), want, t) }
	var results []string
	if err := Attempt(func() { results = rule(e) }); err != nil {
		return err
	}
	renamed := map[string]string{}
	for slot, result := range results[:min(len(results), len(outputs))] {
		isNew := slices.ContainsFunc(e.Nodes, func(emitted *onnxpb.NodeProto) bool { return slices.Contains(emitted.GetOutput(), result) })
		switch {
		case outputs[slot] == "" || result == "":
		case isNew && renamed[result] == "" && !isCaptured(e.Nodes, result):
			renamed[result] = outputs[slot]
		default:
			e.Alias(result, outputs[slot])
		}
	}
	rename := func(name string) string { return cmp.Or(renamed[name], name) }
	for _, emitted := range e.Nodes {
		emitted.Input, emitted.Output = mapNames(emitted.GetInput(), rename), mapNames(emitted.GetOutput(), rename)
	}
	nodes, firstOutput := e.NeededFor(outputs...), cmp.Or(outputs...)
	for _, emitted := range nodes {
		if emitted.MetadataProps = raw.Of(n).GetMetadataProps(); slices.Contains(emitted.GetOutput(), firstOutput) {
			emitted.Name, emitted.DocString = raw.Of(n).Name, raw.Of(n).DocString
		} else {
			emitted.Name = new(p.FreshNodeName(emitted.GetName()))
		}
	}
	p.Replace(n, nodes...)
	return nil
}

// isCaptured reports whether a subgraph of one of the nodes reads a name.
func isCaptured(nodes []*onnxpb.NodeProto, name string) bool {
	captured := map[string]bool{}
	for _, n := range nodes {
		collectInputNames(&onnxpb.NodeProto{Attribute: n.GetAttribute()}, captured)
	}
	return captured[name]
}

// mapNames applies change to each name. It returns the same slice if no name changes.
func mapNames(names []string, change func(string) string) []string {
	result := names
	for i, name := range names {
		if changed := change(name); changed != name {
			if &result[0] == &names[0] {
				result = slices.Clone(names)
			}
			result[i] = changed
		}
	}
	return result
}
