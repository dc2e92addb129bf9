package patch

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// An applier builds the next snapshot from a patch.
type applier struct {
	*Patch

	// usedByTraining holds the names that the training info mentions.
	usedByTraining   map[string]bool
	addsInitializers bool
}

// Apply returns the next snapshot, or the same one if the patch is empty. The patch must not be used again.
func (p *Patch) Apply() *model.Model {
	if len(p.graphs) == 0 && len(p.rootEdits) == 0 {
		return p.model
	}
	a, old := &applier{Patch: p, usedByTraining: namesUsedByTraining(p.model)}, raw.Of(p.model).Root
	root := raw.Shallow(old)
	root.Graph = a.applyToGraph(p.model.Graph())
	root.Functions, root.TrainingInfo = slices.Clone(old.GetFunctions()), slices.Clone(old.GetTrainingInfo())
	for i, f := range p.model.Functions() {
		if body := a.applyToGraph(f.Body()); body != raw.Of(f.Body()) {
			root.Functions[i] = raw.FunctionWith(raw.Of(f), body)
		}
	}
	for i, info := range p.model.TrainingInfo() {
		updated := raw.Shallow(raw.Of(info))
		updated.Initialization, updated.Algorithm = a.applyToGraph(info.Initialization), a.applyToGraph(info.Algorithm)
		if updated.GetInitialization() != raw.Of(info).GetInitialization() || updated.GetAlgorithm() != raw.Of(info).GetAlgorithm() {
			root.TrainingInfo[i] = updated
		}
	}
	if a.addsInitializers {
		UnlistWeights(root)
	}
	for _, edit := range p.rootEdits {
		edit(root)
	}
	p.tree.Root = root
	return model.Index(p.tree, p.model)
}

func namesUsedByTraining(m *model.Model) map[string]bool {
	names := map[string]bool{}
	for _, info := range m.TrainingInfo() {
		for _, b := range append(info.InitializationBindings(), info.UpdateBindings()...) {
			names[b.Key], names[b.Value] = true, true
		}
		for _, n := range raw.Of(info).GetAlgorithm().GetNode() {
			collectInputNames(n, names)
		}
	}
	return names
}

// applyToGraph returns the patched graph, or the same pointer if nothing in the graph changes.
func (a *applier) applyToGraph(g *model.Graph) *onnxpb.GraphProto {
	if g == nil {
		return nil
	}
	old, changes := raw.Of(g), a.graphs[g]
	if changes == nil {
		changes = &graphPatch{}
	}
	nodes := make([]*onnxpb.NodeProto, 0, len(old.GetNode())+len(changes.prepended))
	for _, n := range changes.prepended {
		nodes = append(nodes, a.applyToNode(g, n, nil))
	}
	for n := range g.Nodes() {
		bodies := a.changedSubgraphs(n)
		with, isReplaced := changes.replaced[n.Index()]
		if !isReplaced {
			nodes = append(nodes, a.applyToNode(g, raw.Of(n), bodies))
		}
		for _, replacement := range with {
			nodes = append(nodes, a.applyToNode(g, replacement, bodies))
		}
	}
	if a.graphs[g] == nil && slices.Equal(nodes, old.GetNode()) {
		return old
	}
	updated := raw.Shallow(old)
	updated.Node, updated.Initializer = nodes, slices.Concat(old.GetInitializer(), changes.newInitializers)
	for i, t := range updated.GetInitializer() {
		if changed := changes.changedInitializers[t.GetName()]; changed != nil {
			updated.Initializer[i] = changed
		} else if i >= len(old.GetInitializer()) && len(a.renames) > 0 {
			updated.Initializer[i] = withName(t, a.nameIn(g, t.GetName()))
		}
	}
	for _, edit := range changes.edits {
		edit(updated)
	}
	a.removeDead(g, updated)
	isNew := func(t *onnxpb.TensorProto) bool {
		v, isOld := g.Value(t.GetName())
		return !isOld || !v.IsWeight()
	}
	a.addsInitializers = a.addsInitializers || len(changes.newInitializers) > 0 && slices.ContainsFunc(updated.GetInitializer(), isNew)
	return updated
}

