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

// prepare does the slow part of showing a document, and returns the rest. The
// summary of a large model comes with its analysis instead.
func (r *root) prepare(d document.Document) (show func()) {
	m := d.Model()
	m.Graph().Sorted()           // builds the index, off the UI goroutine
	training, _ := train.Read(m) // the Training pane says what is wrong
	var counted *summary.Summary
	if m.Graph().NumNodes() < slowSummary || len(d.Steps()) == 0 {
		counted = new(summary.Of(m))
	}
	return func() {
		r.state.Document, r.state.Summary.Training = d, training
		if counted != nil {
			r.state.Summary = *counted
		}
		r.state.Selected, r.state.Marks = r.state.Selected.In(m), ui.Marks{}
		r.changed()
		r.Analyse()
	}
}

const slowSummary = 10_000 // nodes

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
	r.WaitForSteps("Editing", func(ctx context.Context, progress codec.Progress) func() {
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

func sentences(result command.Result) string {
	return strings.Join(append([]string{result.Summary}, result.Notes...), "\n")
}

// commit journals a document that is one step on from d, and returns the rest of showing it. Only a job may call it.
func (r *root) commit(d, next document.Document, result command.Result, done func(error)) func() {
	role, message := themes.Good, sentences(result)
	if !r.folderKnown && d.Path() != "" {
		if err := d.Writable(); err != nil {
			role, message = themes.Warning, message+"\nThis file is read-only here: "+err.Error()+". Press S to save elsewhere."
		}
	}
	show, warning := r.prepare(next), r.keep(next)
	return func() {
		show()
		r.folderKnown, r.notice = true, notice{role, message}
		r.warn(warning)
		if history := next.History(); next.Model() != d.Model() && isVerified(history[len(history)-1], d.Model(), next.Model()) {
			running.Verify(r, d.Model(), next.Model(), r.notice.message)
		}
		done(nil)
	}
}

// isVerified reports whether a step must keep the outputs: a transform, or a change to the batch.
func isVerified(step document.Step, before, after *model.Model) bool {
	if runs("dim set")(step) {
		_, changesBatch := verify.FindBatch(before, after)
		return changesBatch
	}
	return !slices.ContainsFunc(step.Lines, func(l command.Line) bool { return !l.Command.IsTransform })
}

func (r *root) failIf(err error) {
	if err != nil {
		r.Fail(err)
	}
}

// step undoes or redoes.
func (r *root) step(move func(document.Document) (document.Document, document.Step, bool), verb, past string) {
	d, step, ok := move(r.state.Document)
	if !ok {
		r.Say("There is nothing to " + verb)
		return
	}
	r.travel(d, past+step.Summary)
}

// travel shows another point in the history.
func (r *root) travel(d document.Document, message string) {
	r.Wait("Editing", func(context.Context, codec.Progress) func() {
		show, warning := r.prepare(d), r.keep(d)
		return func() {
			show()
			r.Say(message)
			r.warn(warning)
		}
	})
}
