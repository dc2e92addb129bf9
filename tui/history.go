package tui

import (
	"onnxtui/internal/app/verify"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

var verdictLabels = map[verify.Outcome]text.Line{
	verify.Agrees:     text.New(themes.Good, "✓ outputs agree"),
	verify.Differs:    text.New(themes.Error, "✗ outputs differ"),
	verify.Unverified: text.New(themes.Warning, "▲ not verified"),
}

// showHistory lists the model as it was opened, and then each edit.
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
		if verdict, isVerified := r.state.Verdicts[d.At(row).Model()]; isVerified {
			marks = append(marks, verdictLabels[verdict.Outcome])
		}
		if d.At(row).Model() == d.Saved() {
			marks = append(marks, text.New(themes.Good, "on disk"))
		}
		if row == len(d.History()) {
			marks = append(marks, text.New(themes.Accent, "● now"))
		}
		edit := text.Join(text.Newf(themes.Muted, "%3d  ", row), text.New(role, display.Truncate(label(row), 4*width)))
		return text.Justify(edit, text.JoinWith(text.Space(2), marks...), width)
	}
	dialog.OpenListing(r, dialog.Listing{
		Title: text.New(themes.Heading, "Edit history"), Selected: len(r.state.Document.History()),
		Rows: widget.Rows{Len: len(steps) + 1, Draw: draw, Match: func(row int, f widget.Filter) bool { return f.Matches(label(row)) }},
		Describe: func(row int, p *widget.Page) {
			p.Text(themes.Plain, label(row))
			for i := 0; row > 0 && i < len(steps[row-1].Lines); i++ {
				p.Text(themes.Muted, ":"+display.Truncate(steps[row-1].Lines[i].String(), 4000))
			}
			if verdict, isVerified := r.state.Verdicts[r.state.Document.At(row).Model()]; isVerified {
				p.Gap()
				p.Text(themes.Plain, verdict.Message+".")
			}
		},
		RowActions: func(row int) []ui.Action {
			before := &ui.Reference{Title: "the model as it was opened", Model: r.state.Document.At(0).Model()}
			if row > 0 {
				before = running.BeforeEdit(&r.state, row)
			}
			return []ui.Action{
				ui.Bind("enter", "go to this point", "Undo or redo up to this edit", func() {
					r.goToHistory(r.state.Document.At(row), "Now at: "+label(row))
				}),
				ui.Bind("d", "diff from disk", "Show what a save would change", func() { r.diffWith("") }),
				ui.Bind("r", "compare values", "Compare the current model's values with those before this edit", func() {
					r.compareValues(before)
				}),
				ui.Bind("v", ui.If(row > 0, "verify"), "Run the model before and after this edit, and compare the outputs", func() {
					if d := r.state.Document; row > 0 {
						running.Verify(r, d.At(row-1).Model(), d.At(row).Model(), label(row))
					}
				}),
				ui.Bind("e", "export script", "Export the edits as a script", r.exportScript),
			}
		},
	})
}
