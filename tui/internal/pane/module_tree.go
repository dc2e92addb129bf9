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
	onReady   []func() // what waits for the outline of requested
	colouring metric.Colouring

	// rebuild lists the items again, and selects the item that find returns.
	rebuild func(find func(*outline.View) int)
}

// backgroundOutlineNodes is the node count from which an outline is built in the background.
const backgroundOutlineNodes = 4000

// ensureOutline reports whether the outline of g is available. If not, it builds the outline in the background and then calls ready.
func (f *moduleTree) ensureOutline(g *model.Graph, ready func()) bool {
	switch sorted := f.ForDrawing; {
	case f.outline != nil && f.outline.Graph == g:
		f.requested = g
		return true
	case g.NumNodes() < backgroundOutlineNodes:
		f.outline, f.requested = outline.New(g, sorted), g
		return true
	case f.requested != g:
		f.requested, f.onReady = g, nil
		f.app.Background(func(context.Context) func() {
			built := outline.New(g, sorted)
			return func() {
				if f.requested == g && g.Model() == f.app.State().Model() {
					f.outline = built
					waiting := f.onReady
					f.onReady = nil
					for _, ready := range waiting {
						ready()
					}
				} else if f.requested == g {
					f.requested = nil
				}
			}
		})
	}
	f.onReady = append(f.onReady, ready)
	return false
}

func findPlace(at ui.Place) func(*outline.View) int {
	return func(v *outline.View) int {
		i, _ := v.Find(at)
		return i
	}
}

// reveal makes a place visible. It returns the place's item, which is valid only if the view need not be rebuilt.
func (f *moduleTree) reveal(v *outline.View, at ui.Place) (item int, needsRebuild bool) {
	i, shown := v.Find(at)
	if !at.IsNode() || shown && v.Item(i).Group == nil {
		return i, false
	}
	f.Reveal(f.outline, at.Node)
	return i, true
}

func (f *moduleTree) describe(it outline.Item, page *widget.Page) {
	if detail := (describe.Page{Page: page, App: f.app}); it.Group != nil {
		detail.Group(f.outline, it.Group)
	} else {
		detail.Place(it.Place)
	}
}

func (f *moduleTree) collapseAround(it outline.Item) {
	around, nodes := f.outline.Root, 1
	switch {
	case it.Group != nil && it.Expanded:
		around = it.Group
	case it.Group != nil:
		around, nodes = it.Group, f.NumVisible(f.outline, it.Group)
	case it.IsNode():
		around = f.outline.GroupOf(it.Node)
	}
	if !f.Collapse(f.outline, around, nodes) {
		f.app.ShowInfo("Nothing to collapse: the selection is not inside a module")
		return
	}
	f.rebuild(findPlace(it.Place))
}

// itemActions returns the keys that expand and collapse the module of an item.
func (f *moduleTree) itemActions(it outline.Item) (actions []ui.Action) {
	fold := ui.Bind("-", "collapse", "Collapse the module that contains the selection", func() { f.collapseAround(it) })
	switch {
	case it.Group != nil && it.Expanded:
		return []ui.Action{fold.Or("enter", "space")}
	case it.Group != nil:
		actions = append(actions, ui.Bind("enter", "open", "Open the module", func() {
			f.Expand(f.outline, it.Group)
			f.rebuild(func(v *outline.View) int { return v.FindGroup(it.Group) })
		}).Or("space", "+", "="))
	}
	if len(f.outline.Root.Children) == 0 {
		return actions
	}
	return append(actions, fold)
}

// viewActions returns the keys that colour the nodes, group them by module and hide shape nodes.
func (f *moduleTree) viewActions(at ui.Place) []ui.Action {
	toggle := func(setting *bool) func() {
		return func() {
			*setting = !*setting
			f.rebuild(findPlace(at))
		}
	}
	return append(f.colouring.Actions(f.app.State()),
		ui.Bind("z", ui.IfElse(f.ByModule, "all nodes", "modules"), "Group the nodes by module, or show all nodes", toggle(&f.ByModule)),
		ui.Bind("H", ui.IfElse(f.HideShapeNodes, "show shape nodes", "hide shape nodes"),
			"Hide or show the nodes that only compute shapes", toggle(&f.HideShapeNodes)),
	)
}