// changedSubgraphs returns a node's patched subgraphs, keyed by the old messages. It omits unchanged subgraphs.
func (a *applier) changedSubgraphs(n model.Node) (changed map[*onnxpb.GraphProto]*onnxpb.GraphProto) {
	for _, sub := range n.Subgraphs() {
		if body := a.applyToGraph(sub); body != raw.Of(sub) {
			if changed == nil {
				changed = map[*onnxpb.GraphProto]*onnxpb.GraphProto{}
			}
			changed[raw.Of(sub)] = body
		}
	}
	return changed
}

// applyToNode returns a node with its new value names and subgraphs.
func (a *applier) applyToNode(g *model.Graph, n *onnxpb.NodeProto, bodies map[*onnxpb.GraphProto]*onnxpb.GraphProto) *onnxpb.NodeProto {
	if len(a.replacements) > 0 {
		rename := func(name string) string { return a.nameIn(g, name) }
		inputs, outputs := mapNames(n.GetInput(), rename), mapNames(n.GetOutput(), rename)
		if !slices.Equal(inputs, n.GetInput()) || !slices.Equal(outputs, n.GetOutput()) {
			n = WithNames(n, inputs, outputs)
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

// WithSubgraphs returns a node with each subgraph replaced by the result of change. It returns n itself if no subgraph changes.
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

// removeDead removes the nodes, initializers and declarations that the patch made dead. Those that were dead before the patch stay.
func (a *applier) removeDead(g *model.Graph, updated *onnxpb.GraphProto) {
	isUsed := make(map[string]bool, 2*len(updated.GetNode()))
	for _, out := range updated.GetOutput() {
		isUsed[out.GetName()] = true
	}
	wasUnused := func(name string) bool {
		v, isOld := g.Value(name)
		return isOld && !v.IsUsed()
	}
	isKept := func(name string) bool { return isUsed[name] && name != "" || a.usedByTraining[name] }
	isDefined := make(map[string]bool, len(isUsed))
	var nodes []*onnxpb.NodeProto
	for _, n := range slices.Backward(updated.GetNode()) {
		wasDead := !slices.ContainsFunc(n.GetOutput(), func(name string) bool { return name != "" && !wasUnused(name) })
		if slices.ContainsFunc(n.GetOutput(), isKept) || wasDead {
			nodes = append(nodes, n)
			collectInputNames(n, isUsed)
			for _, name := range n.GetOutput() {
				isDefined[name] = true
			}
		}
	}
	slices.Reverse(nodes)
	for _, annotation := range updated.GetQuantizationAnnotation() {
		for _, parameter := range annotation.GetQuantParameterTensorNames() {
			isUsed[parameter.GetValue()] = true
		}
	}
	updated.Node, updated.Initializer = nodes, raw.Without(updated.GetInitializer(), func(t *onnxpb.TensorProto) bool {
		v, isOld := g.Value(t.GetName())
		isDefined[t.GetName()] = isKept(t.GetName()) || wasUnused(t.GetName()) || isOld && v.IsWeight() && !IsConstant(v)
		return !isDefined[t.GetName()]
	})
	for _, t := range updated.GetSparseInitializer() {
		isDefined[t.GetValues().GetName()] = true
	}
	isRemoved := func(name string) bool {
		v, isOld := g.Value(name)
		return isOld && v.Graph() == g && !isDefined[name] && (v.IsWeight() || !v.IsInput())
	}
	declaresRemoved := func(info *onnxpb.ValueInfoProto) bool { return isRemoved(info.GetName()) }
	updated.Input = raw.Without(updated.GetInput(), declaresRemoved)
	updated.ValueInfo = raw.Without(updated.GetValueInfo(), declaresRemoved)
	updated.QuantizationAnnotation = raw.Without(updated.GetQuantizationAnnotation(), func(q *onnxpb.TensorAnnotation) bool {
		return isRemoved(q.GetTensorName())
	})
}
