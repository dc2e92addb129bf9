package training

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model/train"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// lengthOptions are the scheduler options that hold the number of steps in the run.
var lengthOptions = []string{"t_max", "total_steps", "total_iters"}

// scheduledSteps returns the number of steps that a scheduler was configured for, or 0 if unknown. The scheduler may be nil.
func scheduledSteps(s *train.Scheduler) int {
	if s == nil || s.Type() == "linear" { // a linear schedule is usually a warm-up
		return 0
	}
	for _, name := range lengthOptions {
		if steps, err := strconv.Atoi(s.Get(name)); err == nil {
			return steps
		}
	}
	return 0
}

// Schedulers returns one scheduler of each type. Unless steps is 0, their options are scaled to a run of that length.
func Schedulers(steps int) []train.Scheduler {
	part := func(fraction float64) string { return strconv.Itoa(int(math.Ceil(fraction * float64(steps)))) }
	values := map[string]string{
		"warmup_steps": part(0.1), "step_size": part(0.4), "t_0": part(1.0 / 3), "milestones": part(0.5) + "," + part(0.75),
	}
	for _, name := range lengthOptions {
		values[name] = part(1)
	}
	all := train.Schedulers()
	for i := 0; steps > 0 && i < len(all); i++ {
		for name, value := range values {
			_ = all[i].Set(name, value) // each type rejects the options that it lacks
		}
		if all[i].Type() == "exponential" {
			_ = all[i].Set("gamma", strconv.FormatFloat(math.Pow(0.01, 1/float64(steps)), 'g', 6, 64)) // always valid
		}
	}
	return all
}

// A variation is one change to the optimizer, learning rate or scheduler.
type variation struct {
	category, title, summary string
	lines                    []command.Line
}

func variations(setup train.Setup, steps int) (list []variation) {
	rate := setup.Optimizer.LearningRate()
	setRate := func(rate float64) command.Option { return command.Option{Key: "lr", Value: display.Approx(rate)} }
	for _, o := range train.Optimizers() {
		// Unlike the adaptive optimizers, SGD does not normalize the gradient, so it needs a higher learning rate.
		const sgdFactor = 10
		options := []command.Option{setRate(rate)}
		switch {
		case o.Type() == setup.Optimizer.Type():
			continue
		case o.Type() == "sgd":
			options = []command.Option{setRate(rate * sgdFactor), {Key: "momentum", Value: "0.9"}}
		case setup.Optimizer.Type() == "sgd":
			options = []command.Option{setRate(rate / sgdFactor)}
		}
		for _, option := range setup.Optimizer.Options() { // carry over options such as gradient clipping
			isSet := slices.ContainsFunc(options, func(set command.Option) bool { return set.Key == option.Name })
			value := setup.Optimizer.Get(option.Name)
			if !isSet && value != option.Default() && o.Get(option.Name) != "" && option.Name != "momentum" {
				options = append(options, command.Option{Key: option.Name, Value: value})
			}
		}
		line := command.New("optimizer set", nil, slices.Insert(options, 0, command.Option{Key: "type", Value: o.Type()})...)
		list = append(list, variation{"optimizer", o.Title() + " " + line.Options[1].Value, o.Summary(), []command.Line{line}})
	}
	for _, factor := range []float64{10, 3, 1.0 / 3} {
		summary := ui.IfElse(factor > 1, fmt.Sprint(factor, " times"), "A third of") + " the learning rate"
		list = append(list, variation{"lr", setRate(rate * factor).Value, summary,
			[]command.Line{command.New("optimizer set", nil, setRate(rate*factor))}})
	}
	var remove []command.Line
	if setup.Scheduler != nil {
		remove = []command.Line{command.New("scheduler delete", nil)}
		list = append(list, variation{"scheduler", "none", "A constant learning rate", remove})
	}
	for _, s := range Schedulers(steps) {
		if setup.Scheduler != nil && s.Type() == setup.Scheduler.Type() {
			continue
		}
		add := command.New("scheduler add", []string{s.Type()})
		for _, o := range s.Options() {
			if s.Get(o.Name) != o.Default() {
				add.Options = append(add.Options, command.Option{Key: o.Name, Value: s.Get(o.Name)})
			}
		}
		list = append(list, variation{"scheduler", s.Type(), s.Summary(), append(slices.Clip(remove), add)})
	}
	return list
}

// ChooseVariation offers other optimizers, learning rates and schedulers, and restarts the training with the chosen one.
func ChooseVariation(app ui.App) {
	s := app.State()
	list := variations(s.Summary.Training, int(s.Training.Last().History().FirstStep)+s.Training.Sizes.Steps)
	dialog.Choose(app, "Retrain from the initial weights, with another…", widget.Rows{
		Len: len(list), Name: func(i int) string { return list[i].title },
		Draw: func(i, _ int) text.Line {
			return text.Join(text.Muted(list[i].category).Fit(11), text.Plain(list[i].title).Fit(17), text.Muted(list[i].summary))
		},
		Match: func(i int, f widget.Filter) bool { return f.Matches(list[i].category, list[i].title) },
	}, func(i int) { Restart(app, list[i].lines...) })
}
