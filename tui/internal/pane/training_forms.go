package pane

import (
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model/train"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
)

// optionFields holds the form fields for each type of optimizer or scheduler. Each type keeps its typed values when the user switches
// types.
type optionFields[M optimizerOrScheduler] struct {
	all    []M
	choice dialog.Choice
	fields [][]dialog.Field
	texts  []map[string]func() string // for each type, the functions that read the typed text, by option
}

// newOptionFields selects the type named by start. If current is not nil, its values replace the defaults of its type.
func newOptionFields[M optimizerOrScheduler](all []M, current *M, start string) *optionFields[M] {
	f := &optionFields[M]{all: all}
	for i, m := range all {
		if current != nil && (*current).Type() == m.Type() {
			m = *current
		}
		if f.choice.Options = append(f.choice.Options, m.Title()); m.Type() == start {
			f.choice.Index = i
		}
		fields, texts := []dialog.Field{{Label: "type", Hint: m.Summary(), Control: &f.choice}}, map[string]func() string{}
		for _, o := range m.Options() {
			input := dialog.NewReplacingField(m.Get(o.Name))
			field := dialog.Field{Label: o.Name, Hint: o.Summary, Control: input}
			if texts[o.Name] = input.Value; o.IsSwitch() {
				options := []string{"false", "true"}
				toggle := &dialog.Choice{Options: options, Index: slices.Index(options, m.Get(o.Name))}
				field.Control, texts[o.Name] = toggle, func() string { return options[toggle.Index] }
			}
			fields = append(fields, field)
		}
		f.fields, f.texts = append(f.fields, slices.Clip(fields)), append(f.texts, texts)
	}
	return f
}

func (f *optionFields[M]) shown() []dialog.Field { return f.fields[f.choice.Index] }

// read returns the optimizer or scheduler with the typed values, and the options that differ from the defaults.
func (f *optionFields[M]) read(set func(m *M, name, text string) error) (m M, options []command.Option, err error) {
	m = f.all[f.choice.Index]
	for _, o := range m.Options() {
		if err := set(&m, o.Name, f.texts[f.choice.Index][o.Name]()); err != nil {
			return m, nil, err
		}
		if m.Get(o.Name) != o.Default() {
			options = append(options, command.Option{Key: o.Name, Value: m.Get(o.Name)})
		}
	}
	return m, options, nil
}

// editOptimizer opens the optimizer form. It selects the model's optimizer, or else the type named by start, or else AdamW.
func editOptimizer(app ui.App, start string) {
	setup := app.State().Summary.Training
	weights := newWeightChoice(app.State().Model(), setup)
	form := &dialog.Form{Title: "Add an optimizer", SubmitLabel: "add"}
	if setup.Optimizer != nil {
		form.Title, form.SubmitLabel, start = "Change the optimizer", "change", setup.Optimizer.Type()
	} else if start == "" {
		start = "adamw"
	}
	fields := newOptionFields(train.Optimizers(), setup.Optimizer, start)
	noGradient := newNoGradientChoice()
	form.Fields = func() []dialog.Field {
		if setup.Objective != nil {
			return append(fields.shown(), noGradient.field(), weights.field(app, form.FocusFirst))
		}
		return append(fields.shown(), weights.field(app, form.FocusFirst))
	}
	form.Plan = func() (dialog.Plan, error) {
		o, options, err := fields.read((*train.Optimizer).Set)
		if err == nil {
			err = o.Validate()
		}
		if err == nil {
			err = weights.validate()
		}
		options = slices.Concat(options, noGradient.options(), weights.options)
		if setup.Optimizer != nil {
			options = slices.Insert(options, 0, command.Option{Key: "type", Value: o.Type()})
			return dialog.Plan{Lines: []command.Line{command.New("optimizer set", nil, options...)}}, err
		}
		note := fmt.Sprintf("Every run of the model must then also feed %s, or a target once it has a loss, "+
			"so keep the original for inference.",
			display.Plural(weights.count, "gradient"))
		if setup.Objective != nil {
			note = "Every run of the model will then update " + display.Plural(weights.count, "weight") + "."
		}
		return dialog.Plan{Lines: []command.Line{command.New("optimizer add", []string{o.Type()}, options...)}, Note: note}, err
	}
	form.Open(app, 0)
}

// editScheduler opens the scheduler form. It selects the model's scheduler, or else the type named by start, or else cosine.
func editScheduler(app ui.App, start string) {
	setup := app.State().Summary.Training
	if setup.Optimizer == nil {
		app.ShowError(errors.New("a scheduler needs an optimizer; press o to add an optimizer first"))
		return
	}
	form := &dialog.Form{Title: "Add a scheduler", SubmitLabel: "add"}
	var deleteOld []command.Line
	if setup.Scheduler != nil {
		form.Title, form.SubmitLabel, start = "Change the scheduler", "change", setup.Scheduler.Type()
		deleteOld = []command.Line{command.New("scheduler delete", nil)}
	} else if start == "" {
		start = "cosine"
	}
	steps := app.State().Training.Sizes.Steps
	fields := newOptionFields(training.Schedulers(steps), setup.Scheduler, start)
	form.Fields = fields.shown
	form.Plan = func() (dialog.Plan, error) {
		s, options, err := fields.read((*train.Scheduler).Set)
		typed := train.Setup{Optimizer: setup.Optimizer, Scheduler: &s}
		return dialog.Plan{
			Lines: append(deleteOld, command.New("scheduler add", []string{s.Type()}, options...)),
			Draw:  func(width, height int) []text.Line { return plotLearningRate(typed, steps, width, height) },
		}, err
	}
	form.Open(app, 0)
}
