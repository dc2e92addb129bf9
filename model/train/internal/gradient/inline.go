package gradient

import (
	"slices"
	"strconv"

	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// maxInlinedNodes bounds the nodes that calls expand to, since calls multiply when they nest.
const maxInlinedNodes = 1_000_000

// inlineForGradients returns the inferred types of a copy of the model in which function calls are inlined, so that each node has the
// attributes and shapes of its call. This copy is what gets differentiated. The values of the main graph keep their names.
func inlineForGradients(types *infer.Result, weights []model.Value) *infer.Result {
	hasNoNesting := true
	for n := range types.Model().Graph().Nodes() {
		hasNoNesting = hasNoNesting && n.Function() == nil && len(n.Subgraphs()) == 0
	}
	if hasNoNesting {
		return types
	}
	m, err := edit.Sort(types.Model())
	if err != nil {
		return types
	}
	return infer.Run(initializersToInputs(inlineCalls(patch.Unshadow(m)), weights))
}

// inlineCalls inlines every call that can be recomputed, or none if they would expand to more than maxInlinedNodes. The model must be in
// topological order.
func inlineCalls(m *model.Model) *model.Model {
	sizes, total := functionSizes{}, 0
	for g := range m.Graph().Graphs() {
		for n := range g.Nodes() {
			if f := n.Function(); f != nil {
				total += max(sizes.of(f), 0)
			}
		}
	}
	for before := (*model.Model)(nil); m != before && total <= maxInlinedNodes; {
		p := patch.New(m)
		functionSizes{}.inlineCallsIn(p, m.Graph())
		before, m = m, p.Apply()
	}
	return m
}

// functionSizes holds the number of nodes that each function expands to, or -1 if it must stay a call.
type functionSizes map[*model.Function]int

func (s functionSizes) inlineCallsIn(p *patch.Patch, g *model.Graph) {
	for n := range g.Nodes() {
		if f := n.Function(); f != nil && s.of(f) >= 0 {
			p.Inline(n, f.Body())
			continue
		}
		for _, sub := range n.Subgraphs() {
			s.inlineCallsIn(p, sub)
		}
	}
}

func (s functionSizes) of(f *model.Function) (size int) {
	if size, known := s[f]; known {
		return size
	}
	s[f] = -1 // a recursive call finds this value
	for _, port := range f.Body().Outputs() {
		if _, defined := f.Body().Value(port.Name); !defined {
			return -1
		}
	}
	for g := range f.Body().Graphs() {
		for n := range g.Nodes() {
			nodeSize := 1
			if inner := n.Function(); inner != nil {
				nodeSize += s.of(inner)
			} else if isRandom(n) || !hasSameSchemaInModel(n) {
				nodeSize = 0
			}
			if nodeSize == 0 {
				return -1
			}
			size = min(size+nodeSize, maxInlinedNodes+1)
		}
	}
	s[f] = size
	return size
}

// hasSameSchemaInModel reports whether a node of a function has the same schema under the model's opset imports.
func hasSameSchemaInModel(n model.Node) bool {
	version, imported := n.Graph().Model().Opsets().Version(n.Domain())
	return imported && opset.Lookup(n.Domain(), n.OpType(), version) == opset.Of(n)
}

// isRandom reports whether a node may give another result when it is computed again.
func isRandom(n model.Node) bool {
	if n.OpType() != "Dropout" {
		return op.IsRandom(n)
	}
	training, given := n.Input(2)
	if !given {
		return false
	}
	t, isStored := elements.OfValue(training)
	if !isStored || training.IsWeight() && !patch.IsConstant(training) {
		return true
	}
	values, err := t.Ints(1)
	return err != nil || !slices.Equal(values, []int64{0})
}

// initializersToInputs turns the trained weights, and input defaults that could decide a condition, into inputs without defaults.
// Otherwise inference would follow only the branch that the current values select.
func initializersToInputs(m *model.Model, weights []model.Value) *model.Model {
	isWeight := map[string]bool{}
	for _, w := range weights {
		isWeight[w.Name()] = true
	}
	g := raw.Shallow(raw.Of(m.Graph()))
	g.Initializer = raw.Without(g.GetInitializer(), func(p *onnxpb.TensorProto) bool {
		v, _ := m.Graph().Value(p.GetName())
		t, stored := v.Initializer()
		if !stored || !isWeight[p.GetName()] && (patch.IsConstant(v) || t.Elem().IsInteger() && len(t.Dims()) > 0) {
			return false
		}
		if !v.IsInput() {
			g.Input = append(g.Input, valueInfo(t.Name(), t.Type()))
		}
		return true
	})
	return m.Graph().Rewrite(raw.NewRef(g))
}

// reserveNames keeps new values from taking the names that inlining has used.
func (b *Backward) reserveNames(original *model.Graph) {
	for g := range b.types.Model().Graph().Graphs() {
		for v := range g.Values() {
			if _, isOwn := original.Value(v.Name()); !isOwn {
				b.fresh(v.Name())
			}
		}
	}
}

// recompute emits a copy of g's nodes, whose values keep their names. If existing is not nil, it skips the values that existing already
// defines. Copies that no gradient reads are removed later as dead nodes.
func (e *emitter) recompute(g, existing *model.Graph) {
	isNew := func(name string) bool {
		if name == "" || existing == nil {
			return name != ""
		}
		_, exists := existing.Value(name)
		return !exists
	}
	add := func(n *onnxpb.NodeProto) {
		n.Name, n.MetadataProps = new(e.Prefix+"recompute/"+n.GetOpType()+"_"+strconv.Itoa(len(e.Nodes))), nil
		e.Nodes = append(e.Nodes, n)
	}
	for _, t := range g.Initializers() {
		if v, _ := g.Value(t.Name()); !isNew(t.Name()) || v.IsInput() {
			continue
		}
		if _, _, sparse := t.Sparse(); sparse {
			patch.Refuse("it contains a sparse weight")
		}
		value := raw.Of(model.TensorAttr("value", t))
		add(&onnxpb.NodeProto{OpType: new("Constant"), Output: []string{t.Name()}, Attribute: []*onnxpb.AttributeProto{value}})
	}
	for n := range g.Ordered() {
		if !slices.ContainsFunc(n.Outputs(), isNew) {
			continue
		}
		copied := raw.Shallow(raw.Of(n))
		copied.Output = n.Outputs()
		for i, name := range copied.Output {
			if name != "" && !isNew(name) {
				copied.Output = raw.Replace(copied.Output, i, e.fresh(e.Prefix+"recompute/unused"))
			}
		}
		add(copied)
	}
}
