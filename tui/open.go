package tui

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/document"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

func (r *root) start(options Options) {
	switch info, err := os.Stat(options.Path); {
	case options.Demo != "":
		r.openDemo(options.Demo)
	case options.Model != nil:
		r.prepareNewDocument(document.New(options.Model))()
	case options.Path == "":
		r.pickModel()
	case err == nil && info.IsDir():
		r.pickModelIn(options.Path)
	default:
		r.baseline = options.Baseline
		r.open(options.Path, codec.LoadOptions{Format: options.Format}, func(err error) {
			r.exitErr = err
			r.exit()
		})
	}
}

// prepareNewDocument is like prepareDocument, and also resets all state of the previous document.
func (r *root) prepareNewDocument(d document.Document) (show func()) {
	showDocument := r.prepareDocument(d)
	return func() {
		r.state, r.dialogs, r.writableChecked = ui.State{CheckOptions: checker.Options{Runtime: r.state.CheckOptions.Runtime}}, nil, false
		r.changedOnDisk, r.previews, r.checkerProblems, r.hints = false, previewCache{}, ui.ProblemList{}, nil
		r.stopTasks()
		r.resetPanes()
		showDocument()
	}
}

func (r *root) open(path string, options codec.LoadOptions, failed func(error)) {
	r.RunJob("Opening "+filepath.Base(path), func(ctx context.Context, progress codec.Progress) func() {
		options.Progress = progress
		d, err := document.Open(ctx, path, options)
		if ctx.Err() != nil {
			err = errCancelled
		}
		if errors.Is(err, codec.ErrTruncated) && !options.Salvage {
			return func() {
				r.askUnexpected("Truncated", err.Error()+".",
					ui.Bind("enter", "open anyway", "Open the readable part of the file, read-only", func() {
						r.open(path, codec.LoadOptions{Format: options.Format, Salvage: true}, func(error) { failed(err) })
					}).Or("y"),
					ui.Bind("esc", "cancel", "Do not open the file", func() { failed(err) }).Or("q", "n", "ctrl+c"))
			}
		}
		if err != nil {
			return func() { failed(err) }
		}
		show, discarded := r.prepareNewDocument(d), r.journal.Discard()
		isEditedElsewhere, found := document.HasLockedJournal(d), document.FindRecoveries(d)
		return func() {
			show()
			r.failIf(discarded)
			r.warn(ui.If(isEditedElsewhere, "Another onnxtui process has unsaved edits to this file. "+
				"If its connection has dropped, end that process and open the file again to recover them."))
			if !options.Salvage {
				r.offerRecovery(found)
			}
			if r.baseline != "" && len(found) == 0 {
				r.diffWith(r.baseline)
			}
			r.baseline = ""
		}
	})
}

func (r *root) openByCommand(path string) {
	r.confirmUnsaved(func() {
		if path == "" {
			r.pickModel()
		} else {
			r.pickModelIn(path)
		}
	})
}

func (r *root) pickModel() { r.pickModelIn(filepath.Dir(r.state.Document.Path())) }

// pickModelIn opens the picker in a folder, or opens path if it is a file.
func (r *root) pickModelIn(path string) {
	picker := &dialog.FilePicker{
		App: r, Title: "Open a model", OnChoose: func(path string) { r.open(path, codec.LoadOptions{}, r.ShowError) },
	}
	picker.ExtraActions = []ui.Action{ui.Bind("ctrl+n", "new model", "Create a new model", r.openNewModelForm)}
	if len(r.panes) == 0 {
		picker.ExtraActions = append(picker.ExtraActions, ui.Bind("esc", "quit", "Quit", r.exit))
	}
	picker.Open(path)
}

func (r *root) fileName() string {
	if path := r.state.Document.Path(); path != "" {
		return filepath.Base(path)
	}
	return r.state.Model().Graph().Name()
}
