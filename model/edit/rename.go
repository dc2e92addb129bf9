package edit

import (
	"errors"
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
	m := v.Graph().Model()
	switch name {
	case v.Name():
		return m, nil
	case "":
		return nil, errors.New("a value needs a name")
	}
	if _, taken := v.Graph().Value(name); taken {
		return nil, fmt.Errorf("there is a value %q already; choose another name", name)
	}
	for g := range m.Graphs() {
		if _, taken := g.Value(name); taken && means(g, v) {
			return nil, fmt.Errorf("graph %s has a value %q already, which would hide this one; choose another name", g.Path(), name)
		}
	}
	renamed := changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		return means(g, v) && renaming{v.Name(), name}.graph(p, g, v)
	})
	return renaming{v.Name(), name}.bindings(renamed, v), nil
}

// means reports whether v's name stands for v in g.
func means(g *model.Graph, v model.Value) bool {
	found, ok := g.Value(v.Name())
	return ok && found == v
}

type renaming struct{ old, now string }

func (r renaming) list(names []string) []string {
	if !slices.Contains(names, r.old) {
		return names
	}
	names = slices.Clone(names)
	for i := range names {
		if names[i] == r.old {
			names[i] = r.now
		}
	}
	return names
}

// renamed returns m, or a copy with the new name in the field that it has the old one in.
func renamed[T any, M raw.Message[T]](r renaming, m M, field func(M) **string) M {
	if m == nil || *field(m) == nil || **field(m) != r.old {
		return m
	}
	m = raw.Shallow(m)
	*field(m) = &r.now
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

func (r renaming) graph(p *onnxpb.GraphProto, g *model.Graph, v model.Value) bool {
	_, isWeight := v.Initializer()
	return anyOf(
		changeEach(&p.Node, func(i int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
			if g == v.Graph() && !g.Node(i).Touches(v) {
				return n
			}
			return r.outputs(r.inputs(n))
		}),
		isWeight && tensorChange(r.tensor).each(&p.Initializer), tensorChange(r.tensor).eachSparse(&p.SparseInitializer),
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

func (r renaming) inputs(n *onnxpb.NodeProto) *onnxpb.NodeProto {
	if slices.Contains(n.GetInput(), r.old) {
		n = r.sharding(n)
		n.Input = r.list(n.GetInput())
	}
	return n
}

func (r renaming) outputs(n *onnxpb.NodeProto) *onnxpb.NodeProto {
	if slices.Contains(n.GetOutput(), r.old) {
		n = r.sharding(n)
		n.Output = r.list(n.GetOutput())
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

// bindings renames v, which is of the model before, in the training info of m.
func (r renaming) bindings(m *model.Model, v model.Value) *model.Model {
	before, infos := v.Graph().Model(), raw.Of(m).Root.GetTrainingInfo()
	if !changeEach(&infos, func(i int, old *onnxpb.TrainingInfoProto) *onnxpb.TrainingInfoProto {
		info, p := before.TrainingInfo()[i], raw.Shallow(old)
		isState := means(info.Algorithm, v) || info.Algorithm == nil && means(before.Graph(), v)
		if anyOf(isState && changeEach(&p.InitializationBinding, r.key), isState && changeEach(&p.UpdateBinding, r.key),
			isState && changeEach(&p.UpdateBinding, r.value), means(info.Initialization, v) && changeEach(&p.InitializationBinding, r.value)) {
			return p
		}
		return old
	}) {
		return m
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) { root.TrainingInfo = infos })
}
