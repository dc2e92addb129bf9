package tui

import (
	"context"

	"onnxtui/codec"
	"onnxtui/internal/app/demo"
	"onnxtui/internal/app/document"
	"onnxtui/tui/internal/hints"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
)

func (r *root) ApplyChange(name string, change ui.Change, done func(error)) {
	d := r.state.Document
	r.RunJob(name, func(ctx context.Context, _ codec.Progress) func() {
		next, result, err := change(ctx, d)
		if err != nil || next.Model() == d.Model() {
			return func() { done(err) }
		}
		return r.commit(d, next, result, done)
	})
}

// journalTraining journals the weights of a run in progress, when a signal or an error ends the program.
func (r *root) journalTraining() error {
	if d, ok := training.CommitOnExit(&r.state); ok && d.Path() != "" {
		return r.journal.Write(d)
	}
	return nil
}

// openDemo opens a built-in model with its data and its hints.
func (r *root) openDemo(variant string) {
	r.prepareNewDocument(document.New(demo.Named(variant)))()
	if r.hints = hints.Shapes(); variant == demo.Broken {
		r.hints = hints.Broken()
	}
	t := &r.state.Training
	t.Data, t.Options = demo.Data(), demo.Training
	t.Sizes, _ = t.Options.Sizes(r.state.Model(), t.Data) // the demo's data always fits its model
	r.failIf(running.UseSample(&r.state, demo.FirstSample))
}
