package pane

import (
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// sizesAction returns the key that tries sizes for named dims.
func sizesAction(app ui.App) ui.Action {
	return ui.Do("D", "try sizes", "See shapes and costs at real sizes, without editing the model", func() { trySizes(app) })
}

func trySizes(app ui.App) {
	sizes := dialog.NewSizes(app.State().Model(), app.State().Sizes, "any")
	fields := sizes.Fields("Leave it empty to keep the name.")
	if len(fields) == 0 {
		app.Say("No input of this model has a named dim")
		return
	}
	form := &dialog.Form{Title: "Try sizes", Verb: "try", Fields: func() []dialog.Field { return fields }}
	form.Plan = func() (dialog.Plan, error) {
		tried, err := sizes.Value()
		try := func() {
			app.State().Sizes = tried
			app.Analyse()
		}
		return dialog.Plan{Do: try, Note: "Only what is shown changes, not the model."}, err
	}
	form.Open(app, 0)
}
