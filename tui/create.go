package tui

import (
	"context"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	"onnxtui/model/train"
	"onnxtui/tui/internal/dialog"
)

// openNewModelForm opens the form for a new model.
func (r *root) openNewModelForm() {
	kind, optimizer := &dialog.Choice{Options: []string{"MLP", "optimizer step"}}, &dialog.Choice{}
	activations := []string{"relu", "tanh", "sigmoid", "linear"}
	activation, final := &dialog.Choice{Options: activations}, &dialog.Choice{Options: append([]string{"same"}, activations...)}
	sizes, weights, rate := dialog.NewReplacingField("784,256,10"), dialog.NewTextField(""), dialog.NewReplacingField("0.001")
	weights.Placeholder = "random"
	for _, o := range train.Optimizers() {
		optimizer.Options = append(optimizer.Options, o.Type())
	}
	form := &dialog.Form{Title: "New model", SubmitLabel: "create"}
	form.Fields = func() []dialog.Field {
		if kind.Index == 1 {
			return []dialog.Field{
				{Label: "kind", Control: kind}, {Label: "type", Control: optimizer},
				{Label: "lr", Hint: "The Training pane has the other options.", Control: rate},
			}
		}
		return []dialog.Field{
			{Label: "kind", Control: kind}, {Label: "sizes", Hint: "The width of each layer, starting with the input.", Control: sizes},
			{Label: "activation", Control: activation}, {Label: "last layer", Control: final},
			{Label: "weights", Hint: "A JSON file of a trained network. It sets the sizes and the activation.", Control: weights},
		}
	}
	form.Plan = func() (dialog.Plan, error) {
		words := []string{"new", "mlp", "sizes=" + sizes.Value(), "activation=" + activations[activation.Index]}
		if weights.Value() != "" {
			words = []string{"new", "mlp", "weights=" + dialog.CleanPath(weights.Value())}
		}
		if final.Index > 0 {
			words = append(words, "final="+final.Options[final.Index])
		}
		if kind.Index == 1 {
			words = []string{"new", "optimizer", optimizer.Options[optimizer.Index], "lr=" + rate.Value()}
		}
		l, err := command.Creations().ParseWords(words)
		return dialog.Plan{Lines: []command.Line{l}, Do: func() { r.createModel(l, func() { r.Open(form) }) }}, err
	}
	form.Open(r, 0)
}

// createModel runs one of the commands that create a model.
func (r *root) createModel(l command.Line, failed func()) {
	r.RunJob("Creating", func(context.Context, codec.Progress) func() {
		result, err := l.Run(nil)
		if err != nil {
			return func() {
				failed()
				r.ShowError(err)
			}
		}
		show, discarded := r.prepareNewDocument(document.NewUnsaved(result.Model)), r.journal.Discard()
		return func() {
			show()
			r.ShowInfo(result.Summary + "; ctrl+s saves it")
			r.failIf(discarded)
		}
	})
}
