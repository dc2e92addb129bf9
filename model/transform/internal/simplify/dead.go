package simplify

import (
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/patch"
)

func removeDeadCode(s *state) {
	var removed edit.Unused
	s.next, removed = edit.Prune(s.model)
	s.changes = len(removed.Nodes) + len(removed.Weights) + len(removed.Functions)
}

func constantToInitializer(s *state, n op.Node) bool {
	if !n.IsConstant() || !patch.FoldsToWeight(output(n)) {
		return false
	}
	t, isDense := tensorOfConstant(n)
	if isDense {
		s.patch.Fold(n.Node, raw.Of(t))
	}
	return isDense
}

// inlineConstantIfs replaces each If with a constant condition by the taken branch. It handles only the outermost of nested Ifs in one
// pass, because inlining copies the nested nodes.
func inlineConstantIfs(s *state) {
	var visit func(g *model.Graph)
	visit = func(g *model.Graph) {
		for n := range g.Nodes() {
			if branch := s.takenBranch(n); branch != nil && !s.protected[n] {
				s.patch.Inline(n, branch)
				s.changes++
				continue
			}
			for _, sub := range n.Subgraphs() {
				visit(sub)
			}
		}
	}
	visit(s.model.Graph())
	for _, f := range s.model.Functions() {
		visit(f.Body())
	}
}

// takenBranch returns the branch that an If takes in every run, or nil.
func (s *state) takenBranch(node model.Node) *model.Graph {
	if node.OpType() != "If" {
		return nil
	}
	n, isStandard := asStandardNode(node)
	if !isStandard || input(n, 0) == noValue {
		return nil
	}
	condition, fixed := dim.Ints(s.types().Symbolic(input(n, 0)).Integers)
	if !fixed || len(condition) != 1 {
		return nil
	}
	for _, g := range n.Subgraphs() {
		isTaken := g.Label() == map[bool]string{true: "then_branch", false: "else_branch"}[condition[0] != 0]
		if isTaken && g.NumOutputs() == n.NumOutputs() && g.NumDeclaredInputs() == 0 &&
			len(raw.Of(g).GetSparseInitializer()) == 0 && definesOutputs(g) {
			return g
		}
	}
	return nil
}

func definesOutputs(g *model.Graph) bool {
	for _, port := range g.Outputs() {
		if _, defined := g.Value(port.Name); !defined {
			return false
		}
	}
	return true
}
