package edit

import (
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// Extract returns the part of a model that has the values of from as inputs and the values of to as outputs. It keeps the inputs,
// weights, functions and imports that this part needs, and drops the training info. If to[0] is in a subgraph, the part
// runs without the enclosing If or Loop, and the subgraph's inputs become inputs of the model.
func Extract(types *infer.Result, from, to []model.Value) (*model.Model, error) {
	if len(to) == 0 || to[0].Graph() == types.Model().Graph() {
		return extractMain(types, from, to)
	}
	hoisted, err := hoistSubgraph(types, to[0].Graph())
	if err != nil {
		return nil, err
	}
	ends := slices.Concat(from, to)
	for i, v := range ends {
		seen, _ := to[0].Graph().Value(v.Name())
		var kept bool
		if ends[i], kept = hoisted.Graph().Value(v.Name()); !kept || seen != v {
			return nil, fmt.Errorf("%q is not in the scope of graph %s, which contains %q; leave it out",
				v.Name(), to[0].Graph().Path(), to[0].Name())
		}
	}
	return extractMain(infer.Run(hoisted), ends[:len(from)], ends[len(from):])
}

// hoistSubgraph returns a model whose main graph has the nodes of inner, preceded by the outer nodes that run before inner.
func hoistSubgraph(types *infer.Result, inner *model.Graph) (*model.Model, error) {
	m := types.Model()
	p, defined := &onnxpb.GraphProto{Name: raw.Of(m.Graph()).Name}, map[string]*model.Graph{}
	for g, owner := inner, (model.Node{}); ; g = owner.Graph() {
		part, names := graphPrefix(types, g, owner)
		for _, name := range names {
			if other := defined[name]; other != nil && other != g && name != "" {
				return nil, fmt.Errorf("%q names a value in %s and another in %s; rename one first", name, g.Path(), other.Path())
			}
			defined[name] = g
		}
		p.Node, p.Input = slices.Concat(part.GetNode(), p.GetNode()), slices.Concat(part.GetInput(), p.GetInput())
		p.Initializer = slices.Concat(raw.Of(g).GetInitializer(), p.GetInitializer())
		p.SparseInitializer = slices.Concat(raw.Of(g).GetSparseInitializer(), p.GetSparseInitializer())
		isForeign := func(info *onnxpb.ValueInfoProto) bool { return defined[info.GetName()] != g }
		p.ValueInfo = slices.Concat(raw.Without(raw.Of(g).GetValueInfo(), isForeign), p.GetValueInfo())
		var nested bool
		if owner, nested = g.Owner(); g == m.Graph() {
			return changeRoot(m, func(root *onnxpb.ModelProto) { root.Graph, root.TrainingInfo = p, nil }), nil
		} else if !nested {
			return nil, errors.New("values inside a function or the training info cannot be extracted; use values of the calling graph")
		}
	}
}

// graphPrefix returns g's inputs and the nodes before end. names lists the values that these inputs, nodes and g's
// initializers define.
func graphPrefix(types *infer.Result, g *model.Graph, end model.Node) (part *onnxpb.GraphProto, names []string) {
	part = &onnxpb.GraphProto{}
	for _, in := range raw.Of(g).GetInput() {
		v, named := g.Value(in.GetName())
		if _, nested := g.Owner(); named && nested {
			in = &onnxpb.ValueInfoProto{Name: in.Name, Type: types.Type(v).Proto()}
		}
		part.Input, names = append(part.Input, in), append(names, in.GetName())
	}
	for _, t := range g.Initializers() {
		names = append(names, t.Name())
	}
	for n := range g.Ordered() {
		if n == end {
			break
		}
		part.Node, names = append(part.Node, raw.Of(n)), append(names, n.Outputs()...)
	}
	return part, names
}

func extractMain(types *infer.Result, from, to []model.Value) (*model.Model, error) {
	m, p := types.Model(), raw.Shallow(raw.Of(types.Model().Graph()))
	declared := func(list []*onnxpb.ValueInfoProto, v model.Value) (*onnxpb.ValueInfoProto, error) {
		i := slices.IndexFunc(list, func(info *onnxpb.ValueInfoProto) bool { return info.GetName() == v.Name() })
		if i >= 0 && v.Graph() == m.Graph() {
			return list[i], nil
		}
		return portDeclaration(types, v)
	}
	old, isNewInput, namer := raw.Of(m.Graph()), map[string]bool{}, m.Namer()
	p.Input, p.Output, p.Node = nil, nil, slices.Clone(p.GetNode())
	for _, v := range from {
		info, err := declared(old.GetInput(), v)
		if err != nil {
			return nil, err
		}
		if n, _, computed := v.Producer(); computed {
			p.Node[n.Index()] = renameOne(v.Name(), namer.Fresh(v.Name()+"_unused")).node(0, p.GetNode()[n.Index()])
		}
		if !isNewInput[v.Name()] {
			p.Input, isNewInput[v.Name()] = append(p.Input, info), true
		}
	}
	p.Input = append(p.Input, raw.Without(old.GetInput(), func(in *onnxpb.ValueInfoProto) bool { return isNewInput[in.GetName()] })...)
	dropInitializers(p, func(name string) bool { return isNewInput[name] })
	drop(&p.ValueInfo, func(_ int, info *onnxpb.ValueInfoProto) bool { return isNewInput[info.GetName()] })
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
	return dropUnusedInputs(pruned, isNewInput)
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
	edited, _ = Prune(edited) // removes the initializers that were also inputs
	return PruneOpsets(edited), nil
}
