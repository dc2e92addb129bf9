package tui

import (
	"slices"
	"strconv"

	"onnxtui/tui/internal/pane"
	"onnxtui/tui/internal/runpane"
	"onnxtui/tui/internal/ui"
)

// A paneKind is one entry of the tab bar. Its position gives its number key.
type paneKind struct {
	title, shortTitle string
	create            func(ui.App) ui.Pane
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

// paneKey returns the number key of a pane: 1 to 9, and 0 for a tenth pane.
func paneKey(i int) string { return strconv.Itoa((i + 1) % 10) }

type openPane struct {
	paneKind
	ui.Pane
	upToDate bool // refreshed since the state last changed
}

func (r *root) resetPanes() {
	r.panes, r.active, r.jumps = nil, 0, jumpList{}
	for _, kind := range paneKinds() {
		r.panes = append(r.panes, openPane{paneKind: kind, Pane: kind.create(r)})
	}
}

// invalidatePanes makes each pane refresh before its next use.
func (r *root) invalidatePanes() {
	for i := range r.panes {
		r.panes[i].upToDate = false
	}
}

func (r *root) pane(i int) ui.Pane {
	p := &r.panes[i]
	if !p.upToDate {
		p.upToDate = true
		p.Refresh()
	}
	return p.Pane
}

// activate switches to a pane, and moves the pane's cursor to the selected place if possible.
func (r *root) activate(i int) {
	r.active, r.panes[i].upToDate, r.jumps.escGoesBack = i, false, false
	if navigator, ok := r.pane(i).(ui.Navigator); ok {
		navigator.Show(r.state.Selected)
	}
}

func (r *root) activateByTitle(title string) {
	r.activate(slices.IndexFunc(r.panes, func(p openPane) bool { return p.title == title }))
}

func (r *root) IsActivePane(title string) bool { return r.panes[r.active].title == title }
