package simplify

import (
	"cmp"
	"slices"

	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/internal/patch"
)

// A subgraph may contain a node with mismatched shapes. The model still runs as long as that subgraph is never executed. But if the
// upstream nodes are simplified, onnx's checker and onnxruntime detect the mismatch and reject the whole model.

// shapeErrorOutputs returns an output name for each node in a subgraph whose input shapes do not match.
func (s *state) shapeErrorOutputs() (names []string) {
	hasSubgraphs, undecided := false, patch.New(s.model)
	for g := range s.model.Graphs() {
		for n := range g.Nodes() {
			hasSubgraphs = hasSubgraphs || len(n.Subgraphs()) > 0
			// Inference skips a branch that it knows is never taken, so hide the condition.
			if opNode, _ := asStandardNode(n); s.takenBranch(n) != nil {
				undecided.Replace(n, copyOf(opNode, []string{undecided.Fresh("condition")}))
			}
		}
	}
	if !hasSubgraphs {
		return nil
	}
	probe := s
	if m := undecided.Apply(); m != s.model {
		probe = &state{ctx: s.ctx}
		probe.setModel(m)
	}
	for _, c := range probe.types().Conflicts() {
		if c.Conditional && c.Cause == infer.ShapeMismatch {
			names = append(names, cmp.Or(c.Node.Outputs()...))
		}
	}
	return names
}

// upstreamNodes returns the producers of the named values in any graph, and all nodes that those producers depend on.
func upstreamNodes(m *model.Model, names []string) map[model.Node]bool {
	var next []model.Value
	for _, name := range names {
		for g := range m.Graphs() {
			if v, isDefined := g.Value(name); isDefined && v.Graph() == g {
				next = append(next, v)
			}
		}
	}
	nodes := map[model.Node]bool{}
	for len(next) > 0 {
		v := next[len(next)-1]
		next = next[:len(next)-1]
		n, _, isComputed := v.Producer()
		if !isComputed && v.IsInput() {
			n, isComputed = v.Graph().Owner()
		}
		if !isComputed || nodes[n] {
			continue
		}
		nodes[n], next = true, append(next, n.Captures()...)
		for slot := range n.NumInputs() {
			if operand, given := n.Input(slot); given {
				next = append(next, operand)
			}
		}
		for _, g := range n.Subgraphs() {
			for _, port := range g.Outputs() {
				if result, isDefined := g.Value(port.Name); isDefined {
					next = append(next, result)
				}
			}
		}
	}
	return nodes
}

// union returns the names of both lists, sorted and without duplicates.
func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
