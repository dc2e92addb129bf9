package outline

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"onnxtui/model"
)

// A ViewState records which modules the user has expanded and which nodes are hidden. It is keyed by module path, so it survives edits.
type ViewState struct {
	ByModule       bool // if false, all groups are expanded
	HideShapeNodes bool

	// ForDrawing omits constants and the header rows of expanded groups, and puts graph inputs and outputs beside their nodes.
	ForDrawing bool

	expanded    map[string]bool
	initialized map[string]bool // the graphs for which the initial groups have been expanded
}

func (s *ViewState) maxVisibleKind() nodeKind {
	switch {
	case s.HideShapeNodes:
		return dataNode
	case s.ForDrawing:
		return shapeNode
	}
	return constantNode
}

// NumVisible returns how many nodes of a group are not hidden.
func (s *ViewState) NumVisible(o *Outline, g *Group) int {
	return int(o.countBefore[s.maxVisibleKind()][g.End] - o.countBefore[s.maxVisibleKind()][g.First])
}

// NumHidden returns how many shape nodes are hidden.
func (s *ViewState) NumHidden(o *Outline) int {
	if !s.HideShapeNodes {
		return 0
	}
	return int(o.countBefore[shapeNode][o.Root.End] - o.countBefore[dataNode][o.Root.End])
}

func (s *ViewState) isCollapsed(o *Outline, g *Group) bool {
	return s.ByModule && !s.expanded[g.Path] && s.NumVisible(o, g) > 1
}

// Expand expands a group, and any child group that contains all of its visible nodes.
func (s *ViewState) Expand(o *Outline, g *Group) {
	s.expanded[g.Path] = true
	if i := slices.IndexFunc(g.Children, func(child *Group) bool { return s.NumVisible(o, child) == s.NumVisible(o, g) }); i >= 0 {
		s.Expand(o, g.Children[i])
	}
}

// Collapse collapses the smallest group around g, or g itself, that has more than the given number of visible nodes, and fewer than its
// parent. It reports false if there is no such group.
func (s *ViewState) Collapse(o *Outline, g *Group, nodes int) bool {
	for g.Parent != nil && (s.NumVisible(o, g) <= nodes || s.NumVisible(o, g) == s.NumVisible(o, g.Parent)) {
		g = g.Parent
	}
	if g.Parent == nil {
		return false
	}
	if !s.ByModule {
		s.expandAll(o.Root)
	}
	s.ByModule, s.expanded[g.Path] = true, false
	return true
}

func (s *ViewState) expandAll(g *Group) {
	for _, child := range g.Children {
		s.expanded[child.Path] = true
		s.expandAll(child)
	}
}

// Reveal expands groups and shows shape nodes as needed to make a node visible.
func (s *ViewState) Reveal(o *Outline, n model.Node) {
	s.HideShapeNodes = s.HideShapeNodes && o.kinds[o.position(n)] == dataNode
	for g := o.GroupOf(n); g != nil; g = g.Parent {
		s.expanded[g.Path] = true
	}
}

// initialize expands the largest modules, together with their numbered siblings, while the number of items stays small.
func (s *ViewState) initialize(o *Outline) {
	const targetItems, maxSteps = 56, 64
	if s.expanded == nil {
		s.expanded, s.initialized = map[string]bool{}, map[string]bool{}
	}
	if s.initialized[o.Graph.Path()] {
		return
	}
	s.initialized[o.Graph.Path()] = true
	defer s.collapseTraining()
	total := s.NumVisible(o, o.Root)
	for _, g := range o.Root.Children {
		if isTraining(g) {
			total -= s.NumVisible(o, g)
		}
	}
	if total <= targetItems {
		s.expandAll(o.Root)
		return
	}
	collapsed, items := s.afterExpanding(o, o.Root)
	collapsed = slices.DeleteFunc(collapsed, isTraining)
	for step := 0; step < maxSteps && len(collapsed) > 0; step++ {
		largest := slices.MaxFunc(collapsed, func(a, b *Group) int { return s.NumVisible(o, a) - s.NumVisible(o, b) })
		var siblings, rest []*Group
		for _, g := range collapsed {
			if withoutDigits(g.Path) != withoutDigits(largest.Path) {
				rest = append(rest, g)
				continue
			}
			inner, count := s.afterExpanding(o, g)
			siblings, rest, items = append(siblings, g), append(rest, inner...), items+count-1
		}
		if items > targetItems && 2*s.NumVisible(o, largest) <= total || len(largest.Children) == 0 && items > targetItems {
			return
		}
		for _, g := range siblings {
			s.expanded[g.Path] = true
		}
		collapsed = rest
	}
}

func isTraining(g *Group) bool { return strings.HasPrefix(g.Path+"/", model.TrainingDomain+"/") }

// collapseTraining shows the loss, the backward pass and the updates as one box each.
func (s *ViewState) collapseTraining() {
	maps.DeleteFunc(s.expanded, func(path string, _ bool) bool { return strings.HasPrefix(path, model.TrainingDomain+"/") })
	s.expanded[model.TrainingDomain] = true
}

// afterExpanding returns the groups that would be collapsed inside g after expanding it, and the number of items that g would then show.
func (s *ViewState) afterExpanding(o *Outline, g *Group) (collapsed []*Group, items int) {
	items = s.NumVisible(o, g)
	for _, child := range g.Children {
		if shown := s.NumVisible(o, child); shown > 1 {
			collapsed, items = append(collapsed, child), items-shown+1
		}
	}
	return collapsed, items
}

func withoutDigits(path string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, path)
}
