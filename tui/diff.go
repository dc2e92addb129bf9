package tui

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/diff"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

func (r *root) pickToCompare() {
	picker := &dialog.FilePicker{App: r, Title: "Compare with", OnChoose: r.diffWith}
	picker.Open(filepath.Dir(r.state.Document.Path()))
}

// diffWith shows how the model differs from the file at path, which becomes the reference for later runs. An empty path means the saved
// model.
func (r *root) diffWith(path string) {
	d := r.state.Document
	r.RunJob("Comparing", func(ctx context.Context, progress codec.Progress) func() {
		other, name, err := d.Saved(), "the saved model", error(nil)
		if path != "" {
			other, err = codec.LoadOptions{Progress: progress}.Load(ctx, path)
			name = filepath.Base(path)
		}
		var changes []diff.Change
		if err == nil {
			changes, err = diff.Compare(ctx, other, d.Model())
		}
		if err != nil {
			return func() { r.ShowError(err) }
		}
		reference := &ui.Reference{Title: name, Model: other}
		return func() {
			if path != "" {
				running.SetReference(r, reference)
			}
			r.showDiff(reference, changes)
		}
	})
}

func (r *root) showDiff(reference *ui.Reference, changes []diff.Change) {
	roles := map[diff.Kind]themes.Role{
		diff.Added: themes.Good, diff.Removed: themes.Error, diff.Changed: themes.Warning, diff.Renamed: themes.Accent,
	}
	draw := func(row, width int) text.Line {
		c, nameWidth := changes[row], (width-18)/2
		name := text.Name(themes.Plain, summary.ChangeName(c), nameWidth-1)
		if c.Module != "" {
			name = describe.WeightName(themes.Plain, c.Name, c.Module, nameWidth-1)
		}
		detail := text.Muted(display.Truncate(c.Detail, 4*width))
		if room := width - 18 - nameWidth; c.Largest > 0 && detail.Width() > room { // the largest difference would be cut off
			detail = text.Justify(detail, text.Muted("max diff "+display.Approx(c.Largest)), room)
		}
		l := text.Join(text.New(roles[c.Kind], string(c.Kind)).Fit(9), text.Muted(string(c.Part)).Fit(9), name.Fit(nameWidth), detail)
		if c.Cosmetic {
			return l.WithRole(themes.Muted)
		}
		return l
	}
	r.dialogs = nil
	dialog.OpenListing(r, dialog.Listing{
		Title: text.New(themes.Heading, "From "+reference.Title), Header: text.Plain(summary.Changes(changes)),
		Rows: widget.Rows{Len: len(changes), Draw: draw, Empty: "The models are the same.", Match: func(row int, f widget.Filter) bool {
			return f.Matches(string(changes[row].Kind), string(changes[row].Part), summary.ChangeName(changes[row]), changes[row].Detail)
		}},
		GlobalActions: []ui.Action{
			ui.Bind("r", "compare values", "Run both models, and find where their values diverge", func() { r.compareValues(reference) }),
		},
		Describe: func(row int, p *widget.Page) {
			p.Title = text.New(roles[changes[row].Kind], fmt.Sprint(changes[row].Part, " ", changes[row].Kind))
			if changes[row].Cosmetic {
				p.TopRight = text.Muted("cosmetic")
			}
			p.Text(themes.Plain, summary.ChangeName(changes[row]))
			p.Gap()
			p.Text(themes.Plain, strings.ReplaceAll(changes[row].Detail, "; ", "\n"))
		},
		RowActions: func(row int) []ui.Action {
			return []ui.Action{ui.Bind("enter", "go there", "Go to the part of the model that changed", func() {
				r.goToChange(changes[row])
			})}
		},
	})
}

func (r *root) compareValues(reference *ui.Reference) {
	r.dialogs = nil
	running.CompareWith(r, reference)
}

func (r *root) goToChange(c diff.Change) {
	switch {
	case c.Node != model.Node{}:
		r.JumpTo(ui.AtNode(c.Node))
	case c.Value != model.Value{}:
		r.JumpTo(ui.AtValue(c.Value))
	case c.Graph != nil:
		r.JumpTo(ui.AtGraph(c.Graph))
	case c.Part == diff.Opset:
		r.GoToPane("Opsets")
	default:
		r.GoToPane("Metadata")
	}
}
