package reproducer

import (
	"cmp"
	"slices"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// build returns the fragment as a standalone model, and that model's inputs.
//
// Unlike [edit.Extract], build takes the types from the run, since shape inference may fail on a broken model.
func (frag *fragment) build() (*model.Model, feed.Set, error) {
	g, weights := &onnxpb.GraphProto{Name: new("reproducer")}, int64(0)
	var inputs feed.Set
	for _, v := range frag.inputs() {
		if given := frag.inputValues[v.Name()]; !given.IsZero() {
			inputs.Inputs = append(inputs.Inputs, feed.Input{Name: v.Name(), Value: raw.Of(given)})
			g.Input = append(g.Input, frag.declare(v, given.Type()))
			continue
		}
		t, _ := v.Initializer()
		if weights += t.Size(); slices.Contains(raw.Of(v.Graph()).GetInitializer(), raw.Of(t)) {
			g.Initializer = append(g.Initializer, raw.Of(t))
			continue
		}
		isOther := func(s *onnxpb.SparseTensorProto) bool { return s.GetValues() != raw.Of(t) }
		g.SparseInitializer = append(g.SparseInitializer, raw.Without(raw.Of(v.Graph()).GetSparseInitializer(), isOther)...)
	}
	var arguments op.CallAttributes
	for _, s := range frag.within {
		if f := s.Node.Function(); f != nil {
			arguments = op.Node{Node: s.Node, Caller: arguments}.CallAttributes(f)
		}
	}
	for _, n := range frag.nodes {
		g.Node = append(g.Node, withArguments(op.Node{Node: n, Caller: arguments}))
	}
	for _, v := range frag.outputs() {
		t := frag.outputTypes[v.Name()]
		if t.Kind == model.UnknownKind {
			t = frag.guessType(v, frag.modelOf(g))
		}
		g.Output = append(g.Output, frag.declare(v, t))
	}
	m, _ := edit.Prune(frag.modelOf(g))
	m, err := edit.Inline(edit.PruneOpsets(m))
	if maxInlineBytes := int64(1 << 30); err == nil && weights > maxInlineBytes {
		m, err = edit.Externalize(m, 64<<10)
	}
	return m, inputs, err
}

// modelOf returns a model with a copy of a graph, and with all functions that the graph's nodes may call.
func (frag *fragment) modelOf(g *onnxpb.GraphProto) *model.Model {
	const weightsNeedNotBeInputs = 4
	source := frag.center.Graph()
	tree := raw.Of(source.Model())
	root := raw.Shallow(tree.Root)
	root.Graph, root.TrainingInfo, root.IrVersion = raw.Shallow(g), nil, new(max(root.GetIrVersion(), weightsNeedNotBeInputs))
	if f := source.Function(); f != nil {
		root.OpsetImport = slices.Clone(raw.Of(f).GetOpsetImport())
		for i, imported := range source.Model().Opsets() {
			if _, has := f.Opsets().Version(imported.Domain); !has {
				root.OpsetImport = append(root.OpsetImport, tree.Root.GetOpsetImport()[i])
			}
		}
	}
	return model.Index(tree.WithRoot(root), nil)
}

// withArguments returns a node of a function with the attributes that its caller gave.
func withArguments(n op.Node) *onnxpb.NodeProto {
	if !n.HasReferences() {
		return raw.Of(n.Node)
	}
	resolved := raw.Shallow(raw.Of(n.Node))
	resolved.Attribute = nil
	for _, own := range n.Attributes() {
		if given, isGiven := n.Attr(own.Name()); isGiven {
			a := raw.Shallow(raw.Of(given))
			a.Name, resolved.Attribute = new(own.Name()), append(resolved.Attribute, a)
		}
	}
	return resolved
}

// declare returns a value's declaration. If the center node failed, the dimensions are left unknown, so that shape inference does not
// reject the model before it runs.
func (frag *fragment) declare(v model.Value, t model.Type) *onnxpb.ValueInfoProto {
	if declared := v.Type(); declared.Kind != model.UnknownKind && declared.Kind != model.TensorKind {
		t = declared // an empty sequence or optional does not show what it would hold
	}
	if frag.failed && t.Kind == model.TensorKind {
		t.Shape = make([]model.Dim, len(t.Shape))
	}
	return &onnxpb.ValueInfoProto{Name: new(v.Name()), Type: t.Proto()}
}

// guessType returns a type for a result that was never computed. ONNX's checker insists on an element type and a rank.
func (frag *fragment) guessType(v model.Value, m *model.Model) model.Type {
	own, _ := m.Graph().Value(v.Name())
	types := infer.Run(m)
	guesses := []model.Type{types.Type(own), infer.Run(v.Graph().Model()).Type(v)}
	if first, given := m.Graph().Value(cmp.Or(frag.center.Inputs()...)); given {
		guesses = append(guesses, types.Type(first))
	}
	t := model.Type{Kind: model.TensorKind}
	for i, guess := range append(guesses, model.TensorOf(model.Float32)) {
		if i < 2 && guess.Kind != model.UnknownKind && guess.Kind != model.TensorKind {
			return guess
		}
		if t.Elem = cmp.Or(t.Elem, guess.Elem); !t.Ranked {
			t.Ranked, t.Shape = guess.Ranked, guess.Shape
		}
	}
	return t
}
