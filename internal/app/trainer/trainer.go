// Package trainer runs the training loop of a model that has a loss and an optimizer, on the built-in engine.
//
// In this package, a run is a training run, and a step is a training step: one update of the weights from one batch.
package trainer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/onnxpb"
	"onnxtui/model/train"
)

// Options configures a training run. The zero value trains for one epoch, and holds nothing out.
type Options struct {
	// Steps is the length of the run. If Steps is 0, Epochs is used.
	Steps, Epochs int

	// BatchSize is the batch size. By default it is the model's fixed batch size, or else [DefaultBatch].
	BatchSize int

	// HeldOutFraction is the fraction of the samples that is not trained on.
	HeldOutFraction float64

	// Seed chooses the samples that are held out, the order of the others, and the numbers of random operators.
	Seed uint64

	// Threads and Memory are as in [eval.Options].
	Threads int
	Memory  int64

	// WatchesGradients asks for [History.Gradients].
	WatchesGradients bool
}

// A Trainer is one training run. [Trainer.History] may be called at any time, and the other methods by one goroutine at a time.
type Trainer struct {
	Options
	Sizes Sizes
	Setup train.Setup

	// Notes describes conversions and choices that the user might not expect.
	Notes []string

	model     *model.Model
	dataset   *dataset
	sampler   *sampler
	plan      *eval.Plan
	cache     eval.Cache
	evaluator *evaluator

	// No loss has been computed from current yet. The last loss was computed from previous, and was finite.
	current, previous State

	mutex   sync.Mutex
	history History
}

// Check returns a model's training setup, or an error that says what the model lacks.
func Check(m *model.Model) (train.Setup, error) {
	const addLoss, addOptimizer = "`loss add cross-entropy` or `loss add mse`", "`optimizer add adamw`"
	setup, err := train.Read(m)
	switch {
	case err != nil:
	case setup.Objective == nil && setup.Optimizer == nil:
		err = errors.New("the model has no loss and no optimizer; add them with " + addLoss + ", and " + addOptimizer)
	case setup.Objective == nil:
		err = errors.New("the model has no loss; add one with " + addLoss)
	case setup.Optimizer == nil:
		err = errors.New("the model has no optimizer; add one, as with " + addOptimizer)
	}
	return setup, err
}

// Sizes checks the names and shapes of the data, and returns how a run would divide it. It is quick, unlike [New],
// and takes a model that has no loss yet.
func (o Options) Sizes(m *model.Model, data *Data) (Sizes, error) {
	_, sizes, err := o.match(m, data)
	return sizes, err
}

// match matches the data with the model's inputs, and divides it.
func (o Options) match(m *model.Model, data *Data) (*dataset, Sizes, error) {
	ds, err := matchInputs(m, data)
	if err != nil {
		return nil, Sizes{}, err
	}
	sizes, err := o.sizes(ds)
	return ds, sizes, err
}

// New prepares a run. It runs one batch forward, and rejects data that does not fit the model.
func New(ctx context.Context, m *model.Model, data *Data, o Options) (t *Trainer, err error) {
	t = &Trainer{Options: o, model: m}
	if t.Setup, err = Check(m); err != nil {
		return nil, err
	}
	if t.dataset, t.Sizes, err = o.match(m, data); err != nil {
		return nil, err
	}
	if err := t.dataset.convert(ctx, o.Memory); err != nil {
		return nil, err
	}
	if t.current, err = ReadState(ctx, m, t.Setup.State(), o.Memory); err != nil {
		return nil, err
	}
	if t.history.FirstStep, err = t.current.counter(t.Setup.Step); err != nil {
		return nil, err
	}
	t.sampler, t.Notes = newSampler(t.Sizes, o.Seed), slices.Concat(t.dataset.notes, t.Sizes.Notes)
	if t.evaluator, err = newEvaluator(ctx, m, *t.Setup.Objective); err != nil {
		return nil, err
	}
	if o.WatchesGradients {
		m, t.history.Gradients = withGradientOutputs(m, t.Setup), newGradients(t.Setup)
	}
	t.plan = eval.NewPlan(m)
	return t, t.checkTargets(ctx)
}

