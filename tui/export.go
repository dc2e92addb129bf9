package tui

import (
	"context"
	"io"
	"maps"
	"slices"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/newfile"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
)

func (r *root) exportScript() {
	dialog.AskPath(r, "Export the edits", "export", "edits.txt", "Replay it with onnxtui edit FILE -o OUT -f SCRIPT.", r.writeScript)
}

func (r *root) writeScript(path string) {
	if path == "" {
		r.exportScript()
		return
	}
	d := r.state.Document
	r.RunJob("Exporting", func(context.Context, codec.Progress) func() {
		script, files := training.Script(d, path)
		for name, content := range files {
			if err := writeNew(name, content); err != nil {
				return func() { r.ShowError(err) }
			}
		}
		if err := writeNew(path, []byte(script)); err != nil {
			return func() { r.ShowError(err) }
		}
		weightFiles := ui.If(len(files) > 0, ", and the weights that it loads to "+display.List(slices.Sorted(maps.Keys(files)), 3))
		return func() { r.ShowInfo("Wrote " + display.Plural(len(d.History()), "edit") + " to " + path + weightFiles) }
	})
}

func (r *root) writeConfig(path string) {
	m := r.state.Model()
	r.RunJob("Exporting", func(context.Context, codec.Progress) func() {
		text, err := command.ConfigOf(m)
		if err == nil {
			err = writeNew(path, text)
		}
		if err != nil {
			return func() { r.ShowError(err) }
		}
		return func() { r.ShowInfo("Wrote the optimizer's configuration to " + path) }
	})
}

func writeNew(path string, content []byte) error {
	return newfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
