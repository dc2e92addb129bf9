package surgery

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// Append asks for another model, and then for what to feed to each of its inputs.
func Append(app ui.App) {
	dialog.PickModel(app, "Append a model", func(path string, other *model.Model) { openAppendForm(app, path, other) })
}

func openAppendForm(app ui.App, path string, other *model.Model) {
	outputs, inputs := app.State().Model().Graph().Outputs(), other.Graph().Inputs()
	var names []string
	for _, out := range outputs {
		names = append(names, out.Name+" "+out.Type.Short())
	}
	var fields []dialog.Field
	sources := make([]*dialog.Choice, len(inputs))
	for i, index := range guessConnections(outputs, inputs) {
		sources[i] = &dialog.Choice{Options: append(slices.Clip(names), "a new model input"), Index: index}
		hint := fmt.Sprintf("What feeds the second model's input, which takes %s.", inputs[i].Type)
		fields = append(fields, dialog.Field{Label: inputs[i].Name + " ←", Hint: hint, Control: sources[i]})
	}
	prefix := dialog.NewTextField("")
	prefix.Placeholder = "only where names clash"
	fields = append(fields, dialog.Field{Label: "prefix", Hint: "Added to the second model's node and value names.", Control: prefix})
	form := &dialog.Form{Title: "Append " + filepath.Base(path), SubmitLabel: "preview", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		var options []command.Option
		for i, source := range sources {
			if source.Index == len(outputs) {
				continue
			}
			out := outputs[source.Index]
			if out.Type.Contradicts(inputs[i].Type) {
				const format = "output %q has type %s, but the second model's input %q needs %s"
				return dialog.Plan{}, fmt.Errorf(format, out.Name, out.Type, inputs[i].Name, inputs[i].Type)
			}
			options = append(options, command.Option{Key: "connect", Value: out.Name + ":" + inputs[i].Name})
		}
		if len(options) == 0 {
			return dialog.Plan{}, errors.New("connect an output to at least one of the second model's inputs")
		}
		if prefix.Value() != "" {
			options = append(options, command.Option{Key: "prefix", Value: prefix.Value()})
		}
		l := command.New("graph append", []string{path}, options...)
		l.Loaded = other
		return dialog.Plan{Lines: []command.Line{l}, NeedsPreview: true}, nil
	}
	form.Open(app, 0)
}

// guessConnections returns an output index for each input. Among the unused outputs of a compatible type, that is the one of the same name,
// or else the first, or else len(outputs) for none. If nothing matches, the first input gets the first output, so that the form explains
// the mismatch.
func guessConnections(outputs, inputs []model.Port) []int {
	sources, isTaken := slices.Repeat([]int{len(outputs)}, len(inputs)), map[string]bool{}
	for _, needsName := range []bool{true, false} {
		for i, in := range inputs {
			found := slices.IndexFunc(outputs, func(out model.Port) bool {
				return !isTaken[out.Name] && !out.Type.Contradicts(in.Type) && (out.Name == in.Name || !needsName)
			})
			if found >= 0 && sources[i] == len(outputs) {
				sources[i], isTaken[outputs[found].Name] = found, true
			}
		}
	}
	if len(isTaken) == 0 && len(inputs) > 0 {
		sources[0] = 0
	}
	return sources
}

func portRows(ports []model.Port) widget.Rows {
	return widget.Rows{
		Len: len(ports), Match: func(i int, f widget.Filter) bool { return f.Matches(ports[i].Name) },
		Draw: func(i, width int) text.Line {
			t := describe.FitType(text.New(themes.Declared, ports[i].Type.Short()), width/2)
			return text.Justify(text.Name(themes.Plain, ports[i].Name, width-t.Width()-2), t, width)
		},
	}
}
