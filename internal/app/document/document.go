// Package document is an open model with the history of its edits.
package document

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/interrupt"
	"onnxtui/model"
)

// A Document is immutable: its methods return a new Document. So work can run in the background, and a failure changes nothing.
type Document struct {
	path      string
	stamp     string       // the file's size and modification time at the last load or save
	format    codec.Format // set if it overrides the extension
	original  *model.Model
	steps     []Step
	applied   int          // how many of the steps are not undone
	saved     *model.Model // the model in the file at path
	isCreated bool         // the model needs saving even without edits
}

// A Step is the unit of undo: usually one command.
type Step struct {
	Lines   []command.Line
	Summary string

	// Exact holds commands that have the same effect as Lines had, even if files and checker rules have changed since.
	Exact []command.Line

	model *model.Model
}

// Open loads the model at path.
func Open(ctx context.Context, path string, options codec.LoadOptions) (Document, error) {
	stamp := fileStamp(path)
	m, err := options.Load(ctx, path)
	return Document{path: path, stamp: stamp, format: options.Format, original: m, saved: m}, err
}

// New returns a document that has no file yet.
func New(m *model.Model) Document { return Document{original: m, saved: m} }

// NewUnsaved is like [New], but the document counts as unsaved even without edits.
func NewUnsaved(m *model.Model) Document { return Document{original: m, saved: m, isCreated: true} }

// Path returns where the model was opened or last saved, or "".
func (d Document) Path() string { return d.path }

// Model returns the model as it now stands. It is nil in the zero Document.
func (d Document) Model() *model.Model {
	if d.applied == 0 {
		return d.original
	}
	return d.steps[d.applied-1].model
}

// Saved returns the model as it was opened or last saved.
func (d Document) Saved() *model.Model { return d.saved }

