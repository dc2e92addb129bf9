package tui

import (
	"slices"

	"onnxtui/tui/internal/pane"
	"onnxtui/tui/internal/runpane"
	"onnxtui/tui/internal/ui"
)

// A paneKind is one entry of the tab bar. Its position is its digit.
type paneKind struct {
	title, short string
	create       func(ui.App) ui.Pane
}

func paneKinds() []paneKind {
	return []paneKind{
		{"Overview", "Overview", pane.NewOverview},
		{"Nodes", "Nodes", pane.NewNodes},
		{"Graph", "Graph", pane.NewGraph},
		{"Initializers", "Weights", pane.NewInitializers},
		{"Opsets", "Opsets", pane.NewOpsets},
		{"Metadata", "Meta", pane.NewMetadata},
		{ui.TrainingPane, "Train", pane.NewTraining},
		{"Problems", "Problems", pane.NewProblems},
		{ui.RunPane, ui.RunPane, runpane.New},
	}
}

type openPane struct {
	paneKind
	ui.Pane
	current bool // it has been refreshed since the state last changed
}

func (r *root) resetPanes() {
	r.panes, r.active, r.trail = nil, 0, trail{}
	for _, kind := range paneKinds() {
		r.panes = append(r.panes, openPane{paneKind: kind, Pane: kind.create(r)})
	}
}

// changed has each pane refreshed before its next use.
func (r *root) changed() {
	for i := range r.panes {
		r.panes[i].current = false
	}
}

func (r *root) pane(i int) ui.Pane {
	p := &r.panes[i]
	if !p.current {
		p.current = true
		p.Refresh()
	}
	return p.Pane
}

// activate turns to a pane, which moves to the selection if it can show that.
func (r *root) activate(i int) {
	r.active, r.panes[i].current, r.trail.warm = i, false, false
	if guide, ok := r.pane(i).(ui.Guide); ok {
		guide.Show(r.state.Selected)
	}
}

func (r *root) show(title string) {
	r.activate(slices.IndexFunc(r.panes, func(p openPane) bool { return p.title == title }))
}

func (r *root) Shows(title string) bool { return r.panes[r.active].title == title }
