// Package training trains the model for the interface, and has the forms that steer a run.
//
// A run works on a snapshot, beside the interface. Whatever ends its task, [Settle] then puts its state into the document as one
// step, which the run replaces if it goes on. So that the two never part, an edit pauses the run first.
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

// Task is that of a run's steps.
const Task = "Training"

// mostRuns is how many curves a chart can tell apart.
const mostRuns = 5

var errFault = errors.New("there is a fault in onnxtui")

// CanGoOn reports whether the model is as the last run left it, and that run can take more steps.
func CanGoOn(s *ui.State) bool {
	run := s.Training.Last()
	return run != nil && run.Trainer != nil && run.Result == s.Model()
}

// Start goes on with the last run if it can, and otherwise begins one from the model as it stands.
func Start(app ui.App) {
	s := app.State()
	run := s.Training.Last()
	if !CanGoOn(s) {
		begin(app, nil)
		return
	}
	if run.Status == ui.Finished {
		run.Trainer.Extend(s.Training.Planned.Steps)
		run.Schedule, run.OwnsStep = run.Trainer.Schedule, false
	}
	launch(app, run)
}

// Again begins a run from the weights that the last one began with, after some commands that vary the training.
func Again(app ui.App, variation ...command.Line) {
	Pause(app, func() {
		t := &app.State().Training
		origin := t.Last().Origin
		var changed []string
		for _, run := range t.Runs {
			for _, p := range run.Setup.Parameters {
				changed = append(changed, p.Input)
			}
		}
		app.Record("Going back to the first weights", func(ctx context.Context, d document.Document) (document.Document, command.Result, error) {
			return rewind(ctx, d, origin, changed, variation)
		}, func(err error) {
			if err != nil {
				app.Fail(err)
				return
			}
			begin(app, origin)
		})
	})
}

func rewind(
	ctx context.Context, d document.Document, origin *model.Model, changed []string, variation []command.Line,
) (document.Document, command.Result, error) {
	varied, _, err := d.Apply(ctx, nil, variation...)
	if err != nil {
		return d, command.Result{}, err
	}
	state, err := trainer.Rewound(ctx, varied.Model(), origin, changed)
	if err != nil {
		return d, command.Result{}, err
	}
	d, _, err = load(ctx, d, variation, state, startFile, "Went back to the weights from before the training")
	return d, command.Result{}, err // the run that follows is all that there is to say
}

// begin prepares a run. It is given an origin if the last step of the history has gone back to that for it.
func begin(app ui.App, origin *model.Model) {
	t, m := &app.State().Training, app.State().Model()
	data, options := t.Data, t.Options
	options.Threads, options.WatchesGradients = running.Threads(), true
	app.Wait("Checking the data", func(ctx context.Context, _ codec.Progress) func() {
		made, err := trainer.New(ctx, m, data, options)
		if ctx.Err() != nil {
			err = errors.New("cancelled; the training did not start")
		}
		if err != nil {
			return func() { app.Fail(err) }
		}
		return func() {
			run := &ui.TrainingRun{Number: 1, Setup: made.Setup, Schedule: made.Schedule, Notes: made.Notes, Trainer: made, Origin: m, Result: m}
			if last := t.Last(); last != nil {
				Retire(last)
				if run.Number = last.Number + 1; origin == nil && made.History().First == last.Final.Next() && last.Final.Steps() > 0 {
					run.Origin = last.Origin
				}
			}
			if origin != nil {
				run.Origin, run.OwnsStep = origin, true
			}
			t.Planned, t.Runs = made.Schedule, append(slices.Clone(t.Runs[max(len(t.Runs)-mostRuns+1, 0):]), run)
			launch(app, run)
		}
	})
}

// Retire lets go of the memory of a run that is not to go on.
func Retire(run *ui.TrainingRun) { run.Final, run.Trainer = run.History(), nil }

func launch(app ui.App, run *ui.TrainingRun) {
	ended, loop := make(chan error, 1), run.Trainer
	run.Status, run.Ended = ui.Running, ended
	app.Start(Task, func(ctx context.Context, progress ui.Progress) func() {
		err := errFault
		defer func() { ended <- err }()
		total := int64(loop.Schedule.Steps)
		err = loop.Train(ctx, func(h trainer.History) { progress(Task, int64(h.Steps()), total) })
		return func() {}
	})
	app.RunChanged()
}
