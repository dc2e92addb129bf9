package hints

import (
	"slices"

	"onnxtui/checker"
	"onnxtui/internal/app/document"
	"onnxtui/internal/app/recording"
	"onnxtui/tui/internal/ui"
)

// Shapes guides the user from random weights to a trained model in float16.
func Shapes() *Tour {
	training := func(s step) step {
		s.pane, s.paneKey = ui.TrainingPane, "7"
		return s
	}
	defaults := map[string]string{"add": "The defaults are fine. Press {enter}."}
	confirming := func(choose string) map[string]string {
		return map[string]string{"choose": choose, "apply": "This is what would change. Press {enter} to apply it."}
	}
	choosing := func(row string) map[string]string {
		return confirming("Select " + row + " with {↓}, and press {enter}.")
	}
	return &Tour{finalHint: "The tour is over. {--demo=broken} has a NaN to debug.", steps: []step{
		{
			intro: "This model should classify six shapes.", keys: "{3}", effect: "look at its graph",
			isDone: func(app ui.App) bool { return app.IsActivePane("Graph") }, isOptional: true,
		},
		{
			pane: ui.RunPane, paneKey: "9", intro: "The arrow keys follow edges, and {-} collapses a module.",
			keys: "{r}", effect: "run it on an image",
			isDone: whenRunShown(anyRun), isOptional: true,
		},
		training(step{
			intro: "With random weights it can only guess.", keys: "{space}", dialogHints: defaults, effect: "add a loss",
			isDone: whenState(func(s *ui.State) bool { return s.Summary.Training.Objective != nil }),
		}),
		training(step{
			intro: "The loss is a node of the model now.", keys: "{space}", dialogHints: defaults, effect: "add an optimizer",
			isDone: whenState(func(s *ui.State) bool { return s.Summary.Training.Optimizer != nil }),
		}),
		training(step{
			intro: "The gradients and updates are nodes too.", keys: "{s}", dialogHints: defaults, effect: "add a scheduler",
			isDone:     whenState(func(s *ui.State) bool { return s.Summary.Training.Scheduler != nil || s.Training.Last() != nil }),
			isOptional: true,
		}),
		training(step{
			intro: "The training images are generated.", keys: "{space}", effect: "watch it learn",
			progressHint: whileTraining("The model is evaluated on held-out images."),
			isDone:       whenState(func(s *ui.State) bool { return s.Training.Last() != nil && s.Training.Last().Status == ui.Finished }),
		}),
		{
			pane: ui.RunPane, paneKey: "9", intro: "In Training, {v} tries another optimizer, and {u} undoes that.",
			keys: "{r}", effect: "run the same image again",
			progressHint: whileTraining("The earlier run's curves stay for comparison."),
			isDone:       whenRunShown(anyRun), isOptional: true,
		},
		training(step{
			intro: "In Run, {d} runs the next image.", keys: "{x}", effect: "remove the training nodes",
			isDone: whenState(func(s *ui.State) bool { return s.Summary.Training.Objective == nil }),
		}),
		{
			intro: "The trained weights are kept.", keys: "{ctrl+t}", effect: "simplify the graph",
			dialogHints: confirming("Press {enter} to choose Simplify."), isDone: whenApplied("graph simplify"),
		},
		{
			intro: "Each transform is checked by running it.", keys: "{ctrl+t}", effect: "convert it to float16",
			dialogHints: choosing("Float16"), isDone: whenApplied("precision set"),
		},
		{
			pane: ui.RunPane, paneKey: "9", intro: "The model is now half the size.",
			keys: "{c}", effect: "compare it with float32",
			dialogHints: choosing("the model before the edit"),
			isDone:      whenState(func(s *ui.State) bool { return s.Run.Comparison != nil && !s.RunIsOutdated() }),
		},
	}}
}

// Broken guides the user to find and fix the two bugs of the broken model.
func Broken() *Tour {
	isFinite := func(r *recording.Recording) bool { return r.NonFinite == nil && r.Failure == nil }
	return &Tour{finalHint: "Both bugs are fixed. {C} lists the edits; {u} undoes.", steps: []step{
		{
			intro: "This export has two bugs.", keys: "{8}", effect: "see what the checker has found",
			isDone: func(app ui.App) bool { return app.IsActivePane("Problems") }, isOptional: true,
		},
		{
			pane: "Problems", paneKey: "8", intro: "The file declares 1,000 classes, and the model has 6.",
			keys: "{x}", effect: "fix the declaration",
			isDone: whenState(func(s *ui.State) bool {
				isStaleShape := func(p checker.Problem) bool { return p.Rule == "stale-shape" }
				return s.AnalysisIsCurrent() && !slices.ContainsFunc(s.Problems, isStaleShape)
			}),
		},
		{
			pane: ui.RunPane, paneKey: "9", intro: "The other bug shows only at run time.",
			keys: "{r}", effect: "run it on an image",
			isDone: whenRunShown(anyRun),
		},
		{
			pane: ui.RunPane, paneKey: "9", intro: "The cursor is on the node where the NaN first appears.",
			keys: "{i}", effect: "inspect its values",
			isDone: func(app ui.App) bool { return app.TopDialog() != nil }, isOptional: true,
		},
		{
			pane: ui.RunPane, paneKey: "9", intro: "The attention's scores overflow float16.",
			keys: "{x}", effect: "keep that node in float32",
			dialogHints: map[string]string{"": "Some values are infinite. Press {esc} to go back."}, isDone: whenRunShown(isFinite),
		},
	}}
}

func whenState(condition func(*ui.State) bool) func(ui.App) bool {
	return func(app ui.App) bool { return condition(app.State()) }
}

func anyRun(*recording.Recording) bool { return true }

// whenRunShown is done when the Run pane shows a run of the current model that meets the condition.
func whenRunShown(condition func(*recording.Recording) bool) func(ui.App) bool {
	return func(app ui.App) bool {
		s := app.State()
		return app.IsActivePane(ui.RunPane) && s.Run.Recording != nil && !s.RunIsOutdated() && condition(s.Run.Recording)
	}
}

func whenApplied(name string) func(ui.App) bool {
	return whenState(func(s *ui.State) bool { return document.HasCommand(s.Document.History(), name) })
}

func whileTraining(hint string) func(*ui.State) string {
	return func(s *ui.State) string { return ui.If(s.Training.IsRunning(), hint) }
}
