package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/train"
)

type typeDescriber interface {
	Type() string
	Summary() string
}

// configurable is what optimizers and schedulers have in common.
type configurable interface {
	typeDescriber
	Options() []train.Option
}

func trainingCommands() Table {
	trainable := func(m *model.Model, _ Line) []Suggestion {
		names, _ := train.Select(m) // with nothing to train, there is nothing to suggest
		return Suggest(names)
	}
	params := []Arg{
		{Name: "params", IsList: true, Summary: "the weights to train: comma-separated names or globs", Values: trainable},
		partialOption,
	}
	optimizerType := typeArg(train.Optimizers())
	optimizerType[0].Optional = true
	return Table{
		{
			Name: "optimizer add", Args: optimizerType, Options: append(params, configOption), run: addOptimizer,
			MoreOptions: func(_ *model.Model, l Line) []Suggestion {
				return suggestOptions(train.NewOptimizer(strings.Join(l.Args, "")))
			},
			Summary: "Add an update node for each parameter", Example: "optimizer add adamw lr=1e-4 params='*.weight'",
		},
		{
			Name: "optimizer set",
			Options: append(params, Arg{
				Name: "type", Summary: "switch to this type, with its defaults", Values: optimizerType[0].Values,
			}),
			MoreOptions: func(m *model.Model, _ Line) []Suggestion { return suggestOptions(currentOptimizer(m)) }, run: setOptimizer,
			Summary: "Change the optimizer's options or parameters", Example: "optimizer set weight_decay=0.1",
		},
		{
			Name: "scheduler add", Args: typeArg(train.Schedulers()), run: addScheduler,
			MoreOptions: func(_ *model.Model, l Line) []Suggestion { return suggestOptions(train.NewScheduler(l.Args[0])) },
			Summary:     "Vary the learning rate with the step", Example: "scheduler add cosine t_max=10000",
		},
		{
			Name: "scheduler delete", run: trainingEdit(train.DeleteScheduler, "Removed the scheduler"),
			Summary: "Go back to a constant learning rate", Example: "scheduler delete",
		},
		{
			Name: "training load", Args: []Arg{{Name: "FILE", Summary: "a .npz file of the loop's state"}}, run: loadState,
			Summary: "Load the weights, moments and step counter from a training loop", Example: "training load state.npz",
		},
		{
			Name: "training strip", run: trainingEdit(train.Strip, "Removed the training nodes"),
			Summary: "Remove the training nodes, leaving the inference model", Example: "training strip",
		},
	}
}

func typeArg[C typeDescriber](all []C) []Arg {
	var types []Suggestion
	var names []string
	for _, c := range all {
		types, names = append(types, Suggestion{c.Type(), c.Summary()}), append(names, c.Type())
	}
	return []Arg{{Name: "TYPE", Summary: strings.Join(names, ", "), Values: func(*model.Model, Line) []Suggestion { return types }}}
}

func suggestOptions[C configurable](c C, err error) []Suggestion {
	if err != nil {
		return nil
	}
	var list []Suggestion
	for _, o := range c.Options() {
		list = append(list, Suggestion{o.Name, o.Summary + " (" + o.Default() + ")"})
	}
	return list
}

func trainingEdit(apply func(*model.Model) (train.Result, error), summary string) runFunc {
	return func(m *model.Model, _ Line) (Result, error) {
		result, err := apply(m)
		return Result{Model: result.Model, Summary: summary, Notes: result.Notes}, err
	}
}

// configure applies a line's options, except for those named in others. A repeated milestones= adds to the list.
func configure(set func(name, text string) error, l Line, others ...string) error {
	given := map[string]string{}
	for _, o := range l.Options {
		earlier, repeated := given[o.Key]
		switch {
		case slices.Contains(others, o.Key):
			continue
		case repeated && o.Key != "milestones":
			return fmt.Errorf("%s= is given twice; keep one", o.Key)
		case repeated:
			o.Value = earlier + "," + o.Value
		}
		given[o.Key] = o.Value
		if err := set(o.Key, o.Value); err != nil {
			return err
		}
	}
	return nil
}

func addOptimizer(m *model.Model, l Line) (Result, error) {
	config, err := l.config("params", "partial")
	if err != nil {
		return Result{}, err
	}
	o := config.Optimizer
	result, err := train.AddOptimizer(m, o, l.listOption(m.Graph(), "params")...)
	result, err = l.retryPartial(result, err, func(weights []string) (train.Result, error) { return train.AddOptimizer(m, o, weights...) })
	if notes := result.Notes; err == nil && config.Scheduler != nil {
		result, err = train.AddScheduler(result.Model, *config.Scheduler)
		result.Notes = slices.Concat(notes, result.Notes, []string{"Its scheduler is " + config.Scheduler.String() + "."})
	}
	if err != nil {
		return Result{}, err
	}
	setup, err := train.Read(result.Model)
	summary := fmt.Sprintf("Added %s for %s", o, display.Plural(len(setup.Parameters), "weight"))
	return Result{Model: result.Model, Summary: summary, Notes: append(result.Notes, trainingInputsNote(setup)), Exact: []Line{l}}, err
}

func currentOptimizer(m *model.Model) (train.Optimizer, error) {
	setup, err := train.Read(m)
	switch {
	case err != nil:
		return train.Optimizer{}, err
	case setup.Optimizer == nil:
		return train.Optimizer{}, errors.New("the model has no optimizer; add one first, as with `optimizer add adamw`")
	}
	return *setup.Optimizer, nil
}

func setOptimizer(m *model.Model, l Line) (Result, error) {
	o, err := currentOptimizer(m)
	if name, given := l.option("type"); given && err == nil {
		o, err = train.NewOptimizer(name)
	}
	if err == nil && len(l.Options) == 0 {
		err = errors.New("say what to change, as in `optimizer set lr=0.0001`")
	}
	if err == nil {
		err = configure(o.Set, l, "params", "type", "partial")
	}
	if err != nil {
		return Result{}, err
	}
	result, err := train.SetOptimizer(m, o, l.listOption(m.Graph(), "params")...)
	result, err = l.retryPartial(result, err, func(weights []string) (train.Result, error) { return train.SetOptimizer(m, o, weights...) })
	return Result{Model: result.Model, Summary: "The optimizer is now " + o.String(), Notes: result.Notes}, err
}

func addScheduler(m *model.Model, l Line) (Result, error) {
	s, err := train.NewScheduler(l.Args[0])
	if err == nil {
		err = configure(s.Set, l)
	}
	if err != nil {
		return Result{}, err
	}
	result, err := train.AddScheduler(m, s)
	return Result{Model: result.Model, Summary: "Added the scheduler " + s.String(), Notes: result.Notes}, err
}
