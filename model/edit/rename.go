package edit

import (
	"cmp"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// RenameValue renames a value and all references to it: in nodes, subgraphs, declarations, annotations, sharding and
// training bindings. It fails if the new name would clash with another value in any scope.
func RenameValue(v model.Value, name string) (*model.Model, error) {
	return RenameValues(v.Graph().Model(), Rename[model.Value]{v, name})
}

// A Rename is a new name for a value or a node.
type Rename[T model.Value | model.Node] struct {
	Old  T
	Name string
}

// RenameValues is like [RenameValue] for many values of m at once, so values can swap names.
func RenameValues(m *model.Model, renames ...Rename[model.Value]) (*model.Model, error) {
	names := newValueNames()
	for _, r := range renames {
		if r.Name == "" {
			return nil, fmt.Errorf("a value needs a name, and %q would have none", r.Old.Name())
		}
		names.set(r.Old, r.Name)
	}
	if err := names.checkClashes(m, renames); err != nil {
		return nil, err
	}
	return names.apply(m), nil
}

// valueNames holds new names for values of one snapshot.
type valueNames struct {
	byValue map[model.Value]string
	isOld   map[string]bool // a fast filter, so that most names need no lookup in a large graph
}

func newValueNames() valueNames { return valueNames{map[model.Value]string{}, map[string]bool{}} }

func (names valueNames) set(v model.Value, name string) {
	if name != v.Name() {
		names.byValue[v], names.isOld[v.Name()] = name, true
	}
}

func (names valueNames) of(v model.Value) string { return cmp.Or(names.byValue[v], v.Name()) }

// in returns the renameFunc for the names that are visible in g.
func (names valueNames) in(g *model.Graph) renameFunc {
	return func(name string) string {
		if names.isOld[name] {
			v, _ := g.Value(name)
			return cmp.Or(names.byValue[v], name)
		}
		return name
	}
}

func (names valueNames) apply(m *model.Model) *model.Model {
	return names.applyToBindings(m, changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool { return names.in(g).graph(p) }))
}

// isVisibleIn reports whether v's name resolves to v in g.
func isVisibleIn(g *model.Graph, v model.Value) bool {
	found, ok := g.Value(v.Name())
	return ok && found == v
}

// A renameFunc maps an old name to its new name, or to itself.
type renameFunc func(name string) string

func renameOne(old, now string) renameFunc {
	return func(name string) string {
		if name == old {
			return now
		}
		return name
	}
}

func (r renameFunc) changes(name string) bool { return r(name) != name }

func (r renameFunc) list(names []string) []string {
	names = slices.Clone(names)
	for i := range names {
		names[i] = r(names[i])
	}
	return names
}

// renameField applies r to one string field of m. It returns a copy of m if the field changes, and m otherwise.
func renameField[T any, M raw.Message[T]](r renameFunc, m M, field func(M) **string) M {
	if m == nil || *field(m) == nil || !r.changes(**field(m)) {
		return m
	}
	m = raw.Shallow(m)
	*field(m) = new(r(**field(m)))
	return m
}

func (r renameFunc) tensor(t *onnxpb.TensorProto) *onnxpb.TensorProto {
	return renameField(r, t, func(t *onnxpb.TensorProto) **string { return &t.Name })
}

func (r renameFunc) valueInfo(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
	return renameField(r, info, func(info *onnxpb.ValueInfoProto) **string { return &info.Name })
}

type entry = *onnxpb.StringStringEntryProto

func (r renameFunc) key(_ int, e entry) entry {
	return renameField(r, e, func(e entry) **string { return &e.Key })
}

func (r renameFunc) value(_ int, e entry) entry {
	return renameField(r, e, func(e entry) **string { return &e.Value })
}

func (r renameFunc) graph(p *onnxpb.GraphProto) bool {
	return anyOf(
		changeEach(&p.Node, r.node), tensorChange(r.tensor).each(&p.Initializer), tensorChange(r.tensor).eachSparse(&p.SparseInitializer),
		changeEach(&p.Input, r.valueInfo), changeEach(&p.Output, r.valueInfo), changeEach(&p.ValueInfo, r.valueInfo),
		changeEach(&p.QuantizationAnnotation, func(_ int, a *onnxpb.TensorAnnotation) *onnxpb.TensorAnnotation {
			a = renameField(r, a, func(a *onnxpb.TensorAnnotation) **string { return &a.TensorName })
			if parameters := a.GetQuantParameterTensorNames(); changeEach(&parameters, r.value) {
				a = raw.Shallow(a)
				a.QuantParameterTensorNames = parameters
			}
			return a
		}),
	)
}

// node renames a node's inputs, outputs and sharding specs. Each name is mapped exactly once, so two names can be swapped.
func (r renameFunc) node(_ int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
	if slices.ContainsFunc(n.GetInput(), r.changes) || slices.ContainsFunc(n.GetOutput(), r.changes) {
		n = r.sharding(n)
		n.Input, n.Output = r.list(n.GetInput()), r.list(n.GetOutput())
	}
	return n
}

// sharding returns a copy of n with the tensor names in its sharding specs renamed.
func (r renameFunc) sharding(n *onnxpb.NodeProto) *onnxpb.NodeProto {
	n = raw.Shallow(n)
	changeEach(&n.DeviceConfigurations, func(_ int, c *onnxpb.NodeDeviceConfigurationProto) *onnxpb.NodeDeviceConfigurationProto {
		specs := c.GetShardingSpec()
		if changeEach(&specs, func(_ int, s *onnxpb.ShardingSpecProto) *onnxpb.ShardingSpecProto {
			return renameField(r, s, func(s *onnxpb.ShardingSpecProto) **string { return &s.TensorName })
		}) {
			c = raw.Shallow(c)
			c.ShardingSpec = specs
		}
		return c
	})
	return n
}

// applyToBindings renames the training bindings of m. The values in names belong to before, which is the snapshot from which m was made.
func (names valueNames) applyToBindings(before, m *model.Model) *model.Model {
	infos := raw.Of(m).Root.GetTrainingInfo()
	if !changeEach(&infos, func(i int, old *onnxpb.TrainingInfoProto) *onnxpb.TrainingInfoProto {
		info, p := before.TrainingInfo()[i], raw.Shallow(old)
		state := names.in(cmp.Or(info.Algorithm, before.Graph()))
		if anyOf(changeEach(&p.InitializationBinding, state.key), changeEach(&p.InitializationBinding, names.in(info.Initialization).value),
			changeEach(&p.UpdateBinding, state.key), changeEach(&p.UpdateBinding, state.value)) {
			return p
		}
		return old
	}) {
		return m
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) { root.TrainingInfo = infos })
}
