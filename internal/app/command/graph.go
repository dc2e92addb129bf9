package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/train"
)

func simpleCommand(name, summary, done string, apply func(*model.Model) (*model.Model, error)) Command {
	return Command{Name: name, Summary: summary, Example: name, run: func(m *model.Model, _ Line) (Result, error) {
		edited, err := apply(m)
		return Result{Model: edited, Summary: done}, err
	}}
}

func withNilError(apply func(*model.Model) *model.Model) func(*model.Model) (*model.Model, error) {
	return func(m *model.Model) (*model.Model, error) { return apply(m), nil }
}

func graphCommands() Table {
	return Table{
		{Name: "graph annotate", Summary: "Write the inferred types into value_info", Example: "graph annotate", run: annotate},
		{Name: "graph prune", Summary: "Remove the nodes, weights and functions that no output needs", Example: "graph prune", run: prune},
		{
			Name: "graph extract", Summary: "Extract the part of the model that computes some values",
			Example: "graph extract to=/layer2/Add_output_0 from=/layer1/Add_output_0", run: extract,
			Options: append([]Arg{
				{Name: "to", Summary: "the values that become outputs", IsList: true, Values: suggestInScope(valueNames)},
				{
					Name: "from", Summary: "the values that become inputs; model inputs stay if needed",
					IsList: true, Values: suggestInScope(valueNames),
				},
			}, scopeArgs()...),
		},
		simpleCommand("graph sort", "Put the nodes in topological order", "Sorted the nodes", edit.Sort),
		simpleCommand("graph refresh", "Replace declared types that contradict shape inference, and make negative dims unknown",
			"Refreshed the declared types",
			withNilError(func(m *model.Model) *model.Model { return edit.Refresh(infer.Run(m)) })),
		simpleCommand("graph name-all", "Name unnamed graphs, and rename nodes whose names repeat or are not UTF-8",
			"Gave graphs and nodes valid names", withNilError(edit.NameAll)),
		simpleCommand("graph own-outputs", "Add an Identity wherever a subgraph returns an outer value",
			"Added Identity nodes", withNilError(edit.OwnOutputs)),
		simpleCommand("graph dedupe-weights", "Keep the last of the weights that share a name",
			"Removed the repeated weights", withNilError(edit.DedupeWeights)),
		simpleCommand("graph unlist-weights", "Remove the weights from the graph inputs, except for training state",
			"Removed the weights from the inputs", unlistWeights),
	}
}

func annotate(m *model.Model, l Line) (Result, error) {
	types, err := infer.Options{Strict: true}.Run(l.ctx, m)
	if err != nil {
		return Result{}, err
	}
	edited, count := edit.Annotate(types)
	return Result{Model: edited, Summary: "Declared the types of " + display.Plural(count, "value")}, nil
}

func prune(m *model.Model, _ Line) (Result, error) {
	edited, removed := edit.Prune(m)
	summary := fmt.Sprintf("Removed %s, %s and %s", display.Plural(len(removed.Nodes), "node"),
		display.Plural(len(removed.Weights), "weight"), display.Plural(len(removed.Functions), "function"))
	return Result{Model: edited, Summary: summary}, nil
}

func extract(m *model.Model, l Line) (Result, error) {
	scope, err := scopeOf(m, l)
	if err != nil {
		return Result{}, err
	}
	ends := map[string][]model.Value{}
	for _, key := range []string{"to", "from"} {
		for _, name := range l.listOption(scope, key) {
			v, err := findValue(scope, name)
			if err != nil {
				return Result{}, err
			}
			ends[key] = append(ends[key], v)
		}
	}
	if len(ends["to"]) == 0 {
		return Result{}, errors.New("say where to cut, as in `graph extract to=VALUE`")
	}
	if _, trains := m.Opsets().Version(model.TrainingDomain); trains {
		return Result{}, errors.New("the model has training nodes; run `training strip` first")
	}
	edited, err := edit.Extract(infer.Run(m), ends["from"], ends["to"])
	if err != nil {
		return Result{}, err
	}
	var inputs []string
	for _, in := range edited.Graph().Inputs() {
		inputs = append(inputs, in.Name)
	}
	note := "The extracted model's inputs: " + cmp.Or(display.List(inputs, 8), "none") + "."
	return Result{Model: edited, Summary: "Extracted " + display.Plural(edited.Graph().NumNodes(), "node"), Notes: []string{note}}, nil
}

func unlistWeights(m *model.Model) (*model.Model, error) {
	setup, err := train.Read(m)
	auxiliary, state := setup.Auxiliary(), slices.Sorted(slices.Values(setup.State()))
	return edit.UnlistWeights(m, func(name string) bool {
		_, isState := slices.BinarySearch(state, name)
		return isState || auxiliary[name]
	}), err
}
