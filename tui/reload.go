package tui

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"onnxtui/codec"
	"onnxtui/internal/app/document"
	"onnxtui/internal/base/display"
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
	r.WaitForSteps("Reloading "+r.fileName(), func(ctx context.Context, progress codec.Progress) func() {
		next, skipped, err := d.Reload(ctx, steps, progress)
		if ctx.Err() != nil {
			err = errCancelled
		}
		if err != nil {
			return func() { r.Fail(err) }
		}
		return func() {
			r.confirmSkipping(skipped, "Drop them, and reload", func() {
				r.adopt(next, "Reloaded, and replayed", func() error { return nil })
			})
		}
	})
}

// confirmSkipping goes on at once if a replay has skipped nothing.
func (r *root) confirmSkipping(skipped []string, choice string, goOn func()) {
	if len(skipped) == 0 {
		goOn()
		return
	}
	r.interrupt("These edits no longer apply", strings.Join(skipped, "\n"), ui.Do("enter", "go on", choice, goOn))
}

// adopt shows a document that a replay has made. It calls journalled once that is safe.
func (r *root) adopt(d document.Document, verb string, journalled func() error) {
	r.Wait("Replaying", func(context.Context, codec.Progress) func() {
		show, warning := r.prepare(d), r.keep(d)
		var err error
		if warning == "" {
			err = journalled()
		}
		return func() {
			show()
			r.outdated = false
			r.Say(verb + " " + display.Plural(len(d.History()), "edit"))
			r.warn(warning)
			r.failIf(err)
		}
	})
}

const lookEvery = 2 * time.Second

// lookAtFile says so if another program has changed the file, or brought its missing data.
func (r *root) lookAtFile() {
	d := r.state.Document
	if d.Path() == "" || r.outdated || r.job != nil {
		return
	}
	jobs, data := r.jobs, r.state.DataFiles
	r.Background(func(context.Context) func() {
		err := codec.Verify(d.Model(), d.Path())
		news := arrivals(filepath.Dir(d.Path()), data)
		if errors.Is(err, codec.ErrChanged) {
			news = err.Error()
		}
		return func() {
			if news != "" && r.jobs == jobs { // else it may be our own save
				r.outdated, r.notice = true, notice{themes.Warning, news + ". Press R to reload the model and replay your edits."}
			}
		}
	})
}

// arrivals names a data file that was missing and is now there, or is empty.
func arrivals(folder string, data []codec.DataFile) string {
	for _, f := range data {
		if !errors.Is(f.Err, fs.ErrNotExist) {
			continue
		}
		if _, err := os.Stat(filepath.Join(folder, f.Location)); err == nil {
			return f.Location + " is there now"
		}
	}
	return ""
}
