package trainer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
	"onnxtui/model/train"
)

// An evaluator runs the part of a model that gives the prediction and the loss.
type evaluator struct {
	train.Objective
	graph *model.Graph
	plan  *eval.Plan
	cache eval.Cache
}

func newEvaluator(ctx context.Context, m *model.Model, o train.Objective) (*evaluator, error) {
	types, err := infer.Options{}.Run(ctx, m)
	if err != nil {
		return nil, err
	}
	prediction, hasPrediction := m.Graph().Value(o.Prediction)
	loss, hasLoss := m.Graph().Value(o.Output)
	if !hasPrediction || !hasLoss || !loss.IsOutput() {
		return nil, fmt.Errorf("the model lacks %q or the output %q; run `loss delete`, and add the loss again", o.Prediction, o.Output)
	}
	forward, err := edit.Extract(types, nil, []model.Value{prediction, loss})
	if err != nil {
		return nil, err
	}
	return &evaluator{Objective: o, graph: forward.Graph(), plan: eval.NewPlan(forward)}, nil
}

// forward runs some samples with the current state. If a node fails, forward returns the outputs computed before the failure.
func (t *Trainer) forward(ctx context.Context, indexes []int) (map[string]eval.Value, error) {
	e, inputs := t.evaluator, map[string]eval.Value{}
	batch := t.dataset.batch(indexes)
	for _, port := range e.graph.DeclaredInputs() {
		if inputs[port.Name] = batch[port.Name]; t.current[port.Name] != nil {
			inputs[port.Name] = eval.ValueOf(t.current[port.Name])
		}
	}
	return e.plan.Run(ctx, inputs, t.engineOptions(&e.cache, 0))
}

func (t *Trainer) isClassification() bool {
	return t.dataset.column(t.evaluator.Target).Type.Elem == model.Int64
}

// checkTargets compares the targets' shape with the prediction for one batch, since the prediction's shape may not be inferable.
func (t *Trainer) checkTargets(ctx context.Context) error {
	indexes, target := t.sampler.training[:t.Sizes.BatchSize], t.dataset.column(t.evaluator.Target)
	outputs, err := t.forward(ctx, indexes)
	prediction, isComputed := raw.Of(outputs[t.evaluator.Prediction]).(*array.Array)
	if !isComputed || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	wanted := prediction.Shape
	if t.isClassification() && len(wanted) > 0 {
		wanted = wanted[:len(wanted)-1]
	}
	if given := target.shapeFor(len(indexes)); !slices.Equal(given, wanted) {
		return fmt.Errorf("%s: %q is %s, so a batch of %d has the shape %s; the model then predicts %s, and needs targets of the shape %s",
			t.dataset.name, target.key, target.values, len(indexes), given, prediction.Shape, wanted)
	}
	if t.isClassification() {
		if err := t.checkClasses(target, prediction.Shape[prediction.Rank()-1]); err != nil {
			return err
		}
	}
	return err
}

func (t *Trainer) checkClasses(target column, classes int) error {
	targets := array.Data[int64](target.values)
	isCounted := func(class int64) bool { return class != train.IgnoreIndex }
	wrong := slices.IndexFunc(targets, func(class int64) bool { return isCounted(class) && (class < 0 || class >= int64(classes)) })
	switch {
	case wrong >= 0:
		return fmt.Errorf("%s: %q holds the class %d in sample %d, and the model has %s classes; "+
			"number the classes from 0 to %d, and set a target to %d to leave it out of the loss",
			t.dataset.name, target.key, targets[wrong], wrong/target.values.Shape[1:].Len(), display.Count(classes),
			classes-1, train.IgnoreIndex)
	case !slices.ContainsFunc(targets, isCounted):
		return fmt.Errorf("%s: %q holds no class but %d, which is ignored, so there is nothing to learn", t.dataset.name, target.key,
			train.IgnoreIndex)
	}
	return nil
}

// Evaluate adds the held-out loss of the current state to the history, unless that loss is there already or nothing is held out.
func (t *Trainer) Evaluate(ctx context.Context) error {
	start, h := time.Now(), t.History()
	if last, isEvaluated := h.LastEvaluation(); t.Sizes.HeldOut == 0 || isEvaluated && last.Steps == h.Steps() {
		return nil
	}
	var loss, totalCorrect, counted float64
	for indexes := range slices.Chunk(t.sampler.heldOut, t.Sizes.BatchSize) {
		outputs, err := t.forward(ctx, indexes)
		if err != nil {
			return err
		}
		correct, count := math.NaN(), float64(len(indexes))
		if t.isClassification() {
			logits := raw.Of(outputs[t.evaluator.Prediction]).(*array.Array)
			correct, count = countCorrect(logits, t.dataset.column(t.evaluator.Target).take(indexes))
		}
		loss, totalCorrect, counted = loss+count*scalar(outputs[t.evaluator.Output]), totalCorrect+correct, counted+count
	}
	t.record(func(h *History) {
		h.Evaluations = append(h.Evaluations, Evaluation{h.Steps(), loss / counted, totalCorrect / counted})
		h.EvaluationTime += time.Since(start)
	})
	return nil
}

// countCorrect counts the targets that are their row's top class, and all targets that are not ignored.
func countCorrect(logits, targets *array.Array) (correct, counted float64) {
	classes := logits.Shape[logits.Rank()-1]
	for i, class := range array.Data[int64](targets) {
		if class == train.IgnoreIndex {
			continue
		}
		row := array.Data[float64](logits.Range(i*classes, (i+1)*classes).As(model.Float64))
		if counted++; slices.Index(row, slices.Max(row)) == int(class) {
			correct++
		}
	}
	return correct, counted
}
