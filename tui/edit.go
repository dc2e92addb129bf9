package tui

import (
	"context"
	"errors"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/command"
	"onnxtui/internal/document"
	"onnxtui/internal/summary"
	"onnxtui/themes"
)

// prepare does the slow part of showing a document, and returns the rest.
func (r *root) prepare(d document.Document) (show func()) {
	counted := summary.Of(d.Model())
	return func() {
		r.state.Document, r.state.Summary = d, counted
		r.state.Selected = r.state.Selected.In(d.Model())
		r.changed()
		r.Analyse()
	}
}

var errCancelled = errors.New("cancelled; nothing was changed")

func (r *root) Apply(done func(error), lines ...command.Line) {
	if done == nil {
		done = r.failIf
	}
	d, folderKnown := r.state.Document, r.folderKnown
	r.Wait("Editing", func(ctx context.Context, _ codec.Progress) func() {
		next, result, err := d.Apply(lines...)
		if ctx.Err() != nil {
			err = errCancelled
		}
		if err != nil {
			return func() { done(err) }
		}
		role, message := themes.Good, append([]string{result.Summary}, result.Notes...)
		if !folderKnown && d.Path() != "" {
			if err := codec.Writable(d.Path()); err != nil {
				role, message = themes.Warning, append(message, "This file is read-only here: "+err.Error()+". Press S to save elsewhere.")
			}
		}
		show := r.prepare(next)
		return func() {
			show()
			r.folderKnown, r.notice = true, notice{role, strings.Join(message, "\n")}
			done(nil)
		}
	})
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
	r.Wait("Editing", func(context.Context, codec.Progress) func() {
		show := r.prepare(d)
		return func() {
			show()
			r.Say(past + step.Summary)
		}
	})
}
