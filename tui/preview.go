package tui

import (
	"context"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// Preview runs commands on a copy of the document, and commits the copy if the user presses enter.
func (r *root) Preview(done func(error), lines ...command.Line) {
	if r.state.Training.IsRunning() { // otherwise the run would commit to the document that the preview replaces
		training.Pause(r, func() { r.Preview(done, lines...) })
		return
	}
	if done == nil {
		done = func(err error) {
			if err != nil {
				dialog.OpenPage(r, "Not applied", func(p *widget.Page) { p.Text(themes.Plain, err.Error()) })
			}
		}
	}
	d, name := r.state.Document, ui.IfElse(lines[0].Command.IsTransform, "Transforming", "Editing")
	r.RunJobInSteps(name, func(ctx context.Context, progress codec.Progress) func() {
		next, result, err := d.Apply(ctx, progress, lines...)
		switch {
		case ctx.Err() != nil:
			return func() { r.ShowError(errCancelled) }
		case err != nil:
			return func() { done(err) }
		case next.Model() == d.Model():
			return func() { r.ShowInfo(resultMessage(result)) }
		}
		before, after := summary.Of(d.Model()), summary.Of(next.Model())
		return func() {
			apply := ui.Bind("enter", "apply", "Apply the changes; u undoes them", func() {
				r.RunJob("Editing", func(context.Context, codec.Progress) func() { return r.commit(d, next, result, done) })
			})
			dialog.OpenPage(r, "Preview of :"+display.Truncate(lines[0].String(), 400), func(p *widget.Page) {
				p.Text(themes.Plain, resultMessage(result))
				page := describe.Page{Page: p, App: r}
				page.SummaryDiff(before, after)
				page.Matches(result.Matches)
			}, apply)
		}
	})
}
