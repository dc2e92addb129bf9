package train

import (
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// constantCandidates returns the floating-point tensors of the main graph's Constant nodes, except excluded scalars.
//
// Some exporters store all weights in Constant nodes. If the model has trainable initializers, a Constant is probably a true constant,
// so it is trained by default only as a layer's weight or bias. PyTorch never exports a parameter as a Constant.
func constantCandidates(m *model.Model, hasInitializers bool) (list []Candidate) {
	for n := range m.Graph().Nodes() {
		v, t, isConstant := constantTensor(n)
		if !isConstant || !t.Elem().IsFloat() || v.IsOutput() {
			continue
		}
		usage := usageOf(v)
		excluded := usage.exclusion(v, t)
		switch {
		case t.Len() == 1 && excluded != exclusion{}:
			continue
		case excluded != exclusion{}:
		case hasInitializers && (!usage.inLayer || m.Header().ProducerName == "pytorch"):
			excluded = excludeConstant
		case looksLikeMask(t):
			excluded = excludeTable
		}
		list = append(list, Candidate{v.Name(), t, excluded.reason, excluded.isStrict})
	}
	return list
}

// constantTensor returns the output and the tensor of a Constant node that this package did not add.
func constantTensor(n model.Node) (v model.Value, t model.Tensor, isConstant bool) {
	if !n.IsConstant() || Added(n) {
		return v, t, false
	}
	v, named := n.Output(0)
	a, given := n.Attribute("value")
	if !named || !given || len(a.Tensors()) != 1 {
		return v, t, false
	}
	producer, _, _ := v.Producer()
	return v, a.Tensors()[0], producer == n
}

// looksLikeMask reports whether the first elements of a tensor include a large negative number, as an attention mask does.
func looksLikeMask(t model.Tensor) bool {
	const sample, maskThreshold = 4096, -1e4
	values, _ := t.Floats(sample) // an unreadable tensor does not count as a mask
	return slices.ContainsFunc(values, func(v float64) bool { return v <= maskThreshold })
}

// constantsToInitializers turns Constant nodes into initializers if any selected weight is a Constant. It also moves every Constant
// that is trained by default, because [constantCandidates] would exclude those once the model has initializers.
func constantsToInitializers(m *model.Model, weights []string) (_ *model.Model, notes []string) {
	isConstant := func(name string) bool {
		v, _ := m.Graph().Value(name)
		n, _, computed := v.Producer()
		return computed && n.IsConstant()
	}
	if !slices.ContainsFunc(weights, isConstant) {
		return m, nil
	}
	g, chosen, moved := raw.Shallow(raw.Of(m.Graph())), setOf(weights), map[*onnxpb.NodeProto]bool{}
	for _, c := range Candidates(m) {
		if isConstant(c.Name) && (chosen[c.Name] || c.Excluded == "") {
			v, _ := m.Graph().Value(c.Name)
			n, _, _ := v.Producer()
			g.Initializer, moved[raw.Of(n)] = append(g.Initializer, renamed(raw.Of(c.Data), c.Name)), true
		}
	}
	g.Node = raw.Without(g.GetNode(), func(n *onnxpb.NodeProto) bool { return moved[n] })
	note := "Moved " + display.Plural(len(moved), "weight") +
		" from Constant nodes to initializers, where they stay after `training strip`."
	return m.Graph().Rewrite(raw.NewRef(g)), []string{note}
}
