// Package surgery holds the keys and forms that change a graph. Each one runs commands.
package surgery

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/command"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// Actions returns the edits that apply at a place.
func Actions(app ui.App, at ui.Place) (actions []ui.Action) {
	running := func(key, label, help string, line func() command.Line) ui.Action {
		return ui.Do(key, label, help, func() { app.Apply(nil, line()) })
	}
	values, isMain := describe.Values(at), at.Graph == at.Graph.Model().Graph()
	if n := at.Node; at.IsNode() {
		actions = append(actions,
			ui.Do("e", "edit", "Edit the node's name, inputs, outputs and attributes", func() { editNode(app, n) }),
			running("b", "bypass", "Remove the node, and pass its input on", func() command.Line { return command.ForNode("node bypass", n, nil) }),
			running("d", "delete", "Delete the node", func() command.Line { return command.ForNode("node delete", n, nil) }).Or("delete"))
	} else if len(values) > 0 {
		actions = append(actions, ui.Do("e", "edit", "Rename this, or change an input's dims or a weight's values", func() { editValue(app, values[0]) }))
	}
	if at.Output > 0 && isMain {
		actions = append(actions, running("d", "delete", "Remove the output", func() command.Line { return command.New("output delete", []string{describe.PlaceName(at)}) }))
	}
	if len(values) == 0 {
		return actions
	}
	v := values[0]
	actions = slices.Insert(actions, 1, ui.Do("a", "add", "Add a node after this", func() { addNode(app, v) }))
	if !isMain {
		return actions
	}
	return append(actions,
		running("O", "", "Make this an output of the model, or stop it being one", func() command.Line {
			return command.New(map[bool]string{false: "output add", true: "output delete"}[v.IsOutput()], []string{v.Name()})
		}),
		ui.Do("X", "", "Cut out a model that ends here", func() { extract(app, v) }))
}

var errUnchanged = errors.New("nothing is changed yet")

// planned returns the plan of a form that is made of commands.
func planned(lines []command.Line, note string) (dialog.Plan, error) {
	if len(lines) == 0 {
		return dialog.Plan{}, errUnchanged
	}
	return dialog.Plan{Lines: lines, Note: note}, nil
}

func editValue(app ui.App, v model.Value) {
	name := dialog.NewName(v.Name())
	fields := []dialog.Field{{Label: "name", Hint: "It changes wherever it is used.", Control: name}}
	more, note := func() ([]command.Line, error) { return nil, nil }, ""
	if _, stored := edit.Stored(v); stored {
		fields, more = weightFields(fields, v)
	} else if v.IsInput() && v.Graph() == v.Graph().Model().Graph() {
		fields, more = dimFields(fields, v)
		note = "Declared shapes and Reshapes that follow from a dim go along."
	}
	form := &dialog.Form{Title: "Edit " + v.Name(), Verb: "change", Fields: func() []dialog.Field { return fields }}
	form.Plan = func() (dialog.Plan, error) {
		lines, err := more()
		if err == nil {
			lines, err = renaming(lines, v, name.Value())
		}
		if err != nil {
			return dialog.Plan{}, err
		}
		return planned(lines, note)
	}
	form.Open(app, 0)
}

func renaming(lines []command.Line, v model.Value, name string) ([]command.Line, error) {
	switch _, taken := v.Graph().Value(name); {
	case name == v.Name():
		return lines, nil
	case name == "":
		return nil, errors.New("a value needs a name")
	case taken:
		return nil, errors.New("there is a value " + name + " already")
	}
	return append(lines, command.ForValue("value rename", v, name)), nil
}

func weightFields(fields []dialog.Field, v model.Value) ([]dialog.Field, func() ([]command.Line, error)) {
	values, file := dialog.NewWord(""), dialog.NewName("")
	values.Placeholder, file.Placeholder = "as they are", "none"
	fields = append(fields, dialog.Field{Label: "values", Hint: "All of them, with commas between, or one to fill it with.", Control: values},
		dialog.Field{Label: "or .npy file", Hint: "An array of the same shape, which is converted to this type.", Control: file})
	return fields, func() ([]command.Line, error) {
		switch typed, path := strings.TrimSpace(values.Value()), strings.TrimSpace(file.Value()); {
		case typed != "" && path != "":
			return nil, errors.New("give values or a file, not both")
		case typed != "":
			return []command.Line{command.ForValue("weight set", v, typed)}, nil
		case path != "":
			return []command.Line{command.ForValue("weight load", v, dialog.ExpandHome(path))}, nil
		}
		return nil, nil
	}
}

func dimFields(fields []dialog.Field, in model.Value) ([]dialog.Field, func() ([]command.Line, error)) {
	shape, inputs := in.Type().Shape, in.Graph().Inputs()
	var words []*dialog.Word
	for axis, d := range shape {
		words = append(words, dialog.NewWord(d.String()))
		fields = append(fields, dialog.Field{Label: "axis " + strconv.Itoa(axis), Hint: "A size, a name such as batch, or ?.", Control: words[axis]})
	}
	others := &dialog.Choice{Options: []string{"also those with the same dim", "leave them"}}
	if len(inputs) > 1 {
		fields = append(fields, dialog.Field{Label: "other inputs", Hint: "Inputs usually share their batch and their length.", Control: others})
	}
	return fields, func() (lines []command.Line, err error) {
		for axis, word := range words {
			if word.Value() == shape[axis].String() {
				continue
			}
			if _, err := command.ParseDim(word.Value()); err != nil {
				return nil, err
			}
			for _, other := range inputs {
				if other.Name == in.Name() || others.Index == 0 && axis < len(other.Type.Shape) && other.Type.Shape[axis] == shape[axis] {
					lines = append(lines, command.New("dim set", []string{other.Name, strconv.Itoa(axis), word.Value()}))
				}
			}
		}
		return lines, nil
	}
}

func extract(app ui.App, v model.Value) {
	form := &dialog.Form{Title: "Extract a model", Verb: "extract"}
	to, from := newValueField(app, form, v.Graph(), "to", v.Name()), newValueField(app, form, v.Graph(), "from", "")
	from.Placeholder = "the model's inputs"
	form.Fields = func() []dialog.Field { return []dialog.Field{to.field(), from.field()} }
	form.Plan = func() (dialog.Plan, error) {
		options := []command.Option{{Key: "to", Value: to.Value()}}
		if from.Value() != "" {
			options = append(options, command.Option{Key: "from", Value: from.Value()})
		}
		return planned([]command.Line{command.New("graph extract", nil, options...)}, "All else is removed, so save under another name with S.")
	}
	form.Open(app, 0)
}
