package tui

import (
	"context"
	"errors"
	"fmt"
	"os"

	"onnxtui/codec"
	"onnxtui/internal/command"
	"onnxtui/internal/display"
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
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s already exists; choose another name", path)
	} else if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err = errors.Join(err, f.Close()); err != nil {
		os.Remove(path)
	}
	return err
}
