package pane

import (
	"context"

	"onnxtui/model"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/tint"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A foldable keeps a pane's outline, and has the keys that fold it.
type foldable struct {
	app ui.App
	outline.Folding
	outline *outline.Outline
	wanted  *model.Graph
	tint    tint.Tint

	// refold lists the items again, and selects the one that find returns.
	refold func(find func(*outline.View) int)
}

// slowOutline is the count of nodes from which outlining is left to the background.
const slowOutline = 4000

// has reports whether the outline of g is at hand. If not, ready is called when it is.
func (f *foldable) has(g *model.Graph, ready func()) bool {
	switch sorted := f.Drawn; {
	case f.outline != nil && f.outline.Graph == g:
		f.wanted = g
		return true
	case g.NumNodes() < slowOutline:
		f.outline, f.wanted = outline.New(g, sorted), g
		return true
	case f.wanted != g:
		f.wanted = g
		f.app.Background(func(context.Context) func() {
			made := outline.New(g, sorted)
			return func() {
				if f.wanted == g && g.Model() == f.app.State().Model() {
					f.outline = made
					ready()
				} else if f.wanted == g {
					f.wanted = nil
				}
			}
		})
	}
	return false
}

func finding(at ui.Place) func(*outline.View) int {
	return func(v *outline.View) int {
		i, _ := v.Find(at)
		return i
	}
}

// reveal unfolds what it takes to see a place, and returns its item if that took nothing.
func (f *foldable) reveal(v *outline.View, at ui.Place) (item int, refolded bool) {
	i, shown := v.Find(at)
	if !at.IsNode() || shown && v.Item(i).Group == nil {
		return i, false
	}
	f.Reveal(f.outline, at.Node)
	return i, true
}

func (f *foldable) describe(it outline.Item, page *widget.Page) {
	if detail := (describe.Page{Page: page, App: f.app}); it.Group != nil {
		detail.Group(f.outline, it.Group)
	} else {
		detail.Place(it.Place)
	}
}

func (f *foldable) close(it outline.Item) {
	around, nodes := f.outline.Root, 1
	switch {
	case it.Group != nil && it.Open:
		around = it.Group
	case it.Group != nil:
		around, nodes = it.Group, f.Shown(f.outline, it.Group)
	case it.IsNode():
		around = f.outline.GroupOf(it.Node)
	}
	if !f.Close(f.outline, around, nodes) {
		f.app.Say("There is no module around this to fold")
		return
	}
	f.refold(finding(it.Place))
}

// itemActions returns the keys that open and close the module of an item.
func (f *foldable) itemActions(it outline.Item) (actions []ui.Action) {
	fold := ui.Do("-", "fold", "Fold the module around this", func() { f.close(it) })
	switch {
	case it.Group != nil && it.Open:
		return []ui.Action{fold.Or("enter", "space")}
	case it.Group != nil:
		actions = append(actions, ui.Do("enter", "open", "Open the module", func() {
			f.Open(f.outline, it.Group)
			f.refold(func(v *outline.View) int { return v.FindGroup(it.Group) })
		}).Or("space", "+", "="))
	}
	if len(f.outline.Root.Children) == 0 {
		return actions
	}
	return append(actions, fold)
}

// viewActions returns the keys that fold everything and hide shape arithmetic.
func (f *foldable) viewActions(at ui.Place) []ui.Action {
	toggle := func(setting *bool) func() {
		return func() {
			*setting = !*setting
			f.refold(finding(at))
		}
	}
	return append(f.tint.Actions(f.app.State()),
		ui.Do("z", ui.Either(f.Folds, "all nodes", "modules"), "Fold by module, or show all nodes", toggle(&f.Folds)),
		ui.Do("H", ui.Either(f.HideShapes, "show shape nodes", "hide shape nodes"), "Hide or show the nodes that only compute shapes", toggle(&f.HideShapes)),
	)
}
