package command

import (
	"errors"
	"fmt"
	"strconv"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/train"
)

var partialOption = Arg{Name: "partial", Summary: "true freezes the weights whose gradients cannot be computed"}

func lossCommands() Table {
	predictions := func(m *model.Model, _ Line) []Suggestion { return Suggest(train.Predictions(m)) }
	output := Arg{Name: "output", Summary: "the prediction; by default the first floating-point output", Values: predictions}
	return Table{
		{
			Name: "loss add", Args: typeArg(train.Losses()), Options: []Arg{output, partialOption}, run: addLoss,
			Summary: "Add a loss, from which the model computes its own gradients", Example: "loss add cross-entropy output=logits",
		},
		{
			Name: "loss delete", run: trainingEdit(train.DeleteLoss, "Removed the loss"),
			Summary: "Remove the loss, so that gradients are inputs", Example: "loss delete",
		},
	}
}

// retryPartial calls with on the trainable weights if err says that some gradients cannot be computed, and the line has partial=true.
func (l Line) retryPartial(result train.Result, err error, with func(weights []string) (train.Result, error)) (train.Result, error) {
	partial := false
	if text, given := l.option("partial"); given {
		var parseErr error
		if partial, parseErr = strconv.ParseBool(text); parseErr != nil {
			return result, fmt.Errorf("partial is true or false, not %q", text)
		}
	}
	blocked, ok := errors.AsType[*train.BlockedError](err)
	if !ok || !partial || len(blocked.Trainable) == 0 {
		return result, err
	}
	result, err = with(blocked.Trainable)
	trained := display.Plural(len(blocked.Trainable), "weight")
	result.Notes = append(result.Notes, fmt.Sprintf("It trains the %s after %s, and no others.", trained, blocked.Node))
	return result, err
}

func addLoss(m *model.Model, l Line) (Result, error) {
	loss, err := train.NewLoss(l.Args[0])
	if err != nil {
		return Result{}, err
	}
	output, _ := l.option("output")
	result, err := train.AddLoss(m, loss, output)
	result, err = l.retryPartial(result, err, func(weights []string) (train.Result, error) {
		o, _ := currentOptimizer(m) // a BlockedError implies an optimizer
		fewer, err := train.SetOptimizer(m, o, weights...)
		if err != nil {
			return fewer, err
		}
		return train.AddLoss(fewer.Model, loss, output)
	})
	if err != nil {
		return Result{}, err
	}
	setup, err := train.Read(result.Model)
	return Result{
		Model: result.Model, Summary: "Added the loss " + loss.Type(), Notes: append(result.Notes, trainingInputsNote(setup)),
	}, err
}

func trainingInputsNote(setup train.Setup) string {
	switch {
	case setup.Objective == nil:
		return fmt.Sprintf("Every run must now also feed %s, such as %q, until `loss add` makes the model compute them; "+
			"keep the original for inference.",
			display.Plural(len(setup.Parameters), "gradient"), setup.Parameters[0].Gradient)
	case setup.Optimizer == nil:
		return fmt.Sprintf("Every run must now also feed %q; add an optimizer to train the model.", setup.Objective.Target)
	}
	return fmt.Sprintf("Every run now takes %q, gives %q and trains %s; keep the original for inference.",
		setup.Objective.Target, setup.Objective.Output, display.Plural(len(setup.Parameters), "weight"))
}
