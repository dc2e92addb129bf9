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
		r.beginDemo(options.Demo)
	case options.Model != nil:
		r.begin(document.New(options.Model))()
	case options.Path == "":
		r.pick()
	case err == nil && info.IsDir():
		r.pickIn(options.Path)
	default:
		r.baseline = options.Baseline
		r.open(options.Path, codec.LoadOptions{Format: options.Format}, func(err error) {
			r.failure = err
			r.exit()
		})
	}
}

// begin is like prepare for a document that has nothing to do with the last.
func (r *root) begin(d document.Document) (show func()) {
	showDocument := r.prepare(d)
	return func() {
		r.state, r.dialogs, r.folderKnown = ui.State{Checking: checker.Options{Runtime: r.state.Checking.Runtime}}, nil, false
		r.outdated, r.peeks, r.checked, r.hints = false, peekCache{}, ui.ProblemList{}, nil
		r.stopTasks()
		r.resetPanes()
		showDocument()
	}
}

func (r *root) open(path string, options codec.LoadOptions, failed func(error)) {
	r.Wait("Opening "+filepath.Base(path), func(ctx context.Context, progress codec.Progress) func() {
		options.Progress = progress
		d, err := document.Open(ctx, path, options)
		if ctx.Err() != nil {
			err = errCancelled
		}
		if errors.Is(err, codec.ErrTruncated) && !options.Salvage {
			return func() {
				r.interrupt("Truncated", err.Error()+".",
					ui.Do("enter", "show it", "Show the part that is there, read-only", func() {
						r.open(path, codec.LoadOptions{Format: options.Format, Salvage: true}, func(error) { failed(err) })
					}).Or("y"),
					ui.Do("esc", "leave it", "Leave it", func() { failed(err) }).Or("q", "n", "ctrl+c"))
			}
		}
		if err != nil {
			return func() { failed(err) }
		}
		show, discarded := r.begin(d), r.journal.Discard()
		found := document.FindRecoveries(d)
		return func() {
			show()
			r.failIf(discarded)
			if !options.Salvage {
				r.offerRecovery(found)
			}
			if r.baseline != "" && len(found) == 0 {
				r.compareWith(r.baseline)
			}
			r.baseline = ""
		}
	})
}

func (r *root) openByCommand(path string) {
	r.unlessUnsaved(func() {
		if path == "" {
			r.pick()
		} else {
			r.pickIn(path)
		}
	})
}

func (r *root) pick() { r.pickIn(filepath.Dir(r.state.Document.Path())) }

// pickIn opens the picker in a folder, or opens path if it is a file.
func (r *root) pickIn(path string) {
	picker := &dialog.Picker{App: r, Title: "Open a model", Chosen: func(path string) { r.open(path, codec.LoadOptions{}, r.Fail) }}
	picker.More = []ui.Action{ui.Do("ctrl+n", "new model", "Make a model from scratch", r.create)}
	if len(r.panes) == 0 {
		picker.More = append(picker.More, ui.Do("esc", "quit", "Quit", r.exit))
	}
	picker.Open(path)
}

func (r *root) fileName() string {
	if path := r.state.Document.Path(); path != "" {
		return filepath.Base(path)
	}
	return r.state.Model().Graph().Name()
}
