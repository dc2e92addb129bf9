package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// A saving is a save on its way through the questions that it raises.
type saving struct {
	path     string
	replaces bool // the person has agreed to replace what is at path
	faulty   bool // and to save errors that the edits have added
	readable bool // the model can still be read, so it could be saved elsewhere
	options  codec.SaveOptions
	saved    func()
}

func (r *root) saveByCommand(path string) {
	if path == "" {
		r.saveByKey(func() {})
		return
	}
	r.save(saving{path: path, saved: func() {}})
}

// saveByKey saves in place, unless the model has become something that should not replace its file.
func (r *root) saveByKey(saved func()) {
	if path, _ := suggestedPath(r.state.Document); path == r.state.Document.Path() {
		r.save(saving{path: path, saved: saved})
	} else {
		r.saveElsewhere(saved)
	}
}

func (r *root) saveElsewhere(saved func()) {
	path, why := suggestedPath(r.state.Document)
	r.saveAs(path, why, saved)
}

func (r *root) saveAs(suggestion, note string, saved func()) {
	name, weights := dialog.NewWord(suggestion), &dialog.Choice{Options: []string{"where they are", "in a data file", "in the model"}}
	form := &dialog.Form{Title: "Save as", Verb: "save"}
	form.Fields = func() []dialog.Field {
		return []dialog.Field{
			{Label: "file", Hint: "Its extension chooses the form: .onnx, .json, .textproto or .onnxtxt.", Control: name},
			{Label: "weights", Hint: "A model file can have at most 2 GiB.", Control: weights},
		}
	}
	form.Plan = func() (dialog.Plan, error) {
		s := saving{path: dialog.TypedPath(name.Value()), saved: saved}
		if s.path == "" {
			return dialog.Plan{}, errors.New("name the file")
		}
		note := note
		if _, known := codec.FormatOf(s.path); !known {
			note = "That is no extension of a model, so it would be written in the binary form."
		}
		if weights.Index == 0 {
			return dialog.Plan{Note: note, Do: func() { r.save(s) }}, nil
		}
		move := command.New([]string{"data external", "data inline"}[weights.Index-1], nil)
		return dialog.Plan{Note: note, Lines: []command.Line{move}, Do: func() {
			r.Apply(func(err error) {
				if r.failIf(err); err == nil {
					r.save(s)
				}
			}, move)
		}}, nil
	}
	form.Open(r, 0)
}

func (r *root) save(s saving) {
	d := r.state.Document
	r.Wait("Saving "+filepath.Base(s.path), func(ctx context.Context, progress codec.Progress) func() {
		if !s.faulty {
			s.faulty = true
			if added := command.AddedErrors(d.Saved(), d.Model()); len(added) > 0 {
				return func() { r.askAboutErrors(s, added) }
			}
		}
		if question := whatIsReplaced(s.path, d.Path()); question != "" && !s.replaces {
			s.replaces = true
			return func() { r.askToReplace(s, question) }
		}
		s.options.Progress = progress
		next, report, err := d.Save(ctx, s.path, s.options)
		// With a target that is no model, only the files that the model reads from can have changed.
		s.readable = err == nil || !errors.Is(codec.Verify(d.Model(), os.DevNull), codec.ErrChanged)
		r.keep(next) // after a save there is nothing to keep, and after a failure nothing new to warn of
		return func() {
			if err != nil {
				r.saveFailed(s, err)
				return
			}
			r.state.Document, r.outdated, r.notice = next, false, savedNotice(s.path, report)
			if len(report.Warnings) == 0 {
				s.saved()
			}
		}
	})
}

// whatIsReplaced describes what a save at path would take the place of, unless
// that is nothing or the document's own file.
func whatIsReplaced(path, own string) string {
	if target, err := os.Readlink(path); err == nil {
		return fmt.Sprintf("%s is a link to %s. Saving puts a file in the link's place, and leaves what it points to as it is.", path, target)
	}
	there, err := os.Stat(path)
	if ours, _ := os.Stat(own); err != nil || there.IsDir() || os.SameFile(there, ours) || path == own {
		return ""
	}
	return fmt.Sprintf("%s already exists (%s).", path, display.Bytes(there.Size()))
}

func (r *root) askAboutErrors(s saving, messages []string) {
	r.interrupt("The edits add "+display.Plural(len(messages), "error"), strings.Join(messages[:min(len(messages), 20)], "\n\n"),
		ui.Do("p", "problems", "Look at the problems", r.showProblems), ui.Do("y", "save anyway", "Save anyway", func() { r.save(s) }))
}

func (r *root) askToReplace(s saving, question string) {
	r.interrupt("Replace it?", question, ui.Do("y", "replace", "Replace it", func() { r.save(s) }), r.elsewhere(s))
}

func (r *root) elsewhere(s saving) ui.Action {
	return ui.Do("n", "new name", "Save under another name", func() { r.saveAs(s.path, "", s.saved) })
}

func (r *root) saveFailed(s saving, err error) {
	problem := err.Error() + ". Nothing was written."
	switch {
	case errors.Is(err, context.Canceled):
		r.Fail(errCancelled)
	case errors.Is(err, codec.ErrDataExists):
		s.options.ReplaceData = true
		r.askToReplace(s, problem)
	case errors.Is(err, codec.ErrLossy):
		lossy := s
		lossy.options.AllowLoss = true
		r.interrupt("Leave that out?", problem, ui.Do("y", "leave it out", "Save without it", func() { r.save(lossy) }), r.elsewhere(s))
	case errors.Is(err, codec.ErrChanged):
		reload := ui.Do("r", "reload", "Reload it and replay the edits", r.reload)
		if s.readable {
			r.interrupt("Changed on disk", problem, reload, r.elsewhere(s))
			return
		}
		r.interrupt("Changed on disk", problem+" The old weights can no longer be read. Reload to apply your edits to the new file.",
			reload, ui.Do("e", "export", "Export the edits as a script", func() { r.writeScript("") }))
	default:
		r.interrupt("Not saved", problem+" The edits are still here.", r.elsewhere(s))
	}
}

func savedNotice(path string, report codec.Report) notice {
	n := notice{themes.Good, fmt.Sprintf("Saved %s (%s)", path, display.Bytes(report.Size))}
	if len(report.DataFiles) > 0 {
		n.message += " with " + display.List(report.DataFiles, 3)
	}
	for _, warning := range report.Warnings {
		n = notice{themes.Warning, n.message + "\n" + warning}
	}
	return n
}
