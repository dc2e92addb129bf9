package pane

import (
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// nodesOf returns an item's node, or all the nodes of a module.
func (t *moduleTree) nodesOf(it outline.Item) (nodes []model.Node) {
	if it.Group != nil {
		return t.outline.NodesIn(it.Group)
	}
	if it.IsNode() {
		nodes = append(nodes, it.Node)
	}
	return nodes
}

// markAction returns the key that marks or unmarks an item, and then calls done.
func (t *moduleTree) markAction(it outline.Item, done func()) ui.Action {
	return ui.Bind("v", "mark", "Mark or unmark the node or module; edit keys then apply to all marked nodes", func() {
		t.app.State().ToggleMarks(t.nodesOf(it)...)
		done()
	})
}

// markCount returns the number of marked nodes as a label, or nil if there are none.
func markCount(s *ui.State) text.Line {
	if marked, _ := s.Marked(); len(marked) > 0 {
		return text.New(themes.Accent, "● "+display.Count(len(marked))+" marked")
	}
	return nil
}
