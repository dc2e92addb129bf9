package edit

import (
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// declaration returns a value of the main graph as an input or an output.
func declaration(types *infer.Result, v model.Value) (*onnxpb.ValueInfoProto, error) {
	t := types.Type(v)
	switch {
	case v.Graph() != types.Model().Graph():
		return nil, fmt.Errorf("%q exists only inside %s; use a value of the main graph", v.Name(), v.Graph().Path())
	case !isDeclarable(&t):
		return nil, fmt.Errorf("the type of %q is not known; see what `onnxtui check` says of the nodes before it", v.Name())
	}
	return &onnxpb.ValueInfoProto{Name: new(v.Name()), Type: t.Proto()}, nil
}

// AddOutput makes a value of the main graph its last output, with its inferred type.
func AddOutput(types *infer.Result, v model.Value) (*model.Model, error) {
	info, err := declaration(types, v)
	if err != nil {
		return nil, err
	}
	if v.IsOutput() {
		return types.Model(), nil
	}
	return changeGraph(v.Graph(), func(p *onnxpb.GraphProto) { p.Output = append(p.Output, info) }), nil
}

// DeleteOutput removes an output of the main graph, and leaves the nodes that compute it.
func DeleteOutput(m *model.Model, name string) (*model.Model, error) {
	outputs := raw.Of(m.Graph()).GetOutput()
	switch {
	case !drop(&outputs, func(_ int, out *onnxpb.ValueInfoProto) bool { return out.GetName() == name }):
		return nil, fmt.Errorf("the model has no output %q", name)
	case len(outputs) == 0:
		return nil, errors.New("a model needs an output; add another first")
	}
	return changeGraph(m.Graph(), func(p *onnxpb.GraphProto) { p.Output = outputs }), nil
}

// Extract cuts the part of the main graph that computes some values from others.
// It keeps the inputs, weights, functions and imports that this part needs, and
// drops the training info.
func Extract(types *infer.Result, from, to []model.Value) (*model.Model, error) {
	m, p := types.Model(), raw.Shallow(raw.Of(types.Model().Graph()))
	declared := func(list []*onnxpb.ValueInfoProto, v model.Value) (*onnxpb.ValueInfoProto, error) {
		if i := slices.IndexFunc(list, func(info *onnxpb.ValueInfoProto) bool { return info.GetName() == v.Name() }); i >= 0 && v.Graph() == m.Graph() {
			return list[i], nil
		}
		return declaration(types, v)
	}
	old, cut, namer := raw.Of(m.Graph()), map[string]bool{}, m.Namer()
	p.Input, p.Output, p.Node = nil, nil, slices.Clone(p.GetNode())
	for _, v := range from {
		info, err := declared(old.GetInput(), v)
		if err != nil {
			return nil, err
		}
		if n, _, computed := v.Producer(); computed {
			p.Node[n.Index()] = renaming{v.Name(), namer.Fresh(v.Name() + "_unused")}.outputs(p.GetNode()[n.Index()])
		}
		if !cut[v.Name()] {
			p.Input, cut[v.Name()] = append(p.Input, info), true
		}
	}
	p.Input = append(p.Input, raw.Without(old.GetInput(), func(in *onnxpb.ValueInfoProto) bool { return cut[in.GetName()] })...)
	drop(&p.Initializer, func(_ int, t *onnxpb.TensorProto) bool { return cut[t.GetName()] })
	drop(&p.SparseInitializer, func(_ int, t *onnxpb.SparseTensorProto) bool { return cut[t.GetValues().GetName()] })
	drop(&p.ValueInfo, func(_ int, info *onnxpb.ValueInfoProto) bool { return cut[info.GetName()] })
	for i, v := range to {
		info, err := declared(old.GetOutput(), v)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(to[:i], v) {
			p.Output = append(p.Output, info)
		}
	}
	pruned, _ := Prune(changeRoot(m, func(root *onnxpb.ModelProto) { root.Graph, root.TrainingInfo = p, nil }))
	return dropUnusedInputs(pruned, cut)
}

func dropUnusedInputs(m *model.Model, required map[string]bool) (edited *model.Model, err error) {
	edited = changeGraph(m.Graph(), func(p *onnxpb.GraphProto) {
		drop(&p.Input, func(_ int, in *onnxpb.ValueInfoProto) bool {
			v, named := m.Graph().Value(in.GetName())
			if unused := named && !v.IsUsed(); !unused || !required[in.GetName()] {
				return unused
			}
			err = fmt.Errorf("nothing in to= depends on %q; leave it out of from=", in.GetName())
			return false
		})
	})
	if err != nil {
		return nil, err
	}
	edited, _ = Prune(edited) // the weights that were inputs too
	return PruneOpsets(edited), nil
}
