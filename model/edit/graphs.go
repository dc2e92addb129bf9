package edit

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A graphChange modifies p and reports whether it changed anything. p is a shallow copy of g whose subgraphs are already changed.
type graphChange func(g *model.Graph, p *onnxpb.GraphProto) bool

// changeGraphs changes root and its subgraphs in one pass.
func changeGraphs(root *model.Graph, change graphChange) *model.Model {
	if p := changedGraph(root, change); p != raw.Of(root) {
		return root.Rewrite(raw.NewRef(p))
	}
	return root.Model()
}

// changeAll is like changeGraphs for the main graph, the functions and the training info.
func changeAll(m *model.Model, change graphChange) *model.Model {
	root, changed := raw.Shallow(raw.Of(m).Root), false
	changing := func(g *model.Graph) *onnxpb.GraphProto {
		if g == nil {
			return nil
		}
		p := changedGraph(g, change)
		changed = changed || p != raw.Of(g)
		return p
	}
	root.Graph = changing(m.Graph())
	root.Functions, root.TrainingInfo = slices.Clone(root.GetFunctions()), slices.Clone(root.GetTrainingInfo())
	for i, f := range m.Functions() {
		if body := changing(f.Body()); body != raw.Of(f.Body()) {
			root.Functions[i] = raw.FunctionWith(raw.Of(f), body)
		}
	}
	for i, info := range m.TrainingInfo() {
		p := raw.Shallow(raw.Of(info))
		p.Initialization, p.Algorithm = changing(info.Initialization), changing(info.Algorithm)
		if p.GetInitialization() != raw.Of(info).GetInitialization() || p.GetAlgorithm() != raw.Of(info).GetAlgorithm() {
			root.TrainingInfo[i] = p
		}
	}
	if !changed {
		return m
	}
	return model.Index(raw.Of(m).WithRoot(root), m)
}

// changeEach replaces each item of a list with the result of change, and drops the item if the result is nil. It copies
// the list before the first change, and reports whether anything changed.
func changeEach[M comparable](list *[]M, change func(i int, item M) M) (changed bool) {
	var none M
	var now []M
	for i, item := range *list {
		next := change(i, item)
		if !changed && next != item {
			now, changed = append(make([]M, 0, len(*list)), (*list)[:i]...), true
		}
		if changed && next != none {
			now = append(now, next)
		}
	}
	if changed {
		*list = now
	}
	return changed
}

// drop removes the unwanted items from a copy of the list, and reports whether there were any.
func drop[M comparable](list *[]M, unwanted func(i int, item M) bool) bool {
	return changeEach(list, func(i int, item M) (kept M) {
		if !unwanted(i, item) {
			kept = item
		}
		return kept
	})
}

// anyOf is || without the short circuit.
func anyOf(changes ...bool) bool { return slices.Contains(changes, true) }

func changedGraph(g *model.Graph, change graphChange) *onnxpb.GraphProto {
	p, changed := raw.Shallow(raw.Of(g)), false
	for sub := range g.Graphs() {
		owner, _ := sub.Owner()
		if owner.Graph() != g {
			continue
		}
		if body := changedGraph(sub, change); body != raw.Of(sub) {
			if !changed {
				p.Node, changed = slices.Clone(p.GetNode()), true
			}
			p.Node[owner.Index()] = withSubgraph(p.GetNode()[owner.Index()], raw.Of(sub), body)
		}
	}
	if change(g, p) || changed {
		return p
	}
	return raw.Of(g)
}

func withSubgraph(node *onnxpb.NodeProto, old, body *onnxpb.GraphProto) *onnxpb.NodeProto {
	node = raw.Shallow(node)
	for i, a := range node.GetAttribute() {
		if a.GetG() == old {
			node.Attribute = changeItem(node.GetAttribute(), i, func(a *onnxpb.AttributeProto) { a.G = body })
		}
		for j, item := range a.GetGraphs() {
			if item == old {
				node.Attribute = changeItem(node.GetAttribute(), i, func(a *onnxpb.AttributeProto) {
					a.Graphs = raw.Replace(a.GetGraphs(), j, body)
				})
			}
		}
	}
	return node
}
