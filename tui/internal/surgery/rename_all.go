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
	kind, pattern, replacement := &dialog.Choice{Options: []string{"values", "nodes"}}, dialog.NewTextField(""), dialog.NewTextField("")
	replacement.Placeholder = "nothing"
	fields := []dialog.Field{
		{Label: "pattern", Hint: `A regular expression, such as ^/model/ or layer(\d+).`, Control: pattern},
		{Label: "replacement", Hint: "Replaces each match. $1 is the first capture group.", Control: replacement},
		{Label: "rename", Hint: "Values are the inputs, the weights and the outputs of nodes.", Control: kind},
	}
	form := &dialog.Form{Title: "Rename by pattern", SubmitLabel: "preview", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		if pattern.Value() == "" {
			return dialog.Plan{}, errors.New("type a pattern")
		}
		l := command.New(ui.IfElse(kind.Index == 0, "value rename-all", "node rename-all"), []string{pattern.Value(), replacement.Value()})
		result, err := dryRun(app, l)
		plan := dialog.Plan{Lines: []command.Line{l}, NeedsPreview: true}
		if matches := result.Matches; len(matches) > 0 {
			plan.Draw = func(width, height int) []text.Line {
				return firstRows(len(matches), height, func(i int) text.Line { return describe.Match(matches[i], width) })
			}
		}
		return plan, err
	}
	form.Open(app, 0)
}

// dryRun runs a command so that a form can show its result or error. It returns neither if that would be too slow for every key: the model
// is large, or it has a loss.
func dryRun(app ui.App, l command.Line) (command.Result, error) {
	if s := app.State(); s.Summary.Nodes+s.Summary.NestedNodes > maxDryRunNodes || s.Summary.Training.Objective != nil {
		return command.Result{}, nil
	}
	return l.Run(app.State().Model())
}
