package tui

import (
	"fmt"
	"slices"
	"strconv"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/model/transform"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/surgery"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/widget"
)

// A transformChoice is one row of the menu.
type transformChoice struct {
	title, summary string
	choose         func()
}

func (r *root) chooseTransform() {
	previewing := func(name string, args ...string) func() {
		return func() { r.Preview(nil, command.New(name, args)) }
	}
	choices := []transformChoice{
		{"Simplify", "fold constants, remove no-ops, fuse nodes", previewing("graph simplify")},
		{"Convert the opset…", "upgrade or downgrade, rewriting nodes as needed", r.chooseOpset},
		{"Float16", "half the size; input and output types are kept", previewing("precision set", "float16")},
		{"Bfloat16", "half the size, with the range of float32", previewing("precision set", "bfloat16")},
		{"Float32", "convert back from float16 or bfloat16", previewing("precision set", "float32")},
		{"Preprocess an input…", "take raw images, such as uint8 in NHWC", func() { surgery.Preprocess(r) }},
		{"Replace nodes…", "change the operator of many nodes at once", func() { surgery.Replace(r, "") }},
		{"Expand nodes…", "replace an operator by simpler operators", func() { surgery.Expand(r) }},
		{"Rename by pattern…", "rename many values or nodes with a regex", func() { surgery.RenameAll(r) }},
		{"Append a model…", "feed this model's outputs to another", func() { surgery.Append(r) }},
	}
	if len(r.state.Model().Functions()) > 0 {
		inline := transformChoice{"Inline functions", "replace each call by the function's nodes", previewing("function inline")}
		choices = slices.Insert(choices, 1, inline)
	}
	dialog.Choose(r, "Transform", widget.Rows{
		Len: len(choices), Name: func(i int) string { return choices[i].title },
		Draw: func(i, _ int) text.Line {
			return text.Join(text.Plain(choices[i].title).Fit(22), text.Muted(choices[i].summary))
		},
		Match: func(i int, f widget.Filter) bool { return f.Matches(choices[i].title, choices[i].summary) },
	}, func(i int) { choices[i].choose() })
}

func (r *root) chooseOpset() {
	const oldest = transform.OldestOpset
	current, _ := r.state.Model().Opsets().Version(model.DefaultDomain)
	version, newest := dialog.NewReplacingField(""), opset.Newest(model.DefaultDomain)
	hint := fmt.Sprintf("From %d to %d. The model has %d.", oldest, newest, current)
	fields := []dialog.Field{{Label: "opset", Hint: hint, Control: version}}
	form := &dialog.Form{Title: "Convert the opset", SubmitLabel: "preview", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		if n, err := strconv.ParseInt(version.Value(), 10, 64); err != nil || n < oldest || n > newest {
			return dialog.Plan{}, fmt.Errorf("enter a number from %d to %d", oldest, newest)
		}
		return dialog.Plan{Do: func() { r.Preview(nil, command.New("opset convert", []string{version.Value()})) }}, nil
	}
	form.Open(r, 0)
}
