package surgery

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A valueField holds the name of a value, which can also be chosen from a list.
type valueField struct {
	*dialog.TextField
	app   ui.App
	form  *dialog.Form
	graph *model.Graph
	label string
}

func newValueField(app ui.App, form *dialog.Form, g *model.Graph, label, name string) *valueField {
	f := &valueField{dialog.NewTextField(name), app, form, g, label}
	f.Placeholder = "omitted"
	return f
}

func (f *valueField) Actions() []ui.Action {
	list := ui.Bind("ctrl+l", "list values", "Choose from the values that are in scope", f.choose)
	return append([]ui.Action{list}, f.TextField.Actions()...)
}

func (f *valueField) choose() {
	values := slices.Collect(f.graph.Values())
	for owner, nested := f.graph.Owner(); nested; owner, nested = owner.Graph().Owner() {
		values = slices.AppendSeq(values, owner.Graph().Values())
	}
	dialog.Choose(f.app, "Choose a value"+ui.If(strings.HasPrefix(f.label, "input"), " for "+f.label), widget.Rows{
		Len: len(values), Match: func(i int, filter widget.Filter) bool { return filter.Matches(values[i].Name()) },
		Draw: func(i, width int) text.Line {
			t := describe.FitType(describe.Type(f.app.State(), values[i]), width/2)
			return text.Justify(text.Name(themes.Plain, values[i].Name(), width-t.Width()-2), t, width)
		},
	}, func(i int) {
		f.TextField = dialog.NewTextField(values[i].Name())
		f.form.Validate()
	})
}

func (f *valueField) field() dialog.Field {
	hint := "ctrl+l lists the values."
	if strings.HasPrefix(f.label, "input") {
		hint += " You can also type a number, such as 0.5."
	}
	if v, ok := f.graph.Value(f.Value()); ok {
		t, _ := f.app.State().Type(v)
		hint = t.String() + ". " + hint
	}
	return dialog.Field{Label: f.label, Hint: hint, Control: f}
}

// check accepts a literal or the name of a value.
func (f *valueField) check() error {
	if command.IsLiteral(f.Value()) {
		return nil
	}
	return f.checkName()
}

func (f *valueField) checkName() error {
	if _, ok := f.graph.Value(f.Value()); !ok && f.Value() != "" {
		return fmt.Errorf("there is no value %q; ctrl+l lists them", f.Value())
	}
	return nil
}
