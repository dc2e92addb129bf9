package command

import (
	"fmt"
	"maps"
	"strings"

	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/train"
)

func valueCommands() Table {
	value := Arg{Name: "VALUE", Values: suggestInScope(valueNames)}
	return Table{
		{
			Name: "value rename", Args: []Arg{{Name: "OLD", Values: value.Values}, {Name: "NEW"}}, Options: scopeArgs(),
			run: onValue(renameValue), footprint: valueFootprint(true),
			Summary: "Rename an input, a weight or a node's output, wherever it is used", Example: "value rename input.1 image",
		},
		{
			Name: "output add", Args: []Arg{value}, run: onValue(addOutput), footprint: definitionFootprint(true),
			Summary: "Make a value an output of the model", Example: "output add /layer1/Relu_output_0",
		},
		{
			Name: "output delete", Args: []Arg{portArg("VALUE", (*model.Graph).Outputs)},
			Summary: "Remove an output, and keep its nodes", Example: "output delete hidden",
			footprint: definitionFootprint(false),
			run: func(m *model.Model, l Line) (Result, error) {
				edited, err := edit.DeleteOutput(m, l.Args[0])
				return Result{Model: edited, Summary: fmt.Sprintf("Removed the output %q", l.Args[0])}, err
			},
		},
		{
			Name: "dim set", run: onValue(setDim), Example: "dim set input 0 batch",
			Summary: "Make an input's dimension fixed or symbolic, update the shapes that use it, and warn where samples may mix",
			Args: []Arg{portArg("INPUT", (*model.Graph).Inputs), {Name: "AXIS", Summary: "from 0, or negative from the end"},
				{Name: "SIZE_OR_NAME", Summary: "? leaves it dynamic without a name"}},
		},
	}
}

func renameValue(v model.Value, l Line) (Result, error) {
	// Callers find the training state by its names.
	if setup, _ := train.Read(v.Graph().Model()); v.Graph() == v.Graph().Model().Graph() && trainingNames(setup)(v.Name()) {
		return Result{}, errTrainingName(v)
	}
	edited, err := edit.RenameValue(v, l.Args[1])
	return Result{Model: edited, Summary: fmt.Sprintf("Renamed %q to %q", v.Name(), l.Args[1])}, err
}

func errTrainingName(v model.Value) error {
	return fmt.Errorf("%q is part of the training loop; run `training strip`, rename it, and add the optimizer again", v.Name())
}

// trainingNames returns a function that reports whether a training loop uses a name.
func trainingNames(setup train.Setup) func(name string) bool {
	isState, isOther := map[string]bool{}, map[string]bool{setup.ScheduledRate: true}
	maps.Copy(isOther, setup.Auxiliary())
	for _, name := range setup.State() {
		isState[name] = true
	}
	for _, p := range setup.Parameters {
		isOther[p.Gradient], isOther[p.Weight] = true, true
	}
	return func(name string) bool { return isState[strings.TrimSuffix(name, train.NextSuffix)] || isOther[name] }
}

func addOutput(v model.Value, l Line) (Result, error) {
	t := l.typeOf(v)
	edited, err := edit.AddOutputOfType(v, t)
	return Result{Model: edited, Summary: fmt.Sprintf("Added the output %q, which is %s", v.Name(), t)}, err
}
