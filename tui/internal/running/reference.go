package running

import (
	"path/filepath"

	"onnxtui/model"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// BeforeEdit returns the model as it was before an edit. Edits are counted from 1.
func BeforeEdit(s *ui.State, edit int) *ui.Reference {
	title := "the model before the edit `" + s.Document.Steps()[edit-1].Lines[0].Command.Name + "`"
	return &ui.Reference{Title: title, Model: s.Document.At(edit - 1).Model()}
}

// ChooseReference asks what to compare the model's values with.
func ChooseReference(app ui.App) {
	type choice struct {
		label  string
		choose func()
	}
	s := app.State()
	compareWith := func(reference *ui.Reference) choice {
		return choice{reference.Title, func() { CompareWith(app, reference) }}
	}
	choices := []choice{{"another file…", func() { pickReference(app) }}}
	if applied := len(s.Document.History()); applied > 0 {
		choices = append(choices, compareWith(BeforeEdit(s, applied)))
		if applied > 1 {
			choices = append(choices, compareWith(&ui.Reference{Title: "the model as it was opened", Model: s.Document.At(0).Model()}))
		}
	}
	choices = append(choices, compareWith(&ui.Reference{Title: "this model on the other engine"}))
	if s.Run.Reference != nil {
		choices = append(choices, choice{"nothing", func() {
			s.Run.View = ui.ValuesView
			SetReference(app, nil)
		}})
	}
	dialog.ChooseByLabel(app, "Compare the values with", choices, func(c choice) string { return c.label }, func(c choice) { c.choose() })
}

func pickReference(app ui.App) {
	dialog.PickModel(app, "Compare the values with", func(path string, other *model.Model) {
		CompareWith(app, &ui.Reference{Title: filepath.Base(path), Model: other})
	})
}

// ReferenceName names the reference for use in a sentence. run.Reference must not be nil.
func ReferenceName(run *ui.Run) string {
	if run.Reference.Model == nil && run.Recording != nil {
		return EngineName(!RanOnRuntime(run.Recording))
	}
	return run.Reference.Title
}
