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
		r.ShowInfo("This model has no file yet")
		return
	}
	all, unsaved := d.History(), d.Unsaved()
	if len(all) == len(unsaved) {
		r.reloadWith(all)
		return
	}
	const message = "Some of your edits were saved to this file. If the file still has those edits, replay only the unsaved ones. " +
		"If the file is a new export, replay all edits."
	dialog.Ask(r, "Replay which edits?", message,
		ui.Bind("u", fmt.Sprintf("the %d unsaved", len(unsaved)), "Replay only the edits since the last save", func() {
			r.reloadWith(unsaved)
		}),
		ui.Bind("a", fmt.Sprintf("all %d", len(all)), "Replay all edits", func() { r.reloadWith(all) }))
}

func (r *root) reloadWith(steps []document.Step) {
	d := r.state.Document
	r.RunJobInSteps("Reloading "+r.fileName(), func(ctx context.Context, progress codec.Progress) func() {
		next, skipped, err := d.Reload(ctx, steps, progress)
		if ctx.Err() != nil {
			err = errCancelled
		}
		if err != nil {
			return func() { r.ShowError(err) }
		}
		return func() {
			r.confirmSkipped(skipped, "Skip these edits, and reload", func() {
				r.showReplayed(next, "Reloaded, and replayed", func() error { return nil })
			})
		}
	})
}

// confirmSkipped calls proceed at once if a replay skipped no edit, and otherwise asks the user first.
func (r *root) confirmSkipped(skipped []string, choice string, proceed func()) {
	if len(skipped) == 0 {
		proceed()
		return
	}
	r.askUnexpected("These edits no longer apply", strings.Join(skipped, "\n"), ui.Bind("enter", "continue", choice, proceed))
}

// showReplayed shows the document that a replay produced. It calls journalled once the edits are safely in the new journal.
func (r *root) showReplayed(d document.Document, verb string, journalled func() error) {
	r.RunJob("Replaying", func(context.Context, codec.Progress) func() {
		show, warning := r.prepareDocument(d), r.writeJournal(d)
		var err error
		if warning == "" {
			err = journalled()
		}
		return func() {
			show()
			r.changedOnDisk = false
			r.ShowInfo(verb + " " + display.Plural(len(d.History()), "edit"))
			r.warn(warning)
			r.failIf(err)
		}
	})
}

const filePollInterval = 2 * time.Second

// pollFile warns if another program has changed the file, or has created a missing external data file.
func (r *root) pollFile() {
	d := r.state.Document
	if d.Path() == "" || r.changedOnDisk || r.job != nil {
		return
	}
	jobs, data := r.jobCount, r.state.DataFiles
	r.Background(func(context.Context) func() {
		err := codec.Verify(d.Model(), d.Path())
		message := newDataFileMessage(filepath.Dir(d.Path()), data)
		if errors.Is(err, codec.ErrChanged) {
			message = err.Error()
		}
		return func() {
			if message != "" && r.jobCount == jobs { // otherwise the change may be our own save
				r.changedOnDisk, r.notice = true, notice{themes.Warning, message + ". Press R to reload the model and replay your edits."}
			}
		}
	})
}

// newDataFileMessage names an external data file that was missing and now exists, or returns "".
func newDataFileMessage(folder string, data []codec.DataFile) string {
	for _, f := range data {
		if !errors.Is(f.Err, fs.ErrNotExist) {
			continue
		}
		if _, err := os.Stat(filepath.Join(folder, f.Location)); err == nil {
			return f.Location + " now exists"
		}
	}
	return ""
}
