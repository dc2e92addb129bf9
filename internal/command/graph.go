package command

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"onnxtui/internal/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/train"
)

// wholesale returns a command that takes no arguments.
func wholesale(name, summary, done string, apply func(*model.Model) (*model.Model, error)) Command {
	return Command{Name: name, Summary: summary, Example: name, run: func(m *model.Model, _ Line) (Result, error) {
		edited, err := apply(m)
		return Result{Model: edited, Summary: done}, err
	}}
}

func surely(apply func(*model.Model) *model.Model) func(*model.Model) (*model.Model, error) {
	return func(m *model.Model) (*model.Model, error) { return apply(m), nil }
}

func graphCommands() Table {
	return Table{
		{Name: "graph annotate", Summary: "Write the inferred types into value_info", Example: "graph annotate", run: annotate},
		{Name: "graph prune", Summary: "Remove the nodes, weights and functions that no output needs", Example: "graph prune", run: prune},
		{
			Name: "graph extract", Summary: "Cut out a model that computes some values", Example: "graph extract to=/layer2/Add_output_0 from=/layer1/Add_output_0", run: extract,
			Options: []Arg{
				{Name: "to", Summary: "its outputs", IsList: true, Values: inScope(valueNames)},
				{Name: "from", Summary: "values that become inputs; the model's own stay where they are needed", IsList: true, Values: inScope(valueNames)},
			},
		},
		wholesale("graph sort", "Put the nodes in topological order", "Sorted the nodes", edit.Sort),
		wholesale("graph refresh", "Replace the declared types that contradict the inferred ones, and make negative dims unknown", "Refreshed the declared types",
			surely(func(m *model.Model) *model.Model { return edit.Refresh(infer.Run(m)) })),
		wholesale("graph name-all", "Name unnamed graphs, and rename nodes whose names repeat or are not UTF-8", "Gave graphs and nodes valid names", surely(edit.NameAll)),
		wholesale("graph own-outputs", "Add an Identity wherever a subgraph returns an outer value", "Added Identity nodes", surely(edit.OwnOutputs)),
		wholesale("graph dedupe-weights", "Keep the last of the weights that share a name", "Removed the repeated weights", surely(edit.DedupeWeights)),
		wholesale("graph unlist-weights", "Take the weights off the inputs, but for training state", "Took the weights off the inputs", unlistWeights),
		{
			Name: "data external", Summary: "Have the weights saved in one new data file", Example: "data external threshold=1MiB", run: externalize,
			Options: []Arg{{Name: "threshold", Summary: "the size below which a tensor stays in the model; by default 1024 bytes"}},
		},
		wholesale("data inline", "Have all external data saved in the model", "The weights will be saved in the model", edit.Inline),
		wholesale("data inline-shapes", "Move the small external tensors that give shapes into the model", "Moved the shapes into the model", edit.InlineShapes),
		{
			Name: "data relink", Args: []Arg{{Name: "OLD"}, {Name: "NEW"}}, Summary: "Refer to a data file by another name",
			Example: "data relink model.onnx.data model.onnx_data",
			run: func(m *model.Model, l Line) (Result, error) {
				edited, err := edit.Relink(m, l.Args[0], l.Args[1])
				return Result{Model: edited, Summary: fmt.Sprintf("The data is now read from %q", l.Args[1])}, err
			},
		},
	}
}

func annotate(m *model.Model, _ Line) (Result, error) {
	edited, count := edit.Annotate(infer.Run(m))
	return Result{Model: edited, Summary: "Declared the types of " + display.Plural(count, "value")}, nil
}

func prune(m *model.Model, _ Line) (Result, error) {
	edited, gone := edit.Prune(m)
	return Result{Model: edited, Summary: fmt.Sprintf("Removed %s, %s and %s",
		display.Plural(len(gone.Nodes), "node"), display.Plural(len(gone.Weights), "weight"), display.Plural(len(gone.Functions), "function"))}, nil
}

func extract(m *model.Model, l Line) (Result, error) {
	ends := map[string][]model.Value{}
	for _, key := range []string{"to", "from"} {
		for _, name := range l.list(m.Graph(), key) {
			v, err := findValue(m.Graph(), name)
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
	return Result{Model: edited, Summary: "Extracted " + display.Plural(edited.Graph().NumNodes(), "node"), Notes: []string{"Its inputs are " + cmp.Or(display.List(inputs, 8), "none") + "."}}, nil
}

func externalize(m *model.Model, l Line) (Result, error) {
	text, _ := l.option("threshold")
	threshold, err := humanize.ParseBytes(cmp.Or(text, "1024"))
	if err != nil {
		return Result{}, fmt.Errorf("the threshold is a size such as 1024 or 1MiB, not %q", text)
	}
	edited, err := edit.Externalize(m, int64(min(threshold, math.MaxInt64)))
	return Result{Model: edited, Summary: "The weights will be saved in a data file beside the model"}, err
}

func unlistWeights(m *model.Model) (*model.Model, error) {
	setup, err := train.Read(m)
	auxiliary, state := setup.Auxiliary(), slices.Sorted(slices.Values(setup.State()))
	return edit.UnlistWeights(m, func(name string) bool {
		_, isState := slices.BinarySearch(state, name)
		return isState || auxiliary[name]
	}), err
}
