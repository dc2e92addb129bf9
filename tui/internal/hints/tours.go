package hints

import (
	"slices"

	"onnxtui/checker"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	"onnxtui/internal/app/recording"
	"onnxtui/tui/internal/ui"
)

// Shapes leads from random weights to a trained model in float16.
func Shapes() *Tour {
	training := func(s step) step {
		s.pane, s.digit = ui.TrainingPane, "7"
		return s
	}
	defaults := map[string]string{"add": "The defaults will do. Press {enter}."}
	choosing := func(row string) map[string]string {
		return map[string]string{
			"choose": "Move to " + row + ", and press {enter}.",
			"apply":  "This is what would change. Press {enter} to apply it.",
		}
	}
	return &Tour{ending: "That was the tour. {--demo=broken} has a NaN to hunt.", steps: []step{
		{
			aside: "This model is to tell six shapes apart.", keys: "{3}", effect: "look at its graph",
			isDone: func(app ui.App) bool { return app.Shows("Graph") }, isOptional: true,
		},
		{
			pane: ui.RunPane, digit: "9", aside: "The arrows walk the graph, and {-} folds a module.", keys: "{r}", effect: "run it on an image",
			isDone: seesRun(anyRun), isOptional: true,
		},
		training(step{
			aside: "With random weights it can only guess.", keys: "{space}", inDialog: defaults, effect: "add a loss",
			isDone: holds(func(s *ui.State) bool { return s.Summary.Training.Objective != nil }),
		}),
		training(step{
			aside: "The loss is a node of the model now.", keys: "{space}", inDialog: defaults, effect: "add an optimizer",
			isDone: holds(func(s *ui.State) bool { return s.Summary.Training.Optimizer != nil }),
		}),
		training(step{
			aside: "So are the gradients and the updates.", keys: "{s}", inDialog: defaults, effect: "add a scheduler",
			isDone: holds(func(s *ui.State) bool { return s.Summary.Training.Scheduler != nil || s.Training.Last() != nil }), isOptional: true,
		}),
		training(step{
			aside: "The images are drawn by code.", keys: "{space}", effect: "watch it learn",
			meanwhile: whileTraining("It is judged on images that it never trains on."),
			isDone:    holds(func(s *ui.State) bool { return s.Training.Last() != nil && s.Training.Last().Status == ui.Finished }),
		}),
		{
			pane: ui.RunPane, digit: "9", aside: "In Training, {v} tries another optimizer, and {u} takes that back.",
			keys: "{r}", effect: "run the same image again",
			meanwhile: whileTraining("The earlier run's curves stay, to compare with."),
			isDone:    seesRun(anyRun), isOptional: true,
		},
		training(step{
			aside: "In Run, {d} takes the next image.", keys: "{x}", effect: "strip the training nodes",
			isDone: holds(func(s *ui.State) bool { return s.Summary.Training.Objective == nil }),
		}),
		{
			aside: "The weights stay as they were trained.", keys: "{ctrl+t}", effect: "simplify the graph",
			inDialog: choosing("Simplify"), isDone: applied("graph simplify"),
		},
		{
			aside: "Each transform is checked by running it.", keys: "{ctrl+t}", effect: "convert it to float16",
			inDialog: choosing("Float16"), isDone: applied("precision set"),
		},
		{
			pane: ui.RunPane, digit: "9", aside: "It has half the size.", keys: "{c}", effect: "compare it with float32",
			inDialog: choosing("the model before the edit"),
			isDone:   holds(func(s *ui.State) bool { return s.Run.Comparison != nil && !s.RunIsOutdated() }),
		},
	}}
}

// Broken leads to the two faults of the broken model, and mends them.
func Broken() *Tour {
	isFinite := func(r *recording.Recording) bool { return r.NonFinite == nil && r.Failure == nil }
	return &Tour{ending: "Both faults are mended. {C} lists the edits; {u} undoes.", steps: []step{
		{
			aside: "This export has two faults.", keys: "{8}", effect: "see what the checker has found",
			isDone: func(app ui.App) bool { return app.Shows("Problems") }, isOptional: true,
		},
		{
			pane: "Problems", digit: "8", aside: "The file declares 1,000 classes, and the model has 6.", keys: "{x}", effect: "fix the declaration",
			isDone: holds(func(s *ui.State) bool {
				return s.Analysed() && !slices.ContainsFunc(s.Problems, func(p checker.Problem) bool { return p.Rule == "stale-shape" })
			}),
		},
		{
			pane: ui.RunPane, digit: "9", aside: "No checker can find the other fault.", keys: "{r}", effect: "run it on an image",
			isDone: seesRun(anyRun),
		},
		{
			pane: ui.RunPane, digit: "9", aside: "The cursor is on the node where the NaN is born.", keys: "{i}", effect: "inspect its values",
			isDone: func(app ui.App) bool { return app.TopDialog() != nil }, isOptional: true,
		},
		{
			pane: ui.RunPane, digit: "9", aside: "The attention's scores overflow float16.", keys: "{x}", effect: "keep that node in float32",
			inDialog: map[string]string{"": "Some are infinite. Press {esc} to go back."}, isDone: seesRun(isFinite),
		},
	}}
}

func holds(condition func(*ui.State) bool) func(ui.App) bool {
	return func(app ui.App) bool { return condition(app.State()) }
}

func anyRun(*recording.Recording) bool { return true }

// seesRun is done when the Run pane shows a run of the model as it stands, of which something holds.
func seesRun(condition func(*recording.Recording) bool) func(ui.App) bool {
	return func(app ui.App) bool {
		s := app.State()
		return app.Shows(ui.RunPane) && s.Run.Recording != nil && !s.RunIsOutdated() && condition(s.Run.Recording)
	}
}

func applied(name string) func(ui.App) bool {
	return holds(func(s *ui.State) bool {
		return slices.ContainsFunc(s.Document.History(), func(step document.Step) bool {
			return slices.ContainsFunc(step.Lines, func(l command.Line) bool { return l.Command.Name == name })
		})
	})
}

func whileTraining(hint string) func(*ui.State) string {
	return func(s *ui.State) string { return ui.When(s.Training.IsRunning(), hint) }
}
