package edit

import (
	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Unused lists the dead nodes, weights and functions: those that no output of the model depends on. It omits the contents
// of dead subgraphs and dead functions.
type Unused struct {
	Nodes     []model.Node
	Weights   []model.Value
	Functions []*model.Function
}

// FindUnused returns what [Prune] would remove.
func FindUnused(m *model.Model) Unused { return findLive(m).unused(m) }

func (l *liveness) unused(m *model.Model) (u Unused) {
	for g := range m.Graphs() {
		if !l.hasGraph(g) {
			continue
		}
		for n := range g.Nodes() {
			if !l.hasNode(n) {
				u.Nodes = append(u.Nodes, n)
			}
		}
		for v := range g.Values() {
			if l.isDeadInitializer(v) {
				u.Weights = append(u.Weights, v)
			}
		}
	}
	for _, f := range m.Functions() {
		if !l.functions[f] {
			u.Functions = append(u.Functions, f)
		}
	}
	return u
}

// isDeadInitializer reports whether v is an initializer that can be removed. An initializer that is also an input stays,
// because a caller may feed it. The exception is the main graph before IR version 4, where every initializer had to be an
// input.
func (l *liveness) isDeadInitializer(v model.Value) bool {
	g := v.Graph()
	mustBeInput := g == g.Model().Graph() && g.Model().Header().IRVersion < irversion.UnlistedInitializers
	return v.IsWeight() && !l.hasValue(v) && (!v.IsInput() || mustBeInput)
}

// Prune removes the dead nodes, weights and functions, together with their declarations and annotations. It keeps every input, except that
// before IR version 4 a dead weight is removed from the inputs too.
func Prune(m *model.Model) (*model.Model, Unused) {
	l := findLive(m)
	pruned := changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		gone := func(name string) bool {
			v, defined := g.Value(name)
			if !defined || v.Graph() != g {
				return false
			}
			n, _, computed := v.Producer()
			return l.isDeadInitializer(v) || computed && !l.hasNode(n)
		}
		return l.hasGraph(g) && anyOf(
			drop(&p.Node, func(i int, _ *onnxpb.NodeProto) bool { return !l.hasNode(g.Node(i)) }),
			drop(&p.Initializer, func(_ int, t *onnxpb.TensorProto) bool { return t.GetName() == "" }),
			dropInitializers(p, gone),
			dropDeclarations(p, gone),
		)
	})
	unused := l.unused(m)
	if len(unused.Functions) > 0 {
		functions := m.Functions()
		pruned = changeRoot(pruned, func(root *onnxpb.ModelProto) {
			drop(&root.Functions, func(i int, _ *onnxpb.FunctionProto) bool { return !l.functions[functions[i]] })
		})
	}
	return pruned, unused
}

// dropInitializers removes the dense and sparse initializers whose names are gone.
func dropInitializers(p *onnxpb.GraphProto, gone func(name string) bool) bool {
	return anyOf(
		drop(&p.Initializer, func(_ int, t *onnxpb.TensorProto) bool { return gone(t.GetName()) }),
		drop(&p.SparseInitializer, func(_ int, t *onnxpb.SparseTensorProto) bool { return gone(t.GetValues().GetName()) }),
	)
}

// dropDeclarations removes the inputs, value_info and quantization annotations whose names are gone.
func dropDeclarations(p *onnxpb.GraphProto, gone func(name string) bool) bool {
	declares := func(_ int, info *onnxpb.ValueInfoProto) bool { return gone(info.GetName()) }
	return anyOf(
		drop(&p.QuantizationAnnotation, func(_ int, a *onnxpb.TensorAnnotation) bool { return gone(a.GetTensorName()) }),
		drop(&p.Input, declares), drop(&p.ValueInfo, declares),
	)
}

// UnlistWeights removes the main graph's initializers from its inputs, except those for which keep returns true. It raises
// the IR version to 4 if needed.
func UnlistWeights(m *model.Model, keep func(name string) bool) *model.Model {
	g, p := m.Graph(), raw.Shallow(raw.Of(m.Graph()))
	if !drop(&p.Input, func(_ int, in *onnxpb.ValueInfoProto) bool {
		v, _ := g.Value(in.GetName())
		return v.IsWeight() && !keep(in.GetName())
	}) {
		return m
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) {
		root.Graph = p
		setIfChanged(&root.IrVersion, root.GetIrVersion(), max(root.GetIrVersion(), irversion.UnlistedInitializers))
	})
}

// DedupeWeights keeps the last of the dense weights that share a name in a graph.
func DedupeWeights(m *model.Model) *model.Model {
	return changeAll(m, func(_ *model.Graph, p *onnxpb.GraphProto) bool {
		last := map[string]int{}
		for i, t := range p.GetInitializer() {
			last[t.GetName()] = i
		}
		return drop(&p.Initializer, func(i int, t *onnxpb.TensorProto) bool { return last[t.GetName()] != i })
	})
}
