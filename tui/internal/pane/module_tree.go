package pane

import (
	"context"

	"onnxtui/model"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/metric"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A moduleTree holds a pane's outline, and has the keys that collapse and expand modules.
type moduleTree struct {
	app ui.App
	outline.ViewState
	outline   *outline.Outline
	requested *model.Graph
	onReady   []func() // called when the outline of requested is built
	colouring metric.Colouring

	// rebuild lists the items again, and selects the item that find returns.
	rebuild func(find func(*outline.View) int)
}

// backgroundOutlineNodes is the node count from which an outline is built in the background.
const backgroundOutlineNodes = 4000

// ensureOutline reports whether the outline of g is available. If not, it builds the outline in the background and then calls ready.
func (t *moduleTree) ensureOutline(g *model.Graph, ready func()) bool {
	switch sorted := t.ForDrawing; {
	case t.outline != nil && t.outline.Graph == g:
		t.requested = g
		return true
	case g.NumNodes() < backgroundOutlineNodes:
		t.outline, t.requested = outline.New(g, sorted), g
		return true
	case t.requested != g:
		t.requested, t.onReady = g, nil
		t.app.Background(func(context.Context) func() {
			built := outline.New(g, sorted)
			return func() {
				if t.requested == g && g.Model() == t.app.State().Model() {
					t.outline = built
					waiting := t.onReady
					t.onReady = nil
					for _, ready := range waiting {
						ready()
					}
				} else if t.requested == g {
					t.requested = nil
				}
			}
		})
	}
	t.onReady = append(t.onReady, ready)
	return false
}

func findPlace(at ui.Place) func(*outline.View) int {
	return func(v *outline.View) int {
		i, _ := v.Find(at)
		return i
	}
}

// reveal makes a place visible. It returns the place's item, which is valid only if the view need not be rebuilt.
func (t *moduleTree) reveal(v *outline.View, at ui.Place) (item int, needsRebuild bool) {
	i, shown := v.Find(at)
	if !at.IsNode() || shown && v.Item(i).Group == nil {
		return i, false
	}
	t.Reveal(t.outline, at.Node)
	return i, true
}

func (t *moduleTree) describe(it outline.Item, page *widget.Page) {
	if detail := (describe.Page{Page: page, App: t.app}); it.Group != nil {
		detail.Group(t.outline, it.Group)
	} else {
		detail.Place(it.Place)
	}
}

func (t *moduleTree) collapseAround(it outline.Item) {
	around, nodes := t.outline.Root, 1
	switch {
	case it.Group != nil && it.Expanded:
		around = it.Group
	case it.Group != nil:
		around, nodes = it.Group, t.NumVisible(t.outline, it.Group)
	case it.IsNode():
		around = t.outline.GroupOf(it.Node)
	}
	if !t.Collapse(t.outline, around, nodes) {
		t.app.ShowInfo("Nothing to collapse: the selection is not inside a module")
		return
	}
	t.rebuild(findPlace(it.Place))
}

// itemActions returns the keys that expand and collapse the module of an item.
func (t *moduleTree) itemActions(it outline.Item) (actions []ui.Action) {
	collapse := ui.Bind("-", "collapse", "Collapse the module that contains the selection", func() { t.collapseAround(it) })
	switch {
	case it.Group != nil && it.Expanded:
		return []ui.Action{collapse.Or("enter", "space")}
	case it.Group != nil:
		actions = append(actions, ui.Bind("enter", "expand", "Expand the module", func() {
			t.Expand(t.outline, it.Group)
			t.rebuild(func(v *outline.View) int { return v.FindGroup(it.Group) })
		}).Or("space", "+", "="))
	}
	if len(t.outline.Root.Children) == 0 {
		return actions
	}
	return append(actions, collapse)
}

// viewActions returns the keys that colour the nodes, group them by module and hide shape nodes.
func (t *moduleTree) viewActions(at ui.Place) []ui.Action {
	toggle := func(setting *bool) func() {
		return func() {
			*setting = !*setting
			t.rebuild(findPlace(at))
		}
	}
	return append(t.colouring.Actions(t.app.State()),
		ui.Bind("z", ui.IfElse(t.ByModule, "all nodes", "modules"), "Group the nodes by module, or show all nodes", toggle(&t.ByModule)),
		ui.Bind("H", ui.IfElse(t.HideShapeNodes, "show shape nodes", "hide shape nodes"),
			"Hide or show the nodes that only compute shapes", toggle(&t.HideShapeNodes)),
	)
}
