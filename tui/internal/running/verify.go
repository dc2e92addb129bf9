package running

import (
	"context"
	"errors"
	"maps"
	"strings"

	"onnxtui/internal/app/verify"
	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

// VerifyTask is the name of the task that runs a model before and after an edit.
const VerifyTask = "Verifying"

// Verify checks in the background whether an edit preserved the outputs, using the inputs and engine that are set for runs. If the edit
// changed the batch dimension, it compares a batch with single runs. The verdict is inserted after the first line of report.
func Verify(app ui.App, before, after *model.Model, report string) {
	summary, notes, _ := strings.Cut(report, "\n")
	message := func(verdict string) string { return strings.TrimSpace(summary + "\n" + verdict + "\n" + notes) }
	s := app.State()
	settings, sizes := s.Run.Settings, maps.Clone(s.DimSizes)
	app.StartTask(VerifyTask, func(ctx context.Context, progress ui.Progress) func() {
		options := verify.Options{Inputs: inputOptions(after, settings, sizes), Engine: engine(settings, settings.UseRuntime)}
		options.Threads, options.Seed = Threads(), settings.Seed
		options.Progress = func(_ string, done, total int64) { progress(VerifyTask, done, total) }
		var verdict verify.Verdict
		if batch, changesBatch := verify.FindBatch(before, after); changesBatch {
			verdict, _ = options.RunBatch(ctx, batch)
		} else {
			verdict, _ = options.Run(ctx, before, after) // only cancelling fails, and then the result is discarded
		}
		return func() {
			if s.Verdicts == nil {
				s.Verdicts = map[*model.Model]verify.Verdict{}
			}
			switch s.Verdicts[after] = verdict; verdict.Outcome {
			case verify.Agrees:
				app.ShowSuccess(message(verdict.Message + "."))
			case verify.Differs:
				app.ShowError(errors.New(message(verdict.Message + ". Press u to undo the edit, or C and then r to compare the values.")))
			default:
				app.ShowError(errors.New(message("The edit is not verified. " + verdict.Message + ".")))
			}
		}
	})
}
