package surgery

import (
	"errors"

	"onnxtui/internal/app/command"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// RenameAll opens the form that renames values or nodes by a pattern.
func RenameAll(app ui.App) {
	kind, pattern, replacement := &dialog.Choice{Options: []string{"values", "nodes"}}, dialog.NewName(""), dialog.NewName("")
	replacement.Placeholder = "nothing"
	fields := []dialog.Field{
		{Label: "pattern", Hint: `A regular expression, such as ^/model/ or layer(\d+).`, Control: pattern},
		{Label: "replacement", Hint: "It takes the place of each match. $1 is the first group in brackets.", Control: replacement},
		{Label: "rename", Hint: "Values are the inputs, the weights and the outputs of nodes.", Control: kind},
	}
	form := &dialog.Form{Title: "Rename by pattern", Verb: "preview", Fields: func() []dialog.Field { return fields }}
	form.Plan = func() (dialog.Plan, error) {
		if pattern.Value() == "" {
			return dialog.Plan{}, errors.New("type a pattern")
		}
		l := command.New(ui.Either(kind.Index == 0, "value rename-all", "node rename-all"), []string{pattern.Value(), replacement.Value()})
		result, err := tried(app, l)
		plan := dialog.Plan{Lines: []command.Line{l}, IsPreviewed: true}
		if matches := result.Matches; len(matches) > 0 {
			plan.Picture = func(width, height int) []text.Line {
				return listing(len(matches), height, func(i int) text.Line { return describe.Match(matches[i], width) })
			}
		}
		return plan, err
	}
	form.Open(app, 0)
}

// tried runs a command for a form to show its result or refusal. On a model for which that would take longer than a key may,
// it returns neither.
func tried(app ui.App, l command.Line) (command.Result, error) {
	if s := app.State(); s.Summary.Nodes+s.Summary.NestedNodes > largestTried || s.Summary.Training.Objective != nil {
		return command.Result{}, nil
	}
	return l.Run(app.State().Model())
}
