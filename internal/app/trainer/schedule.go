package trainer

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"onnxtui/internal/base/display"
)

// DefaultBatch is the size of a batch if the model takes any.
const DefaultBatch = 32

// A Schedule is how a run divides its samples and its steps.
type Schedule struct {
	// Samples counts the training samples, and HeldOut the held-out samples.
	Samples, HeldOut int
	Batch            int

	Steps, StepsPerEpoch int

	// Notes says what was rounded.
	Notes []string
}

// maxSteps keeps counts far from overflowing.
const maxSteps = 1<<31 - 1

func (o Options) schedule(s *dataset) (Schedule, error) {
	plan := Schedule{Batch: cmp.Or(o.Batch, s.fixedBatch, DefaultBatch)}
	unit := max(s.fixedBatch, 1) // of which every batch is a multiple
	if o.Holdout > 0 {
		plan.HeldOut = max(int(math.Round(o.Holdout*float64(s.count)/float64(unit))), 1) * unit
	}
	plan.Samples = s.count - plan.HeldOut
	const advice = "; `dim set INPUT 0 batch` makes the batch size dynamic"
	switch {
	case s.fixedBatch > 0 && plan.Batch != s.fixedBatch:
		return plan, fmt.Errorf("the model takes only batches of %d, and not of %d%s", s.fixedBatch, plan.Batch, advice)
	case s.count < unit:
		return plan, fmt.Errorf("%s has %s, and the model takes only batches of %d%s",
			s.name, display.Plural(s.count, "sample"), unit, advice)
	case plan.Samples < unit:
		return plan, fmt.Errorf("holding out %s of %s leaves too few to train on; hold out less", display.Count(plan.HeldOut),
			display.Plural(s.count, "sample"))
	}
	plan.Batch = min(plan.Batch, plan.Samples)
	plan.StepsPerEpoch = (plan.Samples + plan.Batch - 1) / plan.Batch
	if rest := plan.Samples % unit; rest > 0 {
		plan.StepsPerEpoch--
		note := fmt.Sprintf("The model takes only batches of %d, so each epoch leaves out %s.", unit, display.Plural(rest, "sample"))
		plan.Notes = append(plan.Notes, note)
	}
	if epochs := max(o.Epochs, 1); o.Steps > maxSteps || epochs > maxSteps/plan.StepsPerEpoch {
		return plan, fmt.Errorf("a run has at most %s steps", display.Count(maxSteps))
	}
	plan.Steps = cmp.Or(o.Steps, max(o.Epochs, 1)*plan.StepsPerEpoch)
	return plan, nil
}

// DescribeSplit counts the samples, as in "900 samples, and 100 held out".
func (s Schedule) DescribeSplit() string {
	if s.HeldOut == 0 {
		return display.Plural(s.Samples, "sample")
	}
	return display.Plural(s.Samples, "sample") + ", and " + display.Count(s.HeldOut) + " held out"
}

// Length says how long the run is, as in "300 steps of 32 (4.4 epochs)".
func (s Schedule) Length() string {
	epochs := display.Plural((s.Steps+s.StepsPerEpoch/2)/s.StepsPerEpoch, "epoch")
	if s.Steps%s.StepsPerEpoch != 0 && s.Steps < 10*s.StepsPerEpoch {
		epochs = fmt.Sprintf("%.2g epochs", float64(s.Steps)/float64(s.StepsPerEpoch))
	}
	return fmt.Sprintf("%s of %s (%s)", display.Plural(s.Steps, "step"), display.Count(s.Batch), epochs)
}

// stepsPerEvaluation gives a detailed enough curve, and keeps evaluation below about a sixth of the time.
func (s Schedule) stepsPerEvaluation() int {
	const points = 40
	batches := (s.HeldOut + s.Batch - 1) / s.Batch
	return max(min(s.Steps/points, s.StepsPerEpoch), min(2*batches, s.StepsPerEpoch), 1)
}

// A sampler chooses the samples of each step. The choice depends only on the seed and the model's step counter, so a resumed run continues
// its epoch.
type sampler struct {
	Schedule
	seed             uint64
	trained, heldOut []int

	epoch    int64
	shuffled []int // for that epoch
}

// split holds out the same samples for the same seed, whatever the model.
func split(count, heldOut int, seed uint64) (trained, held []int) {
	all := rand.New(rand.NewPCG(seed, math.MaxUint64)).Perm(count)
	trained, held = all[heldOut:], all[:heldOut]
	slices.Sort(trained)
	slices.Sort(held)
	return trained, held
}

func newSampler(s Schedule, seed uint64) *sampler {
	o := &sampler{Schedule: s, seed: seed}
	o.trained, o.heldOut = split(s.Samples+s.HeldOut, s.HeldOut, seed)
	return o
}

func (o *sampler) batchAt(step int64) []int {
	if epoch := step / int64(o.StepsPerEpoch); o.shuffled == nil || epoch != o.epoch {
		o.epoch, o.shuffled = epoch, slices.Clone(o.trained)
		rand.New(rand.NewPCG(o.seed, uint64(epoch))).Shuffle(len(o.shuffled), func(i, j int) {
			o.shuffled[i], o.shuffled[j] = o.shuffled[j], o.shuffled[i]
		})
	}
	first := int(step%int64(o.StepsPerEpoch)) * o.Batch
	return slices.Sorted(slices.Values(o.shuffled[first:min(first+o.Batch, len(o.shuffled))]))
}
