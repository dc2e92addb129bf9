package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/command"
	"onnxtui/internal/display"
	"onnxtui/internal/summary"
	"onnxtui/model"
	"onnxtui/model/diff"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// showHistory lists the model as it was opened, and then each step.
func (r *root) showHistory() {
	steps := r.state.Document.Steps()
	label := func(row int) string {
		if row == 0 {
			return "As it was opened"
		}
		return steps[row-1].Summary
	}
	draw := func(row, width int) text.Line {
		d, role, marks := r.state.Document, themes.Plain, []text.Line{}
		if row > len(d.History()) {
			role, marks = themes.Muted, append(marks, text.Muted("undone"))
		}
		if d.At(row).Model() == d.Saved() {
			marks = append(marks, text.New(themes.Good, "on disk"))
		}
		if row == len(d.History()) {
			marks = append(marks, text.New(themes.Accent, "● now"))
		}
		return text.Spread(text.Join(text.Newf(themes.Muted, "%3d  ", row), text.New(role, display.Head(label(row), 4*width))), text.Separated(text.Space(2), marks...), width)
	}
	dialog.Browse(r, dialog.Listing{
		Title: text.New(themes.Heading, "Changes"), Selected: len(r.state.Document.History()),
		Rows: widget.Rows{Len: len(steps) + 1, Draw: draw, Match: func(row int, f widget.Filter) bool { return f.Matches(label(row)) }},
		Describe: func(row int, p *widget.Page) {
			p.Text(themes.Plain, label(row))
			for i := 0; row > 0 && i < len(steps[row-1].Lines); i++ {
				p.Text(themes.Muted, ":"+display.Head(steps[row-1].Lines[i].String(), 4000))
			}
		},
		Actions: func(row int) []ui.Action {
			return []ui.Action{
				ui.Do("enter", "go to this point", "Undo or redo up to here", func() { r.travel(r.state.Document.At(row), "Now at: "+label(row)) }),
				ui.Do("d", "diff from disk", "Show what a save would change", func() { r.compareWith("") }),
				ui.Do("e", "export script", "Write the history as a script", r.exportScript),
			}
		},
	})
}

// compareWith shows how the model differs from the one at path, or from the saved one.
func (r *root) compareWith(path string) {
	d := r.state.Document
	r.Wait("Comparing", func(ctx context.Context, progress codec.Progress) func() {
		other, title, err := d.Saved(), "From the saved model", error(nil)
		if path != "" {
			other, err = codec.LoadOptions{Progress: progress}.Load(ctx, path)
			title = "From " + filepath.Base(path)
		}
		var changes []diff.Change
		if err == nil {
			changes, err = diff.Compare(ctx, other, d.Model())
		}
		if path != "" && other != nil {
			err = errors.Join(err, codec.Close(other))
		}
		if err != nil {
			return func() { r.Fail(err) }
		}
		return func() { r.showChanges(title, changes) }
	})
}

func (r *root) showChanges(title string, changes []diff.Change) {
	roles := map[diff.Kind]themes.Role{diff.Added: themes.Good, diff.Removed: themes.Error, diff.Changed: themes.Warning, diff.Renamed: themes.Accent}
	draw := func(row, width int) text.Line {
		c, nameWidth := changes[row], (width-18)*2/5
		return text.Join(text.New(roles[c.Kind], string(c.Kind)).Fit(9), text.Muted(c.Part).Fit(9),
			text.Name(themes.Plain, summary.ChangeName(c), nameWidth-1).Fit(nameWidth), text.Muted(display.Head(c.Detail, 4*width)))
	}
	dialog.Browse(r, dialog.Listing{
		Title: text.Join(text.New(themes.Heading, title), text.Muted("  "+summary.Changes(changes))),
		Rows: widget.Rows{Len: len(changes), Draw: draw, Empty: "The models are the same.", Match: func(row int, f widget.Filter) bool {
			return f.Matches(string(changes[row].Kind), changes[row].Part, changes[row].Name, changes[row].Detail)
		}},
		Describe: func(row int, p *widget.Page) {
			p.Title = text.New(roles[changes[row].Kind], fmt.Sprint(changes[row].Part, " ", changes[row].Kind))
			p.Text(themes.Plain, summary.ChangeName(changes[row]))
			p.Gap()
			p.Text(themes.Plain, strings.ReplaceAll(changes[row].Detail, "; ", "\n"))
		},
		Actions: func(row int) []ui.Action {
			return []ui.Action{ui.Do("enter", "go there", "Go there", func() { r.visit(changes[row]) })}
		},
	})
}

func (r *root) visit(c diff.Change) {
	switch {
	case c.Node != model.Node{}:
		r.Go(ui.AtNode(c.Node))
	case c.Value != model.Value{}:
		r.Go(ui.AtValue(c.Value))
	case c.Graph != nil:
		r.Go(ui.AtGraph(c.Graph))
	default:
		r.dialogs = nil
		r.show(map[bool]string{true: "Opsets", false: "Metadata"}[c.Part == "opset"])
	}
}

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
