package pane

import (
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// dimSizesAction returns the key that sets trial sizes for symbolic dimensions.
func dimSizesAction(app ui.App) ui.Action {
	return ui.Bind("D", "try sizes", "Try sizes for the symbolic dimensions, without editing the model", func() { editDimSizes(app) })
}

func editDimSizes(app ui.App) {
	sizes := dialog.NewDimFields(app.State().Model(), app.State().DimSizes, "any")
	fields := sizes.Fields("Leave it empty to keep the dimension symbolic.")
	if len(fields) == 0 {
		app.ShowInfo("No input of this model has a symbolic dimension")
		return
	}
	form := &dialog.Form{Title: "Try sizes", SubmitLabel: "try", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		dimSizes, err := sizes.Value()
		try := func() {
			app.State().DimSizes = dimSizes
			app.Analyse()
		}
		return dialog.Plan{Do: try, Note: "Shapes and costs are shown for these sizes. The model is not edited."}, err
	}
	form.Open(app, 0)
}
