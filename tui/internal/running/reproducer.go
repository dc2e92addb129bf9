package running

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"onnxtui/internal/app/reproducer"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// ReproducerAction returns the key that saves a reproducer for a node, if the model has been run.
func ReproducerAction(app ui.App, at ui.Place) []ui.Action {
	r := app.State().Run.Recording
	if r == nil || !at.IsNode() {
		return nil
	}
	const help = "Save a reproducer: the part of the model around this node, with its recorded inputs"
	return []ui.Action{ui.Bind("P", "reproducer", help, func() {
		if n, existed := at.Node.In(r.Model); existed {
			askForReproducer(app, n)
		} else {
			app.ShowInfo("This node is newer than the run. Press r to run the model again.")
		}
	})}
}

func askForReproducer(app ui.App, n model.Node) {
	r := app.State().Run.Recording
	options := reproducer.Options{Engine: r.Engine, Threads: r.Threads, Seed: r.Seed}
	if options.Within, _ = ScopesOf(r, n); r.Failure != nil && r.Failure.Node == n {
		options.Within = r.Failure.Within
	}
	folder, before, after := dialog.NewReplacingField("reproducer"), dialog.NewReplacingField("1"), dialog.NewReplacingField("0")
	fields := []dialog.Field{
		{Label: "folder", Hint: "model.onnx and test_data_set_0 are written here.", Control: folder},
		{Label: "levels before", Hint: "How many levels of producers to include.", Control: before},
		{Label: "levels after", Hint: "How many levels of consumers to include.", Control: after},
	}
	form := &dialog.Form{Title: "Save a reproducer", SubmitLabel: "save", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		path := dialog.CleanPath(folder.Value())
		levelsBefore, errBefore := strconv.ParseUint(strings.TrimSpace(before.Value()), 10, 31)
		levelsAfter, errAfter := strconv.ParseUint(strings.TrimSpace(after.Value()), 10, 31)
		switch {
		case path == "":
			return dialog.Plan{}, errors.New("enter a folder name")
		case errBefore != nil || errAfter != nil:
			return dialog.Plan{}, errors.New("the levels must be integers, 0 or more")
		}
		options := options
		options.Before, options.After = int(levelsBefore), int(levelsAfter)
		save := func(ctx context.Context, progress ui.Progress) func() {
			options.Progress = progress
			summary, err := options.Save(ctx, r.Model, r.Inputs.Values(), n, path)
			if err != nil {
				return func() { app.ShowError(fmt.Errorf("the reproducer was not saved: %w", err)) }
			}
			return func() { app.ShowInfo(summary) }
		}
		note := "Around " + display.Truncate(runner.Label(n, options.Within), 300) + "."
		return dialog.Plan{Note: note, Do: func() { app.StartTask("Saving the reproducer", save) }}, nil
	}
	form.Open(app, 0)
}
