package patch

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// An application is the making of the next snapshot.
type application struct {
	*Patch

	// pinned holds the names that the training info mentions.
	pinned      map[string]bool
	addsWeights bool
}

// Apply returns the next snapshot, or the same one if there is no change. The patch must not be used again.
func (p *Patch) Apply() *model.Model {
	if len(p.graphs) == 0 && len(p.rootEdits) == 0 {
		return p.model
	}
	a, old := &application{Patch: p, pinned: pinnedNames(p.model)}, raw.Of(p.model).Root
	root := raw.Shallow(old)
	root.Graph, root.Functions, root.TrainingInfo = a.graph(p.model.Graph()), slices.Clone(old.GetFunctions()), slices.Clone(old.GetTrainingInfo())
	for i, f := range p.model.Functions() {
		if body := a.graph(f.Body()); body != raw.Of(f.Body()) {
			root.Functions[i] = raw.FunctionWith(raw.Of(f), body)
		}
	}
	for i, info := range p.model.TrainingInfo() {
		now := raw.Shallow(raw.Of(info))
		now.Initialization, now.Algorithm = a.graph(info.Initialization), a.graph(info.Algorithm)
		if now.GetInitialization() != raw.Of(info).GetInitialization() || now.GetAlgorithm() != raw.Of(info).GetAlgorithm() {
			root.TrainingInfo[i] = now
		}
	}
	if a.addsWeights {
		UnlistWeights(root)
	}
	for _, edit := range p.rootEdits {
		edit(root)
	}
	p.tree.Root = root
	return model.Index(p.tree, p.model)
}

func pinnedNames(m *model.Model) map[string]bool {
	names := map[string]bool{}
	for _, info := range m.TrainingInfo() {
		for _, b := range append(info.InitializationBindings(), info.UpdateBindings()...) {
			names[b.Key], names[b.Value] = true, true
		}
		for _, n := range raw.Of(info).GetAlgorithm().GetNode() {
			noteReads(n, names)
		}
	}
	return names
}

// graph returns the very same message if nothing in it changes.
func (a *application) graph(g *model.Graph) *onnxpb.GraphProto {
	if g == nil {
		return nil
	}
	old, changes := raw.Of(g), a.graphs[g]
	if changes == nil {
		changes = &graphPatch{}
	}
	nodes := make([]*onnxpb.NodeProto, 0, len(old.GetNode())+len(changes.first))
	for _, n := range changes.first {
		nodes = append(nodes, a.node(g, n, nil))
	}
	for n := range g.Nodes() {
		bodies := a.bodies(n)
		with, isReplaced := changes.replaced[n.Index()]
		if !isReplaced {
			nodes = append(nodes, a.node(g, raw.Of(n), bodies))
		}
		for _, own := range with {
			nodes = append(nodes, a.node(g, own, bodies))
		}
	}
	if a.graphs[g] == nil && slices.Equal(nodes, old.GetNode()) {
		return old
	}
	now := raw.Shallow(old)
	now.Node, now.Initializer = nodes, slices.Concat(old.GetInitializer(), changes.weights)
	for i, t := range now.GetInitializer() {
		if changed := changes.changed[t.GetName()]; changed != nil {
			now.Initializer[i] = changed
		} else if i >= len(old.GetInitializer()) && len(a.renames) > 0 {
			now.Initializer[i] = named(t, a.nameIn(g, t.GetName()))
		}
	}
	for _, edit := range changes.edits {
		edit(now)
	}
	a.sweep(g, now)
	a.addsWeights = a.addsWeights || len(changes.weights) > 0
	return now
}

// bodies returns the subgraphs of a node that change, by their old messages.
func (a *application) bodies(n model.Node) (changed map[*onnxpb.GraphProto]*onnxpb.GraphProto) {
	for _, sub := range n.Subgraphs() {
		if body := a.graph(sub); body != raw.Of(sub) {
			if changed == nil {
				changed = map[*onnxpb.GraphProto]*onnxpb.GraphProto{}
			}
			changed[raw.Of(sub)] = body
		}
	}
	return changed
}

