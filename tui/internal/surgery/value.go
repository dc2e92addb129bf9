package surgery

import (
	"cmp"
	"errors"
	"strconv"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// EditValue opens the form for a value's name, and for an input's dimensions or an initializer's values.
func EditValue(app ui.App, v model.Value) {
	name := dialog.NewTextField(v.Name())
	fields := []dialog.Field{{Label: "name", Hint: "The value is renamed in all its consumers too.", Control: name}}
	otherChanges, note := func() ([]command.Line, error) { return nil, nil }, ""
	if _, stored := edit.Stored(v); stored {
		fields, otherChanges = weightFields(fields, v)
	} else if v.IsInput() && v.Graph() == v.Graph().Model().Graph() {
		fields, otherChanges = graphInputFields(fields, v)
		note = "Declared shapes and Reshape targets that depend on a changed dimension are updated too."
	}
	form := &dialog.Form{Title: "Edit " + v.Name(), SubmitLabel: "change", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		lines, err := otherChanges()
		if err == nil {
			lines, err = appendRename(lines, v, name.Value())
		}
		if err != nil {
			return dialog.Plan{}, err
		}
		return commandPlan(lines, note)
	}
	form.Open(app, 0)
}

func appendRename(lines []command.Line, v model.Value, name string) ([]command.Line, error) {
	switch _, taken := v.Graph().Value(name); {
	case name == v.Name():
		return lines, nil
	case name == "":
		return nil, errors.New("a value needs a name")
	case taken:
		return nil, errors.New("a value named " + name + " already exists")
	}
	return append(lines, command.ForValue("value rename", v, name)), nil
}

// graphInputFields appends the fields for the dimensions and the element type of a graph input.
func graphInputFields(fields []dialog.Field, in model.Value) ([]dialog.Field, func() ([]command.Line, error)) {
	fields, dims := dimFields(fields, in)
	elem, casts := typeField("input cast", in, in.Type().Elem)
	if in.Type().Kind == model.TensorKind {
		fields = append(fields, elem)
	}
	return fields, func() ([]command.Line, error) {
		lines, err := dims()
		cast, castErr := casts()
		return append(lines, cast...), cmp.Or(err, castErr)
	}
}

func dimFields(fields []dialog.Field, in model.Value) ([]dialog.Field, func() ([]command.Line, error)) {
	shape, inputs := in.Type().Shape, in.Graph().Inputs()
	var dimInputs []*dialog.TextField
	for axis, d := range shape {
		dimInputs = append(dimInputs, dialog.NewReplacingField(d.String()))
		const hint = "A size, a name such as batch, or ?."
		fields = append(fields, dialog.Field{Label: "axis " + strconv.Itoa(axis), Hint: hint, Control: dimInputs[axis]})
	}
	others := &dialog.Choice{Options: []string{"change the same dimension", "keep"}}
	if len(inputs) > 1 {
		const hint = "Inputs usually share the batch size and the sequence length."
		fields = append(fields, dialog.Field{Label: "other inputs", Hint: hint, Control: others})
	}
	return fields, func() (lines []command.Line, err error) {
		for axis, input := range dimInputs {
			if input.Value() == shape[axis].String() {
				continue
			}
			if _, err := command.ParseDim(input.Value()); err != nil {
				return nil, err
			}
			for _, other := range inputs {
				for otherAxis, d := range other.Type.Shape {
					// A name is the same dimension on any axis. Equal sizes on different axes are usually a coincidence.
					isSame := d == shape[axis] && (otherAxis == axis || d.Name() != "" && other.Name != in.Name())
					if isSame && (other.Name == in.Name() || others.Index == 0) {
						lines = append(lines, command.New("dim set", []string{other.Name, strconv.Itoa(otherAxis), input.Value()}))
					}
				}
			}
		}
		return lines, nil
	}
}
