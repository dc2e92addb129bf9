package pane

import (
	"strconv"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model/infer"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// sizesAction returns the key that tries sizes for named dims.
func sizesAction(app ui.App) ui.Action {
	return ui.Do("D", "try sizes", "See shapes and costs at real sizes, without editing the model", func() { trySizes(app) })
}

func trySizes(app ui.App) {
	m := app.State().Model()
	names := infer.DimNames(m)
	if len(names) == 0 {
		app.Say("No input of this model has a named dim")
		return
	}
	var fields []dialog.Field
	var words []*dialog.Word
	for _, name := range names {
		word := dialog.NewWord("")
		if size, ok := app.State().Sizes[name]; ok {
			word = dialog.NewWord(strconv.FormatInt(size, 10))
		}
		word.Placeholder = "any"
		fields, words = append(fields, dialog.Field{Label: name, Hint: "Leave it empty to keep the name.", Control: word}), append(words, word)
	}
	form := &dialog.Form{Title: "Try sizes", Verb: "try", Fields: func() []dialog.Field { return fields }}
	form.Plan = func() (dialog.Plan, error) {
		var assignments []string
		for i, word := range words {
			if size := strings.TrimPrefix(strings.TrimSpace(word.Value()), names[i]+"="); size != "" {
				assignments = append(assignments, names[i]+"="+size)
			}
		}
		sizes, err := command.ParseDims(m, assignments)
		try := func() {
			app.State().Sizes = sizes
			app.Analyse()
		}
		return dialog.Plan{Do: try, Note: "Only what is shown changes, not the model."}, err
	}
	form.Open(app, 0)
}
