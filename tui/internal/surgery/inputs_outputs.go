package surgery

import (
	"errors"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// InputActions returns the keys that only an input of the model has.
func InputActions(app ui.App, in model.Value) []ui.Action {
	if in.Graph() != in.Graph().Model().Graph() || !in.IsInput() || in.IsWeight() {
		return nil
	}
	return []ui.Action{
		ui.Bind("p", "preprocess", "Add preprocessing, so that the input accepts raw images, such as uint8 in NHWC", func() {
			preprocess(app, in)
		}),
		ui.Bind("b", "bind", "Replace the input by a weight with fixed values", func() { bind(app, in) }),
	}
}

// dryRunPlan returns the plan for one command, with the command's result as the note.
func dryRunPlan(app ui.App, l command.Line) (dialog.Plan, error) {
	result, err := dryRun(app, l)
	return dialog.Plan{Lines: []command.Line{l}, Note: strings.Join(append([]string{result.Summary}, result.Notes...), "\n")}, err
}

// typeField returns the field for the element type of an input or output, and a function that returns the cast command for it.
func typeField(cast string, v model.Value, original model.Elem) (dialog.Field, func() ([]command.Line, error)) {
	input := dialog.NewReplacingField(original.String())
	const hint = "Such as float16 or int32. A Cast converts to the model's own type."
	return dialog.Field{Label: "type", Hint: hint, Control: input},
		func() ([]command.Line, error) {
			if input.Value() == original.String() {
				return nil, nil
			}
			elem, err := command.ParseElem(input.Value())
			return []command.Line{command.New(cast, []string{v.Name(), elem.String()})}, err
		}
}

// EditOutput opens the form for an output of the model.
func EditOutput(app ui.App, out model.Value) {
	t := out.Graph().Output(out.OutputIndex()).Type
	name, role := dialog.NewTextField(out.Name()), &dialog.Choice{Options: []string{"an output", "an intermediate value"}}
	elem, casts := typeField("output cast", out, t.Elem)
	fields := []dialog.Field{{Label: "name", Hint: "Callers read the output by this name.", Control: name}, elem}
	if t.Kind != model.TensorKind {
		fields = fields[:1]
	}
	fields = append(fields, dialog.Field{Label: "keep it as", Hint: "The nodes that compute the value are kept either way.", Control: role})
	title := "Edit the output " + out.Name() + "  " + t.String()
	form := &dialog.Form{Title: title, SubmitLabel: "change", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		lines, err := casts()
		if role.Index == 1 {
			lines, err = []command.Line{command.New("output delete", []string{out.Name()})}, nil
		}
		if err == nil {
			lines, err = appendRename(lines, out, name.Value())
		}
		if err != nil {
			return dialog.Plan{}, err
		}
		return commandPlan(lines, "")
	}
	form.Open(app, 0)
}

// AddInput opens the form for a new input of the model.
func AddInput(app ui.App) {
	name, elem, shape := dialog.NewTextField(""), dialog.NewReplacingField("float32"), dialog.NewTextField("")
	shape.Placeholder = "a scalar"
	fields := []dialog.Field{
		{Label: "name", Hint: "To connect the input, edit a node afterwards.", Control: name},
		{Label: "type", Hint: "Such as float32, int64 or bool.", Control: elem},
		{Label: "shape", Hint: "Comma-separated sizes, names or ?: batch,3,224,224.", Control: shape},
	}
	form := &dialog.Form{Title: "Add an input", SubmitLabel: "add", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		return dryRunPlan(app, command.New("input add", []string{name.Value(), elem.Value(), shape.Value()}))
	}
	form.Open(app, 0)
}

func bind(app ui.App, in model.Value) {
	values, shape, file := dialog.NewTextField(""), dialog.NewTextField(""), dialog.NewTextField("")
	shape.Placeholder = "the input's shape"
	fields := []dialog.Field{
		{Label: "values", Hint: "All values, comma-separated, or one value to fill the tensor.", Control: values},
		{Label: "shape", Hint: "Comma-separated sizes. Required if the input's shape is dynamic.", Control: shape},
		{Label: "or a file", Hint: "A .npy file.", Control: file},
	}
	title := "Make " + in.Name() + " a weight  " + in.Type().String()
	form := &dialog.Form{Title: title, SubmitLabel: "bind", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		var options []command.Option
		switch path := dialog.CleanPath(file.Value()); {
		case (path == "") == (values.Value() == ""):
			return dialog.Plan{}, errors.New("give either the values or a file")
		case path != "" && shape.Value() != "":
			return dialog.Plan{}, errors.New("a file has its own shape; leave the shape empty")
		case path != "":
			options = append(options, command.Option{Key: "file", Value: path})
		case shape.Value() != "":
			options = append(options, command.Option{Key: "shape", Value: shape.Value()})
		}
		return commandPlan([]command.Line{command.New("input bind", []string{in.Name(), values.Value()}, options...)}, "")
	}
	form.Open(app, 0)
}

// Preprocess opens the form that adds image preprocessing to an input. It asks which input if there are several.
func Preprocess(app ui.App) {
	g := app.State().Model().Graph()
	inputs := slices.DeleteFunc(g.Inputs(), func(in model.Port) bool { return in.Type.Kind != model.TensorKind || in.Name == "" })
	if len(inputs) == 0 {
		app.ShowInfo("The model has no input that takes a tensor")
		return
	}
	dialog.Choose(app, "Preprocess which input?", portRows(inputs), func(i int) {
		in, _ := g.Value(inputs[i].Name)
		preprocess(app, in)
	})
}

func preprocess(app ui.App, in model.Value) {
	elem := &dialog.Choice{Options: []string{"uint8", in.Type().Elem.String()}}
	layout, channels := &dialog.Choice{Options: []string{"NHWC", "NCHW"}}, &dialog.Choice{Options: []string{"RGB", "BGR"}}
	scale, mean, std := dialog.NewReplacingField("1/255"), dialog.NewReplacingField(""), dialog.NewReplacingField("")
	shape, statistics := in.Type().Shape, "One number, or one for each channel."
	isImage := len(shape) >= 3
	if isImage && (shape[len(shape)-3] == model.Fixed(3) || shape[len(shape)-1] == model.Fixed(3)) {
		mean, std = dialog.NewReplacingField(command.ImageNetMean), dialog.NewReplacingField(command.ImageNetStd)
		statistics += " These are ImageNet's."
	}
	scale.Placeholder, mean.Placeholder, std.Placeholder = "1", "0", "1"
	fields := []dialog.Field{
		{Label: "type", Hint: "The element type that callers will give.", Control: elem},
		{Label: "layout", Hint: "The layout of the caller's images. Image libraries use NHWC.", Control: layout},
		{Label: "channels", Hint: "OpenCV uses BGR, which swaps red and blue.", Control: channels},
		{Label: "scale", Hint: "The model sees (pixel × scale - mean) / std.", Control: scale},
		{Label: "mean", Hint: statistics, Control: mean},
		{Label: "std", Hint: statistics, Control: std},
	}
	if !isImage {
		fields = slices.Delete(fields, 1, 3)
	}
	title := "Preprocess " + in.Name() + "  " + in.Type().String()
	form := &dialog.Form{Title: title, SubmitLabel: "add", Fields: dialog.FixedFields(fields...)}
	form.Plan = func() (dialog.Plan, error) {
		options := slices.DeleteFunc([]command.Option{
			{Key: "type", Value: elem.Options[elem.Index]},
			{Key: "layout", Value: ui.If(isImage, strings.ToLower(layout.Options[layout.Index]))},
			{Key: "channels", Value: ui.If(channels.Index == 1, "bgr")},
			{Key: "scale", Value: scale.Value()}, {Key: "mean", Value: mean.Value()}, {Key: "std", Value: std.Value()},
		}, func(o command.Option) bool { return strings.TrimSpace(o.Value) == "" })
		return dryRunPlan(app, command.New("input preprocess", []string{in.Name()}, options...))
	}
	form.Open(app, 0)
}
