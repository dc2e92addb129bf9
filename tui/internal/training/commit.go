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

// CommitIfEnded commits a run's weights to the document if its task has ended or was cancelled. No job may be running.
func CommitIfEnded(app ui.App) {
	run := app.State().Training.Last()
	if _, hasTask := app.Task(Task); run != nil && run.Status == ui.Committing { // still committing without a job, so the job panicked
		run.Status, run.Err = ui.Failed, errPanic
		Release(run)
	} else if !hasTask {
		Pause(app, func() {})
	}
}

// Pause stops any running run, commits its weights, and then calls proceed. No job may be running.
func Pause(app ui.App, proceed func()) {
	run := app.State().Training.Last()
	if run == nil || run.Status != ui.Running {
		proceed()
		return
	}
	app.CancelTask(Task)
	app.ShowInfo("") // clear the "Stopped" message of esc, since the weights are kept
	run.Status = ui.Committing
	before, after, isVisible := *run, *run, app.IsActivePane(ui.TrainingPane)
	const name = "Storing the trained weights"
	app.ApplyChange(name, func(ctx context.Context, d document.Document) (next document.Document, r command.Result, err error) {
		if next, r, after, err = commitRun(ctx, d, before); isVisible {
			r.Summary = "" // the message would cover the charts, which show the same numbers
		}
		return next, r, err
	}, func(err error) {
		if *run = after; err != nil {
			run.Status, run.Err = ui.Failed, fmt.Errorf("the trained weights could not be stored in the model: %w", err)
		}
		if run.Status == ui.Failed {
			Release(run)
		}
		if run.Status == ui.Failed && !isVisible {
			app.ShowError(errors.New(FailureMessage(run)))
		}
		app.RunChanged()
		proceed()
	})
}

// PauseBefore makes the actions of the given keys pause the training before they run.
func PauseBefore(app ui.App, actions []ui.Action, keys ...string) []ui.Action {
	for i, a := range actions {
		if slices.Contains(keys, a.Keys[0]) {
			actions[i].Run = func() { Pause(app, a.Run) }
		}
	}
	return actions
}

// CommitOnExit returns the document with the weights of an interrupted run. Call it only at exit, when no task is left.
func CommitOnExit(s *ui.State) (d document.Document, ok bool) {
	run := s.Training.Last()
	if run == nil || run.Status != ui.Running {
		return d, false
	}
	ended, end := context.WithCancel(context.Background())
	end()
	d, _, _, err := commitRun(ended, s.Document, *run)
	return d, err == nil
}

// commitRun waits for a run's goroutine, and returns the document with the run's state, and the updated run. The context can cancel only
// the final evaluation.
func commitRun(ctx context.Context, d document.Document, run ui.TrainingRun) (document.Document, command.Result, ui.TrainingRun, error) {
	switch err := <-run.Done; {
	case err == nil:
		run.Status = ui.Finished
	case errors.Is(err, context.Canceled):
		run.Status = ui.Paused
	default:
		run.Status, run.Err = ui.Failed, err
	}
	if run.History().EvaluationIsQuick() {
		_ = run.Trainer.Evaluate(ctx) // if this fails, the metrics are those of an earlier step
	}
	h := run.History()
	if h.Steps() == run.CommittedSteps {
		return d, command.Result{Model: d.Model()}, run, nil
	}
	from, earlier, isUnedited := d, []command.Line(nil), d.Model() == run.Committed
	if undone, lastStep, canUndo := d.Undo(); canUndo && isUnedited && run.OwnsUndoStep && d.Saved() != run.Committed {
		from, earlier = undone, slices.DeleteFunc(slices.Clone(lastStep.Lines), loadsTrainedState)
	}
	next, result, err := applyWithState(context.WithoutCancel(ctx), from, earlier, run.Trainer.State(), trainedStateFile, summary(&run))
	if run.CommittedSteps, run.OwnsUndoStep = h.Steps(), true; err == nil && isUnedited {
		run.Committed = next.Model()
	}
	return next, result, run, err
}

// These placeholders replace file names in the history's commands. The weights exist only as the commands' Content.
const initialStateFile, trainedStateFile = "(the first weights)", "(the trained weights)"

func loadsFile(l command.Line, file string) bool {
	return l.Command.Name == "training load" && l.Args[0] == file
}

func loadsTrainedState(l command.Line) bool { return loadsFile(l, trainedStateFile) }

// Script returns the history as a script to be written to path, and the weight files that the script loads, by name.
func Script(d document.Document, path string) (script string, files map[string][]byte) {
	files = map[string][]byte{}
	return d.ScriptWith(func(l command.Line) command.Line {
		if loadsFile(l, initialStateFile) || loadsFile(l, trainedStateFile) {
			l.Args = []string{fmt.Sprintf("%s.%d.npz", strings.TrimSuffix(path, filepath.Ext(path)), len(files)+1)}
			files[l.Args[0]] = l.Content
		}
		return l
	}), files
}

// applyWithState applies some commands and then loads a state, as one undo step with the given summary.
func applyWithState(
	ctx context.Context, d document.Document, lines []command.Line, state trainer.State, file, summary string,
) (next document.Document, result command.Result, err error) {
	l := command.New("training load", []string{file})
	if l.Content, err = state.Archive(ctx); err != nil {
		return d, result, err
	}
	if next, result, err = d.Apply(ctx, nil, append(slices.Clip(lines), l)...); err != nil {
		return d, result, err
	}
	return next.WithSummary(summary), command.Result{Model: result.Model, Summary: summary}, nil
}

func summary(run *ui.TrainingRun) string {
	h := run.History()
	return fmt.Sprintf("Trained to step %s with %s: %s", display.Count(h.Next()), Label(run), FinalMetrics(h))
}

// Label names a run by its optimizer, learning rate and scheduler.
func Label(run *ui.TrainingRun) string {
	label := run.Setup.Optimizer.Title() + " " + display.Approx(run.Setup.Optimizer.LearningRate())
	if s := run.Setup.Scheduler; s != nil {
		label += " " + s.Type()
	}
	return label
}

// FinalMetrics formats the last loss and accuracy of a history, which must have at least one step.
func FinalMetrics(h trainer.History) string {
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

// FailureMessage says why a run failed, and which weights the model has now.
func FailureMessage(run *ui.TrainingRun) string {
	return fmt.Sprintf("The training stopped, and the model keeps the weights of step %s: %s.",
		display.Count(run.History().FirstStep+int64(run.CommittedSteps)), trainer.Explain(run.Err))
}
