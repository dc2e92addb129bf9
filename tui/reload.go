package tui

import (
	"context"
	"errors"
	"fmt"
	"time"

	"onnxtui/codec"
	"onnxtui/internal/document"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

func (r *root) reload() {
	d := r.state.Document
	if d.Path() == "" {
		r.Say("This model has no file yet")
		return
	}
	all, unsaved := d.History(), d.Unsaved()
	if len(all) == len(unsaved) {
		r.reloadWith(all)
		return
	}
	dialog.Ask(r, "Replay which edits?", "You have saved edits to this file. If it still has them, replaying them would make them twice. If it is a new export, it lacks them.",
		ui.Do("u", fmt.Sprintf("the %d unsaved", len(unsaved)), "Replay those since the last save", func() { r.reloadWith(unsaved) }),
		ui.Do("a", fmt.Sprintf("all %d", len(all)), "Replay the whole history", func() { r.reloadWith(all) }))
}

func (r *root) reloadWith(steps []document.Step) {
	d := r.state.Document
	r.Wait("Reloading "+r.fileName(), func(ctx context.Context, progress codec.Progress) func() {
		next, skipped, err := d.Reload(ctx, steps, progress)
		if err != nil {
			return func() { r.Fail(err) }
		}
		show, warning := r.prepare(next), r.keep(next)
		return func() {
			show()
			r.outdated = false
			r.replayed("Reloaded, and replayed", skipped, warning)
		}
	})
}

const lookEvery = 2 * time.Second

// lookAtFile says so if another program has changed the file.
func (r *root) lookAtFile() {
	d := r.state.Document
	if d.Path() == "" || r.outdated || r.job != nil {
		return
	}
	jobs := r.jobs
	r.Background(func(context.Context) func() {
		err := codec.Verify(d.Model(), d.Path())
		return func() {
			if errors.Is(err, codec.ErrChanged) && r.jobs == jobs { // else it may be our own save
				r.outdated, r.notice = true, notice{themes.Warning, err.Error() + ". Press R to reload it and replay your edits."}
			}
		}
	})
}
