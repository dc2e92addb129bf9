package edit

import (
	"cmp"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// RenameValue gives a value another name wherever it is meant: in nodes and
// subgraphs, declarations, annotations, sharding and training bindings. It fails
// if the name would then mean two things anywhere.
func RenameValue(v model.Value, name string) (*model.Model, error) {
	return RenameValues(v.Graph().Model(), Rename[model.Value]{v, name})
}

// A Rename is a new name for a value or a node.
type Rename[T model.Value | model.Node] struct {
	Old  T
	Name string
}

// RenameValues is like [RenameValue] for many values of m at once, so one may take the name that another gives up.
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
	isOld   map[string]bool // spares most names the lookup in a large graph
}

func newValueNames() valueNames { return valueNames{map[model.Value]string{}, map[string]bool{}} }

func (names valueNames) set(v model.Value, name string) {
	if name != v.Name() {
		names.byValue[v], names.isOld[v.Name()] = name, true
	}
}

func (names valueNames) of(v model.Value) string { return cmp.Or(names.byValue[v], v.Name()) }

// in returns what the names that a graph sees become.
func (names valueNames) in(g *model.Graph) renaming {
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

// means reports whether v's name stands for v in g.
func means(g *model.Graph, v model.Value) bool {
	found, ok := g.Value(v.Name())
	return ok && found == v
}

// A renaming returns the new name for an old one, or the same.
type renaming func(name string) string

func renamingOne(old, now string) renaming {
	return func(name string) string {
		if name == old {
			return now
		}
		return name
	}
}

func (r renaming) changes(name string) bool { return r(name) != name }

func (r renaming) list(names []string) []string {
	names = slices.Clone(names)
	for i := range names {
		names[i] = r(names[i])
	}
	return names
}

// renamed returns m, or a copy with the new name in the field that it has the old one in.
func renamed[T any, M raw.Message[T]](r renaming, m M, field func(M) **string) M {
	if m == nil || *field(m) == nil || !r.changes(**field(m)) {
		return m
	}
	m = raw.Shallow(m)
	*field(m) = new(r(**field(m)))
	return m
}

func (r renaming) tensor(t *onnxpb.TensorProto) *onnxpb.TensorProto {
	return renamed(r, t, func(t *onnxpb.TensorProto) **string { return &t.Name })
}

func (r renaming) info(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
	return renamed(r, info, func(info *onnxpb.ValueInfoProto) **string { return &info.Name })
}

type entry = *onnxpb.StringStringEntryProto

func (r renaming) key(_ int, e entry) entry {
	return renamed(r, e, func(e entry) **string { return &e.Key })
}

func (r renaming) value(_ int, e entry) entry {
	return renamed(r, e, func(e entry) **string { return &e.Value })
}

func (r renaming) graph(p *onnxpb.GraphProto) bool {
	return anyOf(
		changeEach(&p.Node, r.node), tensorChange(r.tensor).each(&p.Initializer), tensorChange(r.tensor).eachSparse(&p.SparseInitializer),
		changeEach(&p.Input, r.info), changeEach(&p.Output, r.info), changeEach(&p.ValueInfo, r.info),
		changeEach(&p.QuantizationAnnotation, func(_ int, a *onnxpb.TensorAnnotation) *onnxpb.TensorAnnotation {
			a = renamed(r, a, func(a *onnxpb.TensorAnnotation) **string { return &a.TensorName })
			if parameters := a.GetQuantParameterTensorNames(); changeEach(&parameters, r.value) {
				a = raw.Shallow(a)
				a.QuantParameterTensorNames = parameters
			}
			return a
		}),
	)
}

// node renames the sharding only once, which matters where two names are swapped.
func (r renaming) node(_ int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
	if slices.ContainsFunc(n.GetInput(), r.changes) || slices.ContainsFunc(n.GetOutput(), r.changes) {
		n = r.sharding(n)
		n.Input, n.Output = r.list(n.GetInput()), r.list(n.GetOutput())
	}
	return n
}

// sharding always returns a copy.
func (r renaming) sharding(n *onnxpb.NodeProto) *onnxpb.NodeProto {
	n = raw.Shallow(n)
	changeEach(&n.DeviceConfigurations, func(_ int, c *onnxpb.NodeDeviceConfigurationProto) *onnxpb.NodeDeviceConfigurationProto {
		specs := c.GetShardingSpec()
		if changeEach(&specs, func(_ int, s *onnxpb.ShardingSpecProto) *onnxpb.ShardingSpecProto {
			return renamed(r, s, func(s *onnxpb.ShardingSpecProto) **string { return &s.TensorName })
		}) {
			c = raw.Shallow(c)
			c.ShardingSpec = specs
		}
		return c
	})
	return n
}

// applyToBindings renames values of the model before in the training info of m.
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
