package ui

import (
	"slices"

	"onnxtui/model"
)

// Marks is the multi-selection: the nodes that edit keys act on instead of the node under the cursor. Marks belong to one snapshot, so an
// edit clears them. The zero value is empty.
type Marks struct {
	nodes    []model.Node
	isMarked map[model.Node]bool

	// query selects exactly these nodes in a command, or is "".
	query string
}

// NewMarks marks some nodes. The query may be "".
func NewMarks(nodes []model.Node, query string) Marks {
	marks := Marks{nodes, make(map[model.Node]bool, len(nodes)), query}
	for _, n := range nodes {
		marks.isMarked[n] = true
	}
	return marks
}

// Marked returns the marked nodes, and a query for them or "".
func (s *State) Marked() (nodes []model.Node, query string) {
	if len(s.Marks.nodes) == 0 || s.Marks.nodes[0].Graph().Model() != s.Model() {
		return nil, ""
	}
	return s.Marks.nodes, s.Marks.query
}

// IsMarked reports whether a node is marked.
func (s *State) IsMarked(n model.Node) bool { return s.Marks.isMarked[n] }

// ToggleMarks marks some nodes, or unmarks them if all are marked.
func (s *State) ToggleMarks(nodes ...model.Node) {
	marked, _ := s.Marked()
	toggled := NewMarks(nodes, "").isMarked
	unmarked := slices.DeleteFunc(slices.Clone(nodes), s.IsMarked)
	if len(unmarked) == 0 {
		marked = slices.DeleteFunc(slices.Clone(marked), func(n model.Node) bool { return toggled[n] })
	}
	s.Marks = NewMarks(slices.Concat(marked, unmarked), "")
}
