// Package training trains the model for the interface, and has the forms that control a training run, here called a run.
//
// A run trains a snapshot in the background. However its task ends, [CommitIfEnded] then commits the run's state to the document as one
// undo step, which the run replaces if it resumes. An edit pauses the run first, so that the run and the document never diverge.
package training

import (
	"context"
	"errors"
	"slices"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	"onnxtui/internal/app/trainer"
	"onnxtui/model"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/ui"
)

// Task is the name of the background task that runs the training loop.
const Task = "Training"

// maxRuns is how many curves a chart can distinguish.
const maxRuns = 5

var errPanic = errors.New("onnxtui had an internal error")

// CanResume reports whether the last run can take more steps, and the model has not been edited since.
func CanResume(s *ui.State) bool {
	run := s.Training.Last()
	return run != nil && run.Trainer != nil && run.Committed == s.Model()
}

// Start resumes the last run if possible, and otherwise starts a new run from the current snapshot.
func Start(app ui.App) {
	s := app.State()
	run := s.Training.Last()
	if !CanResume(s) {
		startNewRun(app, nil)
		return
	}
	if run.Status == ui.Finished {
		run.Trainer.Extend(s.Training.Sizes.Steps)
		run.Sizes, run.OwnsUndoStep = run.Trainer.Sizes, false
	}
	launch(app, run)
}

// Restart applies the variation's commands, and starts a new run from the last run's initial weights.
func Restart(app ui.App, variation ...command.Line) {
	Pause(app, func() {
		t := &app.State().Training
		initial := t.Last().Initial
		var changed []string
		for _, run := range t.Runs {
			for _, p := range run.Setup.Parameters {
				changed = append(changed, p.Input)
			}
		}
		const name = "Restoring the initial weights"
		app.ApplyChange(name, func(ctx context.Context, d document.Document) (document.Document, command.Result, error) {
			return restoreInitialWeights(ctx, d, initial, changed, variation)
		}, func(err error) {
			if err != nil {
				app.ShowError(err)
				return
			}
			startNewRun(app, initial)
		})
	})
}

func restoreInitialWeights(
	ctx context.Context, d document.Document, initial *model.Model, changed []string, variation []command.Line,
) (document.Document, command.Result, error) {
	varied, _, err := d.Apply(ctx, nil, variation...)
	if err != nil {
		return d, command.Result{}, err
	}
	state, err := trainer.StateAt(ctx, varied.Model(), initial, changed)
	if err != nil {
		return d, command.Result{}, err
	}
	d, _, err = applyWithState(ctx, d, variation, state, initialStateFile, "Restored the weights from before the training")
	return d, command.Result{}, err // no message, because the new run starts at once
}

// startNewRun creates and launches a run. If the last undo step restored initial weights for this run, initial is their snapshot.
func startNewRun(app ui.App, initial *model.Model) {
	t, m := &app.State().Training, app.State().Model()
	data, options := t.Data, t.Options
	options.Threads, options.WatchesGradients = running.Threads(), true
	app.RunJob("Checking the data", func(ctx context.Context, _ codec.Progress) func() {
		loop, err := trainer.New(ctx, m, data, options)
		if ctx.Err() != nil {
			err = errors.New("cancelled; the training did not start")
		}
		if err != nil {
			return func() { app.ShowError(err) }
		}
		return func() {
			run := &ui.TrainingRun{
				Number: 1, Setup: loop.Setup, Sizes: loop.Sizes, Notes: loop.Notes, Trainer: loop, Initial: m, Committed: m,
			}
			if last := t.Last(); last != nil {
				Release(last)
				run.Number = last.Number + 1
				if initial == nil && loop.History().FirstStep == last.FinalHistory.Next() && last.FinalHistory.Steps() > 0 {
					run.Initial = last.Initial
				}
			}
			if initial != nil {
				run.Initial, run.OwnsUndoStep = initial, true
			}
			t.Sizes, t.Runs = loop.Sizes, append(slices.Clone(t.Runs[max(len(t.Runs)-maxRuns+1, 0):]), run)
			launch(app, run)
		}
	})
}

// Release frees the memory of a run that will not be resumed.
func Release(run *ui.TrainingRun) { run.FinalHistory, run.Trainer = run.History(), nil }

func launch(app ui.App, run *ui.TrainingRun) {
	ended, loop := make(chan error, 1), run.Trainer
	run.Status, run.Done = ui.Running, ended
	app.StartTask(Task, func(ctx context.Context, progress ui.Progress) func() {
		err := errPanic
		defer func() { ended <- err }()
		total := int64(loop.Sizes.Steps)
		err = loop.Train(ctx, func(h trainer.History) { progress(Task, int64(h.Steps()), total) })
		return func() {}
	})
	app.RunChanged()
}
