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

// A saveRequest is a save in progress, with the user's answers to its confirmation dialogs.
type saveRequest struct {
	path        string
	overwrite   bool // the user has agreed to replace the file at path
	allowErrors bool // the user has agreed to save errors that the edits added
	readable    bool // the weights can still be read, so saving under another name would work
	options     codec.SaveOptions
	onSaved     func()
}

func (r *root) saveByCommand(path string) {
	if path == "" {
		r.saveInPlace(func() {})
		return
	}
	r.save(saveRequest{path: path, onSaved: func() {}})
}

// saveInPlace saves to the model's own file, unless [suggestedPath] advises another name.
func (r *root) saveInPlace(onSaved func()) {
	if path, _ := suggestedPath(r.state.Document); path == r.state.Document.Path() {
		r.save(saveRequest{path: path, onSaved: onSaved})
	} else {
		r.saveAsSuggested(onSaved)
	}
}

func (r *root) saveAsSuggested(onSaved func()) {
	path, reason := suggestedPath(r.state.Document)
	r.saveAs(path, reason, onSaved)
}

func (r *root) saveAs(suggestion, note string, onSaved func()) {
	name := dialog.NewReplacingField(suggestion)
	weights := &dialog.Choice{Options: []string{"as they are", "external data", "in the model file"}}
	form := &dialog.Form{Title: "Save as", SubmitLabel: "save"}
	form.Fields = func() []dialog.Field {
		return []dialog.Field{
			{Label: "file", Hint: "The extension sets the format: .onnx, .json, .textproto or .onnxtxt.", Control: name},
			{Label: "weights", Hint: "A model file can have at most 2 GiB.", Control: weights},
		}
	}
	form.Plan = func() (dialog.Plan, error) {
		s := saveRequest{path: dialog.CleanPath(name.Value()), onSaved: onSaved}
		if s.path == "" {
			return dialog.Plan{}, errors.New("enter a file name")
		}
		note := note
		if _, known := codec.FormatOf(s.path); !known {
			note = "This is not a known model extension, so the file will be in the binary ONNX format."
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

func (r *root) save(s saveRequest) {
	d := r.state.Document
	r.RunJob("Saving "+filepath.Base(s.path), func(ctx context.Context, progress codec.Progress) func() {
		if !s.allowErrors {
			s.allowErrors = true
			if added := command.AddedErrors(d.Saved(), d.Model()); len(added) > 0 {
				return func() { r.askAboutErrors(s, added) }
			}
		}
		if question := overwriteWarning(s.path, d.Path()); question != "" && !s.overwrite {
			s.overwrite = true
			return func() { r.askToReplace(s, question) }
		}
		s.options.Progress = progress
		next, report, err := d.Save(ctx, s.path, s.options)
		// Verifying against the null device checks only the files that the model reads its weights from.
		s.readable = err == nil || !errors.Is(codec.Verify(d.Model(), os.DevNull), codec.ErrChanged)
		r.writeJournal(next) // the warning does not matter: a save leaves no edits to lose, and a failure adds none
		return func() {
			if err != nil {
				r.saveFailed(s, err)
				return
			}
			r.state.Document, r.changedOnDisk, r.notice = next, false, savedNotice(s.path, report)
			if len(report.Warnings) == 0 {
				s.onSaved()
			}
		}
	})
}

// overwriteWarning describes the file that a save to path would replace. It returns "" if there is none, or if it is the document's own
// file.
func overwriteWarning(path, documentPath string) string {
	if target, err := os.Readlink(path); err == nil {
		return fmt.Sprintf("%s is a link to %s. Saving replaces the link with a file, and does not change the link's target.", path, target)
	}
	existing, err := os.Stat(path)
	if current, _ := os.Stat(documentPath); err != nil || existing.IsDir() || os.SameFile(existing, current) || path == documentPath {
		return ""
	}
	return fmt.Sprintf("%s already exists (%s).", path, display.Bytes(existing.Size()))
}

func (r *root) askAboutErrors(s saveRequest, messages []string) {
	r.askUnexpected("The edits add "+display.Plural(len(messages), "error"), strings.Join(messages[:min(len(messages), 20)], "\n\n"),
		ui.Bind("p", "problems", "Look at the problems", r.showProblems), ui.Bind("y", "save anyway", "Save anyway", func() { r.save(s) }))
}

func (r *root) askToReplace(s saveRequest, question string) {
	r.askUnexpected("Replace the file?", question, ui.Bind("y", "replace", "Replace the file", func() { r.save(s) }), r.saveAsAction(s))
}

func (r *root) saveAsAction(s saveRequest) ui.Action {
	return ui.Bind("n", "new name", "Save under another name", func() { r.saveAs(s.path, "", s.onSaved) })
}

func (r *root) saveFailed(s saveRequest, err error) {
	problem := err.Error() + ". Nothing was written."
	switch {
	case errors.Is(err, context.Canceled):
		r.ShowError(errCancelled)
	case errors.Is(err, codec.ErrDataExists):
		s.options.ReplaceData = true
		r.askToReplace(s, problem)
	case errors.Is(err, codec.ErrLossy):
		lossy := s
		lossy.options.AllowLoss = true
		saveAnyway := ui.Bind("y", "save anyway", "Save without the data that this format cannot store", func() { r.save(lossy) })
		r.askUnexpected("Save and lose data?", problem, saveAnyway, r.saveAsAction(s))
	case errors.Is(err, codec.ErrChanged):
		reload := ui.Bind("r", "reload", "Reload the file and replay the edits", r.reload)
		if s.readable {
			r.askUnexpected("Changed on disk", problem, reload, r.saveAsAction(s))
			return
		}
		r.askUnexpected("Changed on disk", problem+" The old weights can no longer be read. Reload to apply your edits to the new file.",
			reload, ui.Bind("e", "export", "Export the edits as a script", func() { r.writeScript("") }))
	default:
		r.askUnexpected("Not saved", problem+" Your edits are still in memory.", r.saveAsAction(s))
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
