package training

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/display"
	"onnxtui/tui/internal/ui"
)

// Settle keeps what a run has learnt, if its task has ended or was stopped. There must be no job.
func Settle(app ui.App) {
	run := app.State().Training.Last()
	if _, hasTask := app.Task(Task); run != nil && run.Status == ui.Keeping { // so its job has panicked
		run.Status, run.Err = ui.Failed, errFault
		Retire(run)
	} else if !hasTask {
		Pause(app, func() {})
	}
}

// Pause stops a run that is going on and keeps what it has learnt, and then goes on. There must be no job.
func Pause(app ui.App, goOn func()) {
	run := app.State().Training.Last()
	if run == nil || run.Status != ui.Running {
		goOn()
		return
	}
	app.Stop(Task)
	app.Say("") // in place of what esc says of a task that it drops
	run.Status = ui.Keeping
	before, after, isInView := *run, *run, app.Shows(ui.TrainingPane)
	app.Record("Keeping the weights", func(ctx context.Context, d document.Document) (next document.Document, r command.Result, err error) {
		if next, r, after, err = conclude(ctx, d, before); isInView {
			r.Summary = "" // which would cover the charts that say the same
		}
		return next, r, err
	}, func(err error) {
		if *run = after; err != nil {
			run.Status, run.Err = ui.Failed, fmt.Errorf("the model could not take the trained weights: %w", err)
		}
		if run.Status == ui.Failed {
			Retire(run)
		}
		if run.Status == ui.Failed && !isInView {
			app.Fail(errors.New(Explanation(run)))
		}
		app.RunChanged()
		goOn()
	})
}

// PausingFirst makes some actions pause the training before they run.
func PausingFirst(app ui.App, actions []ui.Action, keys ...string) []ui.Action {
	for i, a := range actions {
		if slices.Contains(keys, a.Keys[0]) {
			actions[i].Run = func() { Pause(app, a.Run) }
		}
	}
	return actions
}

// Rescue returns the document with what a run that was cut short has learnt. It is for the end of the program, when no task is left.
func Rescue(s *ui.State) (d document.Document, isRescued bool) {
	run := s.Training.Last()
	if run == nil || run.Status != ui.Running {
		return d, false
	}
	ended, end := context.WithCancel(context.Background())
	end()
	d, _, _, err := conclude(ended, s.Document, *run)
	return d, err == nil
}

// conclude waits for a run's goroutine, and returns the document with its state, and the run as it then stands.
// The context can cut short only the last evaluation.
func conclude(ctx context.Context, d document.Document, run ui.TrainingRun) (document.Document, command.Result, ui.TrainingRun, error) {
	switch err := <-run.Ended; {
	case err == nil:
		run.Status = ui.Finished
	case errors.Is(err, context.Canceled):
		run.Status = ui.Paused
	default:
		run.Status, run.Err = ui.Failed, err
	}
	if run.History().EvaluationIsQuick() {
		_ = run.Trainer.Evaluate(ctx) // without it, the figures are those of an earlier step
	}
	h := run.History()
	if h.Steps() == run.Kept {
		return d, command.Result{Model: d.Model()}, run, nil
	}
	from, earlier, isInStep := d, []command.Line(nil), d.Model() == run.Result
	if undone, own, canUndo := d.Undo(); canUndo && isInStep && run.OwnsStep && d.Saved() != run.Result {
		from, earlier = undone, slices.DeleteFunc(slices.Clone(own.Lines), isRunsState)
	}
	next, result, err := load(context.WithoutCancel(ctx), from, earlier, run.Trainer.State(), stateFile, summary(&run))
	if run.Kept, run.OwnsStep = h.Steps(), true; err == nil && isInStep {
		run.Result = next.Model()
	}
	return next, result, run, err
}

// What the history's commands name in place of a file. The weights exist only as the commands' content.
const startFile, stateFile = "(the first weights)", "(the trained weights)"

func loads(l command.Line, file string) bool {
	return l.Command.Name == "training load" && l.Args[0] == file
}

func isRunsState(l command.Line) bool { return loads(l, stateFile) }

// Script returns the history as a script that is to be written to a path, and the files beside it from which it loads what runs
// have learnt.
func Script(d document.Document, path string) (script string, files map[string][]byte) {
	files = map[string][]byte{}
	return d.ScriptWith(func(l command.Line) command.Line {
		if loads(l, startFile) || loads(l, stateFile) {
			l.Args = []string{fmt.Sprintf("%s.%d.npz", strings.TrimSuffix(path, filepath.Ext(path)), len(files)+1)}
			files[l.Args[0]] = l.Content
		}
		return l
	}), files
}

// load applies some commands and then a state, as one step with a summary of its own.
func load(
	ctx context.Context, d document.Document, first []command.Line, state trainer.State, file, summary string,
) (next document.Document, result command.Result, err error) {
	l := command.New("training load", []string{file})
	if l.Content, err = state.Archive(ctx); err != nil {
		return d, result, err
	}
	if next, result, err = d.Apply(ctx, nil, append(slices.Clip(first), l)...); err != nil {
		return d, result, err
	}
	return next.Described(summary), command.Result{Model: result.Model, Summary: summary}, nil
}

func summary(run *ui.TrainingRun) string {
	h := run.History()
	return fmt.Sprintf("Trained to step %s with %s: %s", display.Count(h.Next()), Label(run), Outcome(h))
}

// Label tells a run from others by its optimizer, rate and scheduler.
func Label(run *ui.TrainingRun) string {
	label := run.Setup.Optimizer.Title() + " " + display.Approx(run.Setup.Optimizer.LearningRate())
	if s := run.Setup.Scheduler; s != nil {
		label += " " + s.Type()
	}
	return label
}

// Outcome gives the figures at the end of a history, which must have a step.
func Outcome(h trainer.History) string {
	outcome := fmt.Sprintf("loss %.3g", h.RecentLoss())
	switch e, isEvaluated := h.LastEvaluation(); {
	case !isEvaluated || e.Steps != h.Steps():
	case math.IsNaN(e.Accuracy):
		outcome += fmt.Sprintf(", held-out loss %.3g", e.Loss)
	default:
		outcome += fmt.Sprintf(", held-out accuracy %.1f%%", 100*e.Accuracy)
	}
	return outcome
}

// Explanation says why a run has failed, and what the model is left with.
func Explanation(run *ui.TrainingRun) string {
	return fmt.Sprintf("The training stopped, and keeps the weights of step %s: %s.",
		display.Count(run.History().First+int64(run.Kept)), trainer.Explain(run.Err))
}