// node gives a node its new names and subgraphs.
func (a *application) node(g *model.Graph, n *onnxpb.NodeProto, bodies map[*onnxpb.GraphProto]*onnxpb.GraphProto) *onnxpb.NodeProto {
	if len(a.forwards) > 0 {
		rename := func(name string) string { return a.nameIn(g, name) }
		inputs, outputs := mapped(n.GetInput(), rename), mapped(n.GetOutput(), rename)
		if !slices.Equal(inputs, n.GetInput()) || !slices.Equal(outputs, n.GetOutput()) {
			n = raw.Shallow(n)
			n.Input, n.Output = inputs, outputs
		}
	}
	if bodies == nil {
		return n
	}
	return WithSubgraphs(n, func(old *onnxpb.GraphProto) *onnxpb.GraphProto {
		if body := bodies[old]; body != nil {
			return body
		}
		return old
	})
}

// WithSubgraphs returns a node with each of its subgraphs replaced. It is the very same node if none changes.
func WithSubgraphs(n *onnxpb.NodeProto, change func(*onnxpb.GraphProto) *onnxpb.GraphProto) *onnxpb.NodeProto {
	for i, old := range n.GetAttribute() {
		graphs := slices.Clone(graphsOf(old))
		for j := range graphs {
			graphs[j] = change(graphs[j])
		}
		if slices.Equal(graphs, graphsOf(old)) {
			continue
		}
		attribute := raw.Shallow(old)
		if old.GetG() != nil {
			attribute.G = graphs[0]
		} else {
			attribute.Graphs = graphs
		}
		n = raw.Shallow(n)
		n.Attribute = raw.Replace(n.GetAttribute(), i, attribute)
	}
	return n
}

// sweep removes what the changes have left without a reader, with its declarations. What had none before stays.
func (a *application) sweep(g *model.Graph, now *onnxpb.GraphProto) {
	isRead := make(map[string]bool, 2*len(now.GetNode()))
	for _, out := range now.GetOutput() {
		isRead[out.GetName()] = true
	}
	wasUnread := func(name string) bool {
		v, isOld := g.Value(name)
		return isOld && !v.IsUsed()
	}
	isKept := func(name string) bool { return isRead[name] && name != "" || a.pinned[name] }
	isDefined := make(map[string]bool, len(isRead))
	var nodes []*onnxpb.NodeProto
	for _, n := range slices.Backward(now.GetNode()) {
		wasDead := !slices.ContainsFunc(n.GetOutput(), func(name string) bool { return name != "" && !wasUnread(name) })
		if slices.ContainsFunc(n.GetOutput(), isKept) || wasDead {
			nodes = append(nodes, n)
			noteReads(n, isRead)
			for _, name := range n.GetOutput() {
				isDefined[name] = true
			}
		}
	}
	slices.Reverse(nodes)
	for _, annotation := range now.GetQuantizationAnnotation() {
		for _, parameter := range annotation.GetQuantParameterTensorNames() {
			isRead[parameter.GetValue()] = true
		}
	}
	now.Node, now.Initializer = nodes, raw.Without(now.GetInitializer(), func(t *onnxpb.TensorProto) bool {
		v, isOld := g.Value(t.GetName())
		isDefined[t.GetName()] = isKept(t.GetName()) || wasUnread(t.GetName()) || isOld && v.IsWeight() && !IsConstant(v)
		return !isDefined[t.GetName()]
	})
	for _, t := range now.GetSparseInitializer() {
		isDefined[t.GetValues().GetName()] = true
	}
	isGone := func(name string) bool {
		v, isOld := g.Value(name)
		return isOld && v.Graph() == g && !isDefined[name] && (v.IsWeight() || !v.IsInput())
	}
	declaresGone := func(info *onnxpb.ValueInfoProto) bool { return isGone(info.GetName()) }
	now.Input, now.ValueInfo = raw.Without(now.GetInput(), declaresGone), raw.Without(now.GetValueInfo(), declaresGone)
	now.QuantizationAnnotation = raw.Without(now.GetQuantizationAnnotation(), func(q *onnxpb.TensorAnnotation) bool { return isGone(q.GetTensorName()) })
}
