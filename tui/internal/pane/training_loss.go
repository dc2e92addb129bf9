package pane

import (
	"errors"
	"slices"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model/train"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

func writeLoss(p describe.Page) {
	loss := p.App.State().Summary.Training.Objective
	if loss == nil {
		p.Text(themes.Plain, "No loss yet. With a loss, the model computes its own gradients.")
		writeChoices(p, train.Losses(), editLoss)
		return
	}
	p.Add(text.New(themes.Accent, loss.Title()).Bold())
	p.Text(themes.Muted, loss.Summary())
	p.Gap()
	writeValue(p, text.Muted("of "), loss.Prediction)
}

func writeValue(p describe.Page, mark text.Line, name string) {
	if v, ok := p.App.State().Model().Graph().Value(name); ok {
		p.NamedLink(mark, themes.Plain, module.Label(v), describe.Type(p.App.State(), v), p.LinkTo(ui.AtValue(v), name))
	}
}

// writeFeedsAndResults lists what a caller must feed to the training model, and what the model returns.
func writeFeedsAndResults(p describe.Page) {
	setup := p.App.State().Summary.Training
	if setup.Optimizer == nil && setup.Objective == nil {
		return
	}
	p.Heading("Each run of the model", "")
	inputs, _ := trainer.Inputs(p.App.State().Model())
	for _, in := range inputs {
		writeValue(p, text.Muted("feed "), in.Name)
	}
	if setup.Objective == nil {
		p.Add(text.Join(text.Muted("feed "), text.Plain("NAME.grad for each weight")))
	} else {
		writeValue(p, text.Muted("get  "), setup.Objective.Output)
	}
	if setup.Optimizer != nil {
		p.Text(themes.Muted, "In the next run, feed each output NAME.next to the input NAME.")
	}
}

func writeTrainedWeights(p describe.Page) {
	s := p.App.State()
	if s.Summary.Training.Optimizer == nil {
		return
	}
	trained := map[string]bool{}
	for _, parameter := range s.Summary.Training.Parameters {
		trained[parameter.Weight] = true
	}
	p.Heading("Trained weights", display.Count(len(trained)))
	describe.EachLimited(p, s.Summary.Training.Parameters, func(_ int, parameter train.Parameter) {
		writeValue(p, text.New(themes.Weight, "■ "), parameter.Input)
	})
	frozen := slices.DeleteFunc(train.Candidates(s.Model()), func(c train.Candidate) bool { return trained[c.Name] || c.Excluded != "" })
	if len(frozen) > 0 {
		p.Heading("Frozen weights", display.Count(len(frozen)))
		describe.EachLimited(p, frozen, func(_ int, c train.Candidate) { writeValue(p, text.Muted("- "), c.Name) })
	}
}

// A noGradientChoice decides what happens to weights whose gradients cannot be computed.
type noGradientChoice struct{ dialog.Choice }

func newNoGradientChoice() *noGradientChoice {
	return &noGradientChoice{dialog.Choice{Options: []string{"report an error", "freeze the weights"}}}
}

func (c *noGradientChoice) field() dialog.Field {
	return dialog.Field{Label: "no gradient", Hint: "What to do about weights whose gradients cannot be computed.", Control: &c.Choice}
}

func (c *noGradientChoice) options() []command.Option {
	if c.Index == 0 {
		return nil
	}
	return []command.Option{{Key: "partial", Value: "true"}}
}

// editLoss opens the loss form. It selects the model's loss, or else the type named by start, or else the first type.
func editLoss(app ui.App, start string) {
	setup, losses, outputs := app.State().Summary.Training, train.Losses(), train.Predictions(app.State().Model())
	if setup.Objective != nil && !slices.Contains(outputs, setup.Objective.Prediction) {
		outputs = append(outputs, setup.Objective.Prediction)
	}
	if len(outputs) == 0 {
		app.ShowError(errors.New("the model has no floating-point output for a loss; name a value, as in `:loss add mse output=NAME`"))
		return
	}
	form := &dialog.Form{Title: "Add a loss", SubmitLabel: "add"}
	var deleteOld []command.Line
	if setup.Objective != nil {
		form.Title, form.SubmitLabel, start = "Change the loss", "change", setup.Objective.Type()
		deleteOld = []command.Line{command.New("loss delete", nil)}
	}
	kind, output, noGradient := &dialog.Choice{}, &dialog.Choice{Options: outputs}, newNoGradientChoice()
	if setup.Objective != nil {
		output.Index = slices.Index(outputs, setup.Objective.Prediction)
	}
	for i, l := range losses {
		if kind.Options = append(kind.Options, l.Type()); l.Type() == start {
			kind.Index = i
		}
	}
	form.Fields = func() []dialog.Field {
		fields := []dialog.Field{
			{Label: "type", Hint: losses[kind.Index].Summary(), Control: kind},
			{Label: "output", Hint: "The model output that the loss compares with the target.", Control: output},
		}
		if setup.Optimizer != nil {
			fields = append(fields, noGradient.field())
		}
		return fields
	}
	form.Plan = func() (dialog.Plan, error) {
		options := append(noGradient.options(), command.Option{Key: "output", Value: outputs[output.Index]})
		add := command.New("loss add", []string{losses[kind.Index].Type()}, options...)
		const note = "Every run of the model must then also feed the target, so keep the original for inference."
		return dialog.Plan{Lines: append(deleteOld, add), Note: note}, nil
	}
	form.Open(app, 0)
}

func loadState(app ui.App) {
	file := dialog.NewReplacingField("state.npz")
	form := &dialog.Form{Title: "Load trained weights", SubmitLabel: "load"}
	form.Fields = func() []dialog.Field {
		return []dialog.Field{{Label: "file", Hint: "The training state, saved with numpy.savez(path, **state).", Control: file}}
	}
	form.Plan = func() (dialog.Plan, error) {
		return dialog.Plan{Lines: []command.Line{command.New("training load", []string{dialog.CleanPath(file.Value())})}}, nil
	}
	form.Open(app, 0)
}
