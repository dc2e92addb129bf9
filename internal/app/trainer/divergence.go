package trainer

import (
	"context"
	"errors"
	"fmt"
	"math"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/model/eval"
)

// A Divergence is the error for a loss or a state that is no longer finite. The run is rolled back to the last state with a finite loss.
type Divergence struct {
	// Step is the model's step counter at the step that diverged.
	Step int64

	// Cause is nil if a second run did not find the cause.
	Cause *runner.Cause

	message string
}

func (d *Divergence) Error() string { return d.message }

// diverge explains a step whose loss is not finite, or whose update makes some of the state non-finite. It looks for the cause
// by running the samples that showed the divergence again.
func (t *Trainer) diverge(ctx context.Context, step int64, samples []int, loss float64, nonFinite string) error {
	d, what := &Divergence{Step: step}, fmt.Sprintf("the update of %q is not finite", nonFinite)
	if math.IsNaN(loss) {
		what = "the loss is NaN"
	} else if nonFinite == "" {
		what = "the loss is infinite"
	}
	d.message = fmt.Sprintf("at step %s, %s", display.Count(step), what)
	options := runner.Options{Threads: t.Threads, Memory: t.Memory, Seed: t.engineOptions(nil, step).Seed, Reseed: true}
	if report, err := options.Run(ctx, t.model, t.inputsFor(samples)); err == nil && report.NonFinite != nil {
		d.Cause = report.NonFinite
		d.message += ". " + d.Cause.Message
	}
	d.message += t.advice(d.Cause, samples)
	if nonFinite == "" && t.previous != nil {
		t.current, t.previous = t.previous, nil
		t.record((*History).dropLastStep)
	}
	return d
}

func (t *Trainer) advice(cause *runner.Cause, samples []int) string {
	if cause != nil {
		if sample, found := t.dataset.firstNonFinite(cause.Value.Name(), samples); found {
			return fmt.Sprintf(", in sample %d of %s. Fix or remove that sample", sample, t.dataset.name)
		}
	}
	if t.History().Steps() == 0 {
		return ". No update had been made yet, so look at the model and the data"
	}
	return ". A lower learning rate often helps"
}

// checkLastState detects a last update after which the weights are finite but the loss is not. No later step would detect that.
func (t *Trainer) checkLastState(ctx context.Context) error {
	if t.previous == nil {
		return nil
	}
	step := t.History().Next()
	samples := t.sampler.batchAt(step - 1) // these gave a finite loss before the last update
	outputs, err := t.forward(ctx, samples)
	if loss := scalar(outputs[t.evaluator.Output]); err == nil && !isFinite(loss) {
		return t.diverge(ctx, step, samples, loss, "")
	}
	return err
}

// Explain says why a run has stopped, without a final period.
func Explain(err error) string {
	failure, failed := errors.AsType[*eval.Failure](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "interrupted"
	case errors.Is(err, eval.ErrMemory) && failed:
		return runner.FailureMessage(failure) + "; use a smaller batch"
	case failed:
		return fmt.Sprintf("%s failed: %v", runner.Label(failure.Node, failure.Within), failure.Cause)
	}
	return err.Error()
}
