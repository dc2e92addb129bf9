package running

import (
	"context"
	"errors"
	"maps"

	"onnxtui/internal/app/verify"
	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

// VerifyTask runs a model before and after an edit.
const VerifyTask = "Verifying"

// Verify finds out in the background whether an edit has kept the outputs, on the inputs and the engine that are set for runs.
// What is said of it starts with the edit's summary.
func Verify(app ui.App, before, after *model.Model, summary string) {
	s := app.State()
	settings, sizes := s.Run.Settings, maps.Clone(s.Sizes)
	app.Start(VerifyTask, func(ctx context.Context, progress ui.Progress) func() {
		options := verify.Options{Inputs: inputOptions(after, settings, sizes), Engine: engine(settings, settings.OnRuntime)}
		options.Threads, options.Seed = threads(), settings.Seed
		options.Progress = func(_ string, done, total int64) { progress(VerifyTask, done, total) }
		verdict, _ := options.Run(ctx, before, after) // what a stopped task returns is dropped
		return func() {
			if s.Verdicts == nil {
				s.Verdicts = map[*model.Model]verify.Verdict{}
			}
			switch s.Verdicts[after] = verdict; verdict.Outcome {
			case verify.Agrees:
				app.Confirm(summary + "\n" + verdict.Message + ".")
			case verify.Differs:
				app.Fail(errors.New(summary + "\n" + verdict.Message + ".\nPress u to undo it, or C and then r to compare the values."))
			default:
				app.Fail(errors.New(summary + "\nIt is not verified. " + verdict.Message + "."))
			}
		}
	})
}
