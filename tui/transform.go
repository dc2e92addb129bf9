package tui

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/summary"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/model/transform"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A transformChoice is one row of the menu.
type transformChoice struct {
	title, summary string
	choose         func()
}

func (r *root) chooseTransform() {
	previewing := func(name string, args ...string) func() {
		return func() { r.previewTransform(command.New(name, args)) }
	}
	choices := []transformChoice{
		{"Simplify", "fold constants and shapes, drop no-ops, fuse nodes", previewing("graph simplify")},
		{"Convert the opset…", "up or down, with every node rewritten to fit", r.chooseOpset},
		{"Float16", "half the size; inputs and outputs keep their types", previewing("precision set", "float16")},
		{"Bfloat16", "half the size, with the range of float32", previewing("precision set", "bfloat16")},
		{"Float32", "back from 16 bits", previewing("precision set", "float32")},
	}
	if len(r.state.Model().Functions()) > 0 {
		choices = slices.Insert(choices, 1, transformChoice{"Inline functions", "replace each call by its nodes", previewing("function inline")})
	}
	dialog.Choose(r, "Transform", widget.Rows{
		Len: len(choices), Name: func(i int) string { return choices[i].title },
		Draw: func(i, _ int) text.Line {
			return text.Join(text.Plain(choices[i].title).Fit(20), text.Muted(choices[i].summary))
		},
		Match: func(i int, f widget.Filter) bool { return f.Matches(choices[i].title, choices[i].summary) },
	}, func(i int) { choices[i].choose() })
}

func (r *root) chooseOpset() {
	const oldest = transform.OldestOpset
	current, _ := r.state.Model().Opsets().Version(model.DefaultDomain)
	version, newest := dialog.NewWord(""), opset.Newest(model.DefaultDomain)
	fields := []dialog.Field{{Label: "opset", Hint: fmt.Sprintf("From %d to %d. The model has %d.", oldest, newest, current), Control: version}}
	form := &dialog.Form{Title: "Convert the opset", Verb: "preview", Fields: func() []dialog.Field { return fields }}
	form.Plan = func() (dialog.Plan, error) {
		if n, err := strconv.ParseInt(version.Value(), 10, 64); err != nil || n < oldest || n > newest {
			return dialog.Plan{}, fmt.Errorf("give a number from %d to %d", oldest, newest)
		}
		return dialog.Plan{Do: func() { r.previewTransform(command.New("opset convert", []string{version.Value()})) }}, nil
	}
	form.Open(r, 0)
}

// previewTransform does the transform on a copy of the document, which enter then takes.
func (r *root) previewTransform(l command.Line) {
	d := r.state.Document
	r.WaitForSteps("Transforming", func(ctx context.Context, progress codec.Progress) func() {
		next, result, err := d.Apply(ctx, progress, l)
		switch {
		case ctx.Err() != nil:
			return func() { r.Fail(errCancelled) }
		case err != nil:
			return func() { dialog.Read(r, "Refused", func(p *widget.Page) { p.Text(themes.Plain, err.Error()) }) }
		case next.Model() == d.Model():
			return func() { r.Say(sentences(result)) }
		}
		before, after := summary.Of(d.Model()), summary.Of(next.Model())
		return func() {
			apply := ui.Do("enter", "apply", "Apply it, as one step that u undoes", func() {
				r.Wait("Editing", func(context.Context, codec.Progress) func() { return r.commit(d, next, result, r.failIf) })
			})
			dialog.Read(r, "Preview of :"+l.String(), func(p *widget.Page) {
				p.Text(themes.Plain, sentences(result))
				describe.Page{Page: p, App: r}.Difference(before, after)
			}, apply)
		}
	})
}
