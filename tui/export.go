package tui

import (
	"context"
	"io"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/newfile"
	"onnxtui/tui/internal/dialog"
)

func (r *root) exportScript() {
	dialog.AskPath(r, "Export the history", "export", "edits.txt", "Replay it with onnxtui edit FILE -o OUT -f SCRIPT.", r.writeScript)
}

func (r *root) writeScript(path string) {
	if path == "" {
		r.exportScript()
		return
	}
	d := r.state.Document
	r.Wait("Exporting", func(context.Context, codec.Progress) func() {
		if err := writeNew(path, []byte(d.Script())); err != nil {
			return func() { r.Fail(err) }
		}
		return func() { r.Say("Wrote " + display.Plural(len(d.History()), "edit") + " to " + path) }
	})
}

func (r *root) writeConfig(path string) {
	m := r.state.Model()
	r.Wait("Exporting", func(context.Context, codec.Progress) func() {
		text, err := command.ConfigOf(m)
		if err == nil {
			err = writeNew(path, text)
		}
		if err != nil {
			return func() { r.Fail(err) }
		}
		return func() { r.Say("Wrote the optimizer's configuration to " + path) }
	})
}

func writeNew(path string, content []byte) error {
	return newfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
