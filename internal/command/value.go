package command

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/train"
)

func valueCommands() Table {
	value := Arg{Name: "VALUE", Values: inScope(valueNames)}
	ports := func(name string, of func(*model.Graph) []model.Port) Arg {
		return Arg{Name: name, Values: func(m *model.Model, _ Line) (list []Suggestion) {
			for _, p := range of(m.Graph()) {
				list = append(list, Suggestion{p.Name, p.Type.Short()})
			}
			return list
		}}
	}
	return Table{
		{
			Name: "value rename", Args: []Arg{{Name: "OLD", Values: value.Values}, {Name: "NEW"}}, Options: scopeArgs(), run: onValue(renameValue),
			Summary: "Rename an input, a weight or a node's output, wherever it is used", Example: "value rename input.1 image",
		},
		{Name: "output add", Args: []Arg{value}, run: onValue(addOutput), Summary: "Make a value an output of the model", Example: "output add /layer1/Relu_output_0"},
		{
			Name: "output delete", Args: []Arg{ports("VALUE", (*model.Graph).Outputs)}, Summary: "Remove an output, and leave its nodes", Example: "output delete hidden",
			run: func(m *model.Model, l Line) (Result, error) {
				edited, err := edit.DeleteOutput(m, l.Args[0])
				return Result{Model: edited, Summary: fmt.Sprintf("Removed the output %q", l.Args[0])}, err
			},
		},
		{
			Name: "dim set", run: onValue(setDim), Summary: "Make a dim of an input fixed or named, with the shapes that follow from it", Example: "dim set input 0 batch",
			Args: []Arg{ports("INPUT", (*model.Graph).Inputs), {Name: "AXIS", Summary: "from 0, or negative from the end"}, {Name: "SIZE_OR_NAME", Summary: "? leaves it dynamic without a name"}},
		},
	}
}

func renameValue(v model.Value, l Line) (Result, error) {
	// Callers find the training state by its names.
	if setup, _ := train.Read(v.Graph().Model()); v.Graph() == v.Graph().Model().Graph() && isTrainingName(setup, v.Name()) {
		return Result{}, fmt.Errorf("%q is part of the training loop; run `training strip`, rename it, and add the optimizer again", v.Name())
	}
	edited, err := edit.RenameValue(v, l.Args[1])
	return Result{Model: edited, Summary: fmt.Sprintf("Renamed %q to %q", v.Name(), l.Args[1])}, err
}

func isTrainingName(setup train.Setup, name string) bool {
	return slices.Contains(setup.State(), strings.TrimSuffix(name, ".next")) || setup.Auxiliary()[name] || name == setup.ScheduledRate ||
		slices.ContainsFunc(setup.Parameters, func(p train.Parameter) bool { return p.Gradient == name || p.Weight == name })
}

func addOutput(v model.Value, _ Line) (Result, error) {
	types := infer.Run(v.Graph().Model())
	edited, err := edit.AddOutput(types, v)
	return Result{Model: edited, Summary: fmt.Sprintf("Added the output %q, which is %s", v.Name(), types.Type(v))}, err
}

// ParseDim reads a size, a name, or ? for neither.
func ParseDim(text string) (model.Dim, error) {
	text = strings.TrimSpace(text)
	size, err := strconv.ParseInt(text, 10, 64)
	switch _, notNumber := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64); {
	case text == "?":
		return model.Dim{}, nil
	case err == nil && size > 0:
		return model.Fixed(size), nil
	case text == "" || notNumber == nil && !strings.ContainsAny(text, "nN") || mistypedSize.MatchString(text):
		return model.Dim{}, errors.New("a dim is a whole number from 1, a name such as batch, or ? for a dynamic one without a name")
	}
	return model.Named(text), nil
}

var mistypedSize = regexp.MustCompile(`^\d+(\pL|[\d\s]+$)`)

func setDim(in model.Value, l Line) (Result, error) {
	axis, err := strconv.Atoi(strings.TrimSpace(l.Args[1]))
	if err != nil {
		return Result{}, fmt.Errorf("AXIS is a whole number, not %q", l.Args[1])
	}
	if rank := len(in.Type().Shape); axis < 0 && axis >= -rank {
		axis += rank
	}
	d, err := ParseDim(l.Args[2])
	if err != nil {
		return Result{}, err
	}
	edited, report, err := edit.SetDim(in, axis, d)
	if err != nil {
		return Result{}, err
	}
	now, _ := edited.Graph().Value(in.Name())
	result := Result{Model: edited, Summary: fmt.Sprintf("%q is now %s", in.Name(), now.Type())}
	if len(report.Rewritten) > 0 {
		result.Notes = append(result.Notes, "Rewrote the targets of "+display.Plural(len(report.Rewritten), "Reshape")+".")
	}
	if len(report.Unproven) > 0 {
		result.Notes = append(result.Notes, "Could not prove which entry of the target is this dim, so these Reshapes still pin the old size: "+nodeList(report.Unproven)+".")
	}
	var alike []string
	for _, other := range edited.Graph().Inputs() {
		if shape := other.Type.Shape; axis < len(shape) && shape[axis] == in.Type().Shape[axis] && other.Name != in.Name() && shape[axis] != (model.Dim{}) {
			alike = append(alike, other.Name)
		}
	}
	if len(alike) > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("These inputs still have %s on that axis: %s.", in.Type().Shape[axis], display.List(alike, 6)))
	}
	return result, nil
}
