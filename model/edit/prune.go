package edit

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Unused is what no output of a model depends on. It leaves out whatever lies
// inside something else that it lists.
type Unused struct {
	Nodes     []model.Node
	Weights   []model.Value
	Functions []*model.Function
}

// FindUnused returns what [Prune] would remove.
func FindUnused(m *model.Model) Unused { return liveIn(m).unused(m) }

func (l *liveness) unused(m *model.Model) (u Unused) {
	for g := range m.Graphs() {
		if !l.runs(g) {
			continue
		}
		for n := range g.Nodes() {
			if !l.hasNode(n) {
				u.Nodes = append(u.Nodes, n)
			}
		}
		for v := range g.Values() {
			if l.isSpareWeight(v) {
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

// isSpareWeight spares one that callers may feed. Before IR 4, all had to be inputs.
func (l *liveness) isSpareWeight(v model.Value) bool {
	g := v.Graph()
	return v.IsWeight() && !l.hasValue(v) && (!v.IsInput() || g == g.Model().Graph() && g.Model().Header().IRVersion < 4)
}

// Prune removes the nodes, weights and functions that no output depends on,
// with what declares and annotates them. It keeps every input.
func Prune(m *model.Model) (*model.Model, Unused) {
	l := liveIn(m)
	pruned := changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		gone := func(name string) bool {
			v, defined := g.Value(name)
			if !defined || v.Graph() != g {
				return false
			}
			n, _, computed := v.Producer()
			return l.isSpareWeight(v) || computed && !l.hasNode(n)
		}
		return l.runs(g) && anyOf(
			drop(&p.Node, func(i int, _ *onnxpb.NodeProto) bool { return !l.hasNode(g.Node(i)) }),
			drop(&p.Initializer, func(_ int, t *onnxpb.TensorProto) bool { return t.GetName() == "" || gone(t.GetName()) }),
			dropMentions(p, gone),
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

// dropMentions removes all but the nodes, dense weights and outputs that have one of some names.
func dropMentions(p *onnxpb.GraphProto, gone func(name string) bool) bool {
	declares := func(_ int, info *onnxpb.ValueInfoProto) bool { return gone(info.GetName()) }
	return anyOf(
		drop(&p.SparseInitializer, func(_ int, t *onnxpb.SparseTensorProto) bool { return gone(t.GetValues().GetName()) }),
		drop(&p.QuantizationAnnotation, func(_ int, a *onnxpb.TensorAnnotation) bool { return gone(a.GetTensorName()) }),
		drop(&p.Input, declares), drop(&p.ValueInfo, declares),
	)
}

// unlistedWeightsSince is the IR version from which a weight need not be an input.
const unlistedWeightsSince = 4

// UnlistWeights takes the main graph's weights off its inputs, but for those that
// keep holds for. The IR version rises to 4 if it has to.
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
		assign(&root.IrVersion, root.GetIrVersion(), max(root.GetIrVersion(), unlistedWeightsSince))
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
