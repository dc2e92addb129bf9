package tui

import (
	"context"
	"errors"
	"slices"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/app/verify"
	"onnxtui/model"
	"onnxtui/model/train"
	"onnxtui/themes"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
)

// prepareDocument does the slow part of showing a document, and returns the part that runs on the UI goroutine. After an edit of a large
// model, the summary is computed later, by the analysis.
func (r *root) prepareDocument(d document.Document) (show func()) {
	m := d.Model()
	m.Graph().Sorted()           // builds the index, off the UI goroutine
	training, _ := train.Read(m) // the Training pane shows the error
	var modelSummary *summary.Summary
	if m.Graph().NumNodes() < backgroundSummaryNodes || len(d.Steps()) == 0 {
		modelSummary = new(summary.Of(m))
	}
	return func() {
		r.state.Document, r.state.Summary.Training = d, training
		if modelSummary != nil {
			r.state.Summary = *modelSummary
		}
		r.state.Selected, r.state.Marks = r.state.Selected.In(m), ui.Marks{}
		r.invalidatePanes()
		r.Analyse()
	}
}

// backgroundSummaryNodes is the node count from which an edited model's summary is computed by the analysis.
const backgroundSummaryNodes = 10_000

var errCancelled = errors.New("cancelled; nothing was changed")

func (r *root) Apply(done func(error), lines ...command.Line) {
	if r.state.Training.IsRunning() {
		training.Pause(r, func() { r.Apply(done, lines...) })
		return
	}
	if done == nil {
		done = r.failIf
	}
	d := r.state.Document
	r.RunJobInSteps("Editing", func(ctx context.Context, progress codec.Progress) func() {
		next, result, err := d.Apply(ctx, progress, lines...)
		if ctx.Err() != nil {
			err = errCancelled
		}
		if err != nil {
			return func() { done(err) }
		}
		return r.commit(d, next, result, done)
	})
}

func resultMessage(result command.Result) string {
	return strings.Join(append([]string{result.Summary}, result.Notes...), "\n")
}

// commit journals next, which is d plus one edit, and returns the function that shows it. Only a job may call it.
func (r *root) commit(d, next document.Document, result command.Result, done func(error)) func() {
	role, message := themes.Good, resultMessage(result)
	if !r.writableChecked && d.Path() != "" {
		if err := d.Writable(); err != nil {
			role, message = themes.Warning, message+"\nThis file cannot be overwritten: "+err.Error()+". Press S to save elsewhere."
		}
	}
	show, warning := r.prepareDocument(next), r.writeJournal(next)
	return func() {
		show()
		r.writableChecked, r.notice = true, notice{role, message}
		r.warn(warning)
		if history := next.History(); next.Model() != d.Model() && needsVerification(history[len(history)-1], d.Model(), next.Model()) {
			running.Verify(r, d.Model(), next.Model(), r.notice.message)
		}
		done(nil)
	}
}

// needsVerification reports whether an edit must preserve the outputs: a transform, or a change of the batch dimension.
func needsVerification(step document.Step, before, after *model.Model) bool {
	if document.HasCommand([]document.Step{step}, "dim set") {
		_, changesBatch := verify.FindBatch(before, after)
		return changesBatch
	}
	return !slices.ContainsFunc(step.Lines, func(l command.Line) bool { return !l.Command.IsTransform })
}

func (r *root) failIf(err error) {
	if err != nil {
		r.ShowError(err)
	}
}

// undoOrRedo applies move, which is Undo or Redo.
func (r *root) undoOrRedo(move func(document.Document) (document.Document, document.Step, bool), verb, past string) {
	d, step, ok := move(r.state.Document)
	if !ok {
		r.ShowInfo("There is nothing to " + verb)
		return
	}
	r.goToHistory(d, past+step.Summary)
}

// goToHistory shows another point in the edit history.
func (r *root) goToHistory(d document.Document, message string) {
	r.RunJob("Editing", func(context.Context, codec.Progress) func() {
		show, warning := r.prepareDocument(d), r.writeJournal(d)
		return func() {
			show()
			r.ShowInfo(message)
			r.warn(warning)
		}
	})
}
