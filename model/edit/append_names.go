package edit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// renameValues renames values until the two models share no name. An input or output of the second model keeps its name,
// unless the first model has an input or output of that name. An intermediate value of the first model is renamed instead.
func (merger *modelMerger) renameValues() error {
	ours, theirs := merger.first.Namer(), merger.second.Namer()
	fresh := func(want string) string {
		return ours.Fresh(uniqueName(want, func(name string) bool { return ours.Taken(name) || theirs.Taken(name) }))
	}
	isOurPort, isPort := merger.remainingPorts()
	firstNames, secondNames := map[string]string{}, map[string]string{}
	for g := range merger.second.Graph().Graphs() {
		for v := range g.Values() {
			name := v.Name()
			if _, isSeen := secondNames[name]; isSeen {
				continue
			}
			switch secondNames[name] = name; {
			case isPort[name] && isOurPort[name]:
				secondNames[name] = fresh(merger.Prefix + name)
				merger.notef("Both models have an input or an output %q, so the second model's is now %q.", name, secondNames[name])
			case isPort[name] && ours.Taken(name):
				firstNames[name] = fresh(name + "_inner")
			case !isPort[name] && (merger.PrefixesAll || ours.Taken(name)):
				secondNames[name] = fresh(merger.Prefix + name)
			}
		}
	}
	merger.noteRenamed(firstNames, secondNames, isPort)
	merger.first, merger.second = renameByName(merger.first, firstNames), renameByName(merger.second, secondNames)
	merger.Connections = slices.Clone(merger.Connections)
	for i, c := range merger.Connections {
		merger.Connections[i] = Connection{cmp.Or(firstNames[c.Output], c.Output), secondNames[c.Input]}
	}
	return nil
}

// noteRenamed adds notes about the intermediate values that were renamed.
func (merger *modelMerger) noteRenamed(ours, theirs map[string]string, isPort map[string]bool) {
	for _, old := range slices.Sorted(maps.Keys(ours)) {
		merger.notef("The second model's %q keeps its name, so the first model's intermediate value of that name is now %q.",
			old, ours[old])
	}
	clashing := slices.DeleteFunc(slices.Sorted(maps.Keys(theirs)), func(old string) bool {
		return theirs[old] == old || isPort[old] ||
			slices.ContainsFunc(merger.Connections, func(c Connection) bool { return c.Input == old })
	})
	if len(clashing) > 0 && !merger.PrefixesAll {
		merger.notef("Renamed %s of the second model that clashed, such as %q to %q.",
			display.Plural(len(clashing), "intermediate value"), clashing[0], theirs[clashing[0]])
	}
}

// remainingPorts returns the names of each model's inputs and outputs that remain inputs or outputs of the merged model.
func (merger *modelMerger) remainingPorts() (ours, theirs map[string]bool) {
	ours, theirs = map[string]bool{}, map[string]bool{}
	add := func(names map[string]bool, ports []model.Port) {
		for _, p := range ports {
			names[p.Name] = true
		}
	}
	add(ours, merger.first.Graph().Outputs())
	add(theirs, feedableInputs(merger.second))
	for _, c := range merger.Connections {
		delete(ours, c.Output)
		delete(theirs, c.Input)
	}
	add(ours, feedableInputs(merger.first))
	add(theirs, merger.second.Graph().Outputs())
	return ours, theirs
}

// feedableInputs returns the inputs that a caller must or may feed.
func feedableInputs(m *model.Model) []model.Port {
	if m.Header().IRVersion < irversion.UnlistedInitializers {
		return m.Graph().Inputs()
	}
	return m.Graph().DeclaredInputs()
}

// renameByName renames the values of the main graph and its subgraphs. No new name may be in use.
func renameByName(m *model.Model, names map[string]string) *model.Model {
	r := renameFunc(func(name string) string { return cmp.Or(names[name], name) })
	return changeGraphs(m.Graph(), func(_ *model.Graph, p *onnxpb.GraphProto) bool { return r.graph(p) })
}