func withGradientOutputs(m *model.Model, setup train.Setup) *model.Model {
	g := raw.Shallow(raw.Of(m.Graph()))
	g.Output = slices.Clip(g.GetOutput())
	for _, p := range setup.Parameters {
		if v, defined := m.Graph().Value(p.Gradient); defined && !v.IsOutput() {
			g.Output = append(g.Output, &onnxpb.ValueInfoProto{Name: &p.Gradient})
		}
	}
	return m.Graph().Rewrite(raw.NewRef(g))
}

// History returns what the run has measured so far.
func (t *Trainer) History() History {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.history
}

func (t *Trainer) record(change func(*History)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	change(&t.history)
}

// Train runs the remaining steps, and calls progress, which may be nil, after each. After any error, the state matches the steps in the
// history. After a canceled context, Train can be called again. A [*Divergence] or an [*eval.Failure] is final.
func (t *Trainer) Train(ctx context.Context, progress func(History)) error {
	for {
		h := t.History()
		isLast := h.Steps() >= t.Sizes.Steps
		if isLast {
			if err := t.checkLastState(ctx); err != nil {
				return err
			}
		}
		if isLast || h.Steps()%t.Sizes.stepsPerEvaluation() == 0 {
			if err := t.Evaluate(ctx); err != nil || isLast {
				return err
			}
		}
		if err := t.step(ctx); err != nil {
			return err
		}
		if progress != nil {
			progress(t.History())
		}
	}
}

// Extend makes the run end after the given number of further steps.
func (t *Trainer) Extend(steps int) { t.Sizes.Steps = min(t.History().Steps()+steps, maxSteps) }

// engineOptions gives each step a different seed.
func (t *Trainer) engineOptions(cache *eval.Cache, step int64) eval.Options {
	return eval.Options{Threads: t.Threads, Memory: t.Memory, Seed: t.Seed<<32 + uint64(step), Reseed: true, Cache: cache}
}

func (t *Trainer) inputsFor(samples []int) map[string]eval.Value {
	inputs := t.dataset.batch(samples)
	maps.Insert(inputs, t.current.values())
	return inputs
}

func (t *Trainer) step(ctx context.Context) error {
	start, step := time.Now(), t.History().Next()
	samples, options := t.sampler.batchAt(step), t.engineOptions(&t.cache, step)
	options.Stepping = true
	outputs, err := t.plan.Run(ctx, t.inputsFor(samples), options)
	defer t.release(maps.All(outputs))
	if err != nil {
		return err
	}
	loss, rate := scalar(outputs[t.Setup.Objective.Output]), t.Setup.Optimizer.LearningRate()
	if t.Setup.Scheduler != nil {
		rate = scalar(outputs[t.Setup.ScheduledRate])
	}
	if !isFinite(loss) {
		return t.diverge(ctx, step, samples, loss, "")
	}
	next := State{}
	for _, name := range t.Setup.State() {
		a, isGiven := raw.Of(outputs[name+train.NextSuffix]).(*array.Array)
		if !isGiven {
			return fmt.Errorf("the model lacks the output %q, which carries its training state; `optimizer set type=%s` writes it again",
				name+train.NextSuffix, t.Setup.Optimizer.Type())
		}
		if next[name] = a; !isAllFinite(a) {
			return t.diverge(ctx, step, samples, loss, name)
		}
	}
	gradients := t.History().Gradients.withStep(outputs)
	for name := range next {
		delete(outputs, name+train.NextSuffix)
	}
	t.release(t.previous.values())
	t.previous, t.current = t.current, next
	t.record(func(h *History) {
		h.Losses, h.Rates, h.Gradients = append(h.Losses, loss), append(h.Rates, rate), gradients
		h.StepTime += time.Since(start)
	})
	return nil
}

func (t *Trainer) release(values iter.Seq2[string, eval.Value]) {
	for _, v := range values {
		t.cache.Release(v)
	}
}