// Writable returns an error if no file can be created in the document's folder.
func (d Document) Writable() error {
	f, err := os.CreateTemp(filepath.Dir(d.path), ".onnxtui-*.tmp")
	if err != nil {
		return fmt.Errorf("its folder cannot be written to (%w)", errors.Unwrap(err))
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// Dirty reports whether there are edits to save.
func (d Document) Dirty() bool { return d.Model() != d.saved || d.isCreated && d.path == "" }

// History returns the steps that led to the model, oldest first.
func (d Document) History() []Step { return slices.Clone(d.steps[:d.applied]) }

// Unsaved returns the steps after the saved model. It is empty if the history does not include the saved model.
func (d Document) Unsaved() []Step {
	if base := d.savedStepCount(); base >= 0 && base <= d.applied {
		return d.History()[base:]
	}
	return nil
}

// Steps is like [Document.History], followed by the steps that are undone.
func (d Document) Steps() []Step { return slices.Clone(d.steps) }

// At returns the document with the given number of steps applied.
func (d Document) At(applied int) Document {
	d.applied = min(max(applied, 0), len(d.steps))
	return d
}

// savedStepCount returns how many steps lead to the saved model, or -1 if none do.
func (d Document) savedStepCount() int {
	if d.saved == d.original {
		return 0
	}
	if i := slices.IndexFunc(d.steps, func(s Step) bool { return s.model == d.saved }); i >= 0 {
		return i + 1
	}
	return -1
}

// Script returns the history as a script for `onnxtui edit -f`.
func (d Document) Script() string {
	return d.ScriptWith(func(l command.Line) command.Line { return l })
}

// ScriptWith is like [Document.Script], but passes each line through change.
func (d Document) ScriptWith(change func(command.Line) command.Line) string {
	var script strings.Builder
	for _, step := range d.History() {
		for _, l := range step.Lines {
			script.WriteString(change(l).String() + "\n")
		}
	}
	return script.String()
}

// HasCommand reports whether any of the steps ran the named command.
func HasCommand(steps []Step, name string) bool {
	return slices.ContainsFunc(steps, func(step Step) bool {
		return slices.ContainsFunc(step.Lines, func(l command.Line) bool { return l.Command.Name == name })
	})
}

// Apply runs commands as one step. If a command fails or the context is canceled, no command has an effect. progress, which may be nil,
// receives the number of finished commands, or the progress of a single command.
func (d Document) Apply(ctx context.Context, progress codec.Progress, lines ...command.Line) (Document, command.Result, error) {
	if codec.Salvaged(d.Model()) {
		return d, command.Result{}, errors.New("the file is truncated, so the model is read-only; download or copy the file again")
	}
	from, lines := d.Model(), slices.Clone(lines)
	withProgress := slices.Clone(lines)
	if progress == nil {
		progress = func(int64, int64) {}
	} else if len(lines) == 1 {
		withProgress[0].Progress = func(_ string, done, total int64) { progress(done, total) }
	}
	type outcome struct {
		model   *model.Model
		results []command.Result
	}
	ran, err := interrupt.Run(ctx, func() (o outcome, err error) {
		o.model, o.results, err = command.RunAll(ctx, from, withProgress, func(i int) { progress(int64(i), int64(len(lines))) })
		return o, err
	})
	if lineErr, ok := errors.AsType[*command.LineError](err); ok && len(lines) > 1 {
		err = fmt.Errorf("`%s`: %w; none of the %d commands was applied",
			display.Truncate(lines[lineErr.Index].String(), 100), err, len(lines))
	}
	if err != nil {
		return d, command.Result{}, err
	}
	var exact []command.Line
	for i, result := range ran.results {
		if result.Exact == nil {
			result.Exact = []command.Line{lines[i]}
		}
		exact, lines[i].Content, lines[i].Loaded = append(exact, result.Exact...), result.Exact[0].Content, result.Exact[0].Loaded
	}
	total := mergeResults(ran.model, lines, ran.results)
	if ran.model != from {
		d.steps = append(slices.Clip(d.steps[:d.applied]), Step{lines, total.Summary, exact, total.Model})
		d.applied++
	}
	return d, total, nil
}

// WithSummary returns the document with a new summary for the last applied step, which must exist.
func (d Document) WithSummary(summary string) Document {
	d.steps = slices.Clone(d.steps)
	d.steps[d.applied-1].Summary = summary
	return d
}

// Undo reverts the last step, if there is one, and returns it.
func (d Document) Undo() (Document, Step, bool) {
	if d.applied == 0 {
		return d, Step{}, false
	}
	d.applied--
	return d, d.steps[d.applied], true
}

// Redo applies the step that was last undone, if there is one, and returns it.
func (d Document) Redo() (Document, Step, bool) {
	if d.applied == len(d.steps) {
		return d, Step{}, false
	}
	d.applied++
	return d, d.steps[d.applied-1], true
}

// Save writes the model to path, and keeps the history. path becomes the document's path, unless the save is a lossy export to another
// file.
func (d Document) Save(ctx context.Context, path string, options codec.SaveOptions) (Document, codec.Report, error) {
	report, err := options.Save(ctx, d.Model(), path)
	if err == nil && (!options.AllowLoss || path == d.path) {
		if path != d.path {
			d.format = options.Format
		}
		d.path, d.stamp, d.saved = path, fileStamp(path), d.Model()
	}
	return d, report, err
}

// Reload opens the file again and replays steps on it. Steps that no longer apply are skipped and described. progress receives the number
// of finished steps.
func (d Document) Reload(ctx context.Context, steps []Step, progress codec.Progress) (next Document, skipped []string, err error) {
	if next, err = Open(ctx, d.path, codec.LoadOptions{Format: d.format}); err != nil {
		return d, nil, err
	}
	next, skipped = next.replay(ctx, steps, false, progress)
	return next, skipped, ctx.Err()
}

func (d Document) replay(ctx context.Context, steps []Step, exactly bool, progress codec.Progress) (next Document, skipped []string) {
	for i, step := range steps {
		if progress != nil {
			progress(int64(i), int64(len(steps)))
		}
		lines, before := step.Lines, d.applied
		if exactly {
			lines = step.Exact
		}
		var err error
		if d, _, err = d.Apply(ctx, nil, lines...); ctx.Err() != nil {
			break
		} else if err != nil {
			skipped = append(skipped, fmt.Sprintf("%s: %v", display.Truncate(step.Lines[len(step.Lines)-1].String(), 200), err))
		} else if exactly && d.applied > before {
			d.steps[before].Lines, d.steps[before].Summary = step.Lines, step.Summary
		}
	}
	return d, skipped
}