func (merger *modelMerger) renameNodes() error {
	isOurs, isTaken := map[string]bool{}, map[string]bool{}
	for _, m := range []*model.Model{merger.second, merger.first} {
		clear(isOurs)
		for g := range m.Graph().Graphs() {
			for n := range g.Nodes() {
				isOurs[n.Name()], isTaken[n.Name()] = true, true
			}
		}
	}
	var renames []Rename[model.Node]
	for g := range merger.second.Graph().Graphs() {
		for n := range g.Nodes() {
			if n.Name() != "" && (merger.PrefixesAll || isOurs[n.Name()]) {
				name := uniqueName(merger.Prefix+n.Name(), func(name string) bool { return isTaken[name] })
				renames, isTaken[name] = append(renames, Rename[model.Node]{n, name}), true
			}
		}
	}
	var err error
	merger.second, err = RenameNodes(merger.second, renames...)
	return err
}

// An operatorID identifies the operator or function that a node calls.
type operatorID struct{ domain, name, overload string }

func calleeOf(n model.Node) operatorID { return operatorID{n.Domain(), n.OpType(), n.Overload()} }

func idOf(f *model.Function) operatorID { return operatorID{f.Domain(), f.Name(), f.Overload()} }

// operatorsOf returns the functions of a model, and nil for each other operator that it calls.
func operatorsOf(m *model.Model) map[operatorID]*model.Function {
	operators := map[operatorID]*model.Function{}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			operators[calleeOf(n)] = nil
		}
	}
	for _, f := range m.Functions() {
		operators[idOf(f)] = f
	}
	return operators
}

// renameFunctions drops the second model's functions that are identical in the first model, and renames the functions that
// have the same name but a different definition.
func (merger *modelMerger) renameFunctions() error {
	ours, theirs := operatorsOf(merger.first), operatorsOf(merger.second)
	for _, f := range merger.first.Functions() {
		if own, isCalled := theirs[idOf(f)]; isCalled && own == nil {
			return fmt.Errorf("%s is a function in the first model, and an operator in the second model; run `function inline %[1]s` first",
				f.Name())
		}
	}
	names, isShared := map[operatorID]string{}, sharedFunctions(ours, merger.second)
	for _, f := range merger.second.Functions() {
		id := idOf(f)
		if _, clashes := ours[id]; !clashes || isShared[id] || names[id] != "" {
			continue
		}
		names[id] = uniqueName(f.Name(), func(name string) bool {
			_, isOurs := ours[operatorID{id.domain, name, id.overload}]
			_, isTheirs := theirs[operatorID{id.domain, name, id.overload}]
			return isOurs || isTheirs
		})
		theirs[operatorID{id.domain, names[id], id.overload}] = f
	}
	functions := merger.second.Functions()
	merger.second = changeAll(merger.second, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		return changeEach(&p.Node, func(i int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
			if name := names[calleeOf(g.Node(i))]; name != "" {
				n = raw.Shallow(n)
				n.OpType = &name
			}
			return n
		})
	})
	merger.second = changeRoot(merger.second, func(root *onnxpb.ModelProto) {
		changeEach(&root.Functions, func(i int, f *onnxpb.FunctionProto) *onnxpb.FunctionProto {
			if id := idOf(functions[i]); isShared[id] {
				return nil
			} else if name := names[id]; name != "" {
				f = raw.Shallow(f)
				f.Name = &name
			}
			return f
		})
	})
	return nil
}

// sharedFunctions returns the functions of m that are identical in ours, including all functions that they call.
func sharedFunctions(ours map[operatorID]*model.Function, m *model.Model) map[operatorID]bool {
	isShared := map[operatorID]bool{}
	var shares func(f *model.Function) bool
	shares = func(f *model.Function) bool {
		id := idOf(f)
		if known, isSeen := isShared[id]; isSeen {
			return known
		}
		isShared[id] = false // assumed while the callees are checked, which stops infinite recursion
		if ours[id] == nil || !proto.Equal(raw.Of(ours[id]), raw.Of(f)) || refersToData(f) {
			return false
		}
		for g := range f.Body().Graphs() {
			for n := range g.Nodes() {
				if callee := n.Function(); callee != nil && !shares(callee) {
					return false
				}
			}
		}
		isShared[id] = true
		return true
	}
	for _, f := range m.Functions() {
		shares(f)
	}
	return isShared
}

// refersToData reports whether a function has a tensor whose data is in a file. Equal TensorProtos do not prove that such data
// is equal.
func refersToData(f *model.Function) (refers bool) {
	tree := raw.Of(f.Body().Model())
	raw.EachTensor(&onnxpb.ModelProto{Functions: []*onnxpb.FunctionProto{raw.Of(f)}}, func(t *onnxpb.TensorProto) {
		refers = refers || tree.Payload(t) != nil || tree.IsExternal(t)
	})
	return refers
}
