package command

import (
	"fmt"
	"slices"
	"strings"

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
			Name: "dim set", run: onValue(setDim), Example: "dim set input 0 batch",
			Summary: "Make a dim of an input fixed or named, rewrite the shapes and Reshapes that hold it, and warn where samples may mix",
			Args:    []Arg{ports("INPUT", (*model.Graph).Inputs), {Name: "AXIS", Summary: "from 0, or negative from the end"}, {Name: "SIZE_OR_NAME", Summary: "? leaves it dynamic without a name"}},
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
