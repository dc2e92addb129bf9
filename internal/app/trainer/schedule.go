package trainer

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"onnxtui/internal/base/display"
)

// DefaultBatch is the batch size for a model whose batch size is dynamic.
const DefaultBatch = 32

// A Schedule is how a run divides its samples and its steps.
type Schedule struct {
	// Samples counts the training samples, and HeldOut the held-out samples.
	Samples, HeldOut int
	Batch            int

	Steps, StepsPerEpoch int

	// Notes says if each epoch leaves out samples.
	Notes []string
}

// maxSteps keeps counts far from overflowing.
const maxSteps = 1<<31 - 1

func (o Options) schedule(ds *dataset) (Schedule, error) {
	schedule := Schedule{Batch: cmp.Or(o.Batch, ds.fixedBatch, DefaultBatch)}
	unit := max(ds.fixedBatch, 1) // every batch size is a multiple of unit
	if o.Holdout > 0 {
		schedule.HeldOut = max(int(math.Round(o.Holdout*float64(ds.count)/float64(unit))), 1) * unit
	}
	schedule.Samples = ds.count - schedule.HeldOut
	const advice = "; `dim set INPUT 0 batch` makes the batch size dynamic"
	switch {
	case ds.fixedBatch > 0 && schedule.Batch != ds.fixedBatch:
		return schedule, fmt.Errorf("the model takes only batches of %d, and not of %d%s", ds.fixedBatch, schedule.Batch, advice)
	case ds.count < unit:
		return schedule, fmt.Errorf("%s has %s, and the model takes only batches of %d%s",
			ds.name, display.Plural(ds.count, "sample"), unit, advice)
	case schedule.Samples < unit:
		return schedule, fmt.Errorf("holding out %s of %s leaves too few to train on; hold out less", display.Count(schedule.HeldOut),
			display.Plural(ds.count, "sample"))
	}
	schedule.Batch = min(schedule.Batch, schedule.Samples)
	schedule.StepsPerEpoch = (schedule.Samples + schedule.Batch - 1) / schedule.Batch
	if rest := schedule.Samples % unit; rest > 0 {
		schedule.StepsPerEpoch--
		note := fmt.Sprintf("The model takes only batches of %d, so each epoch leaves out %s.", unit, display.Plural(rest, "sample"))
		schedule.Notes = append(schedule.Notes, note)
	}
	if epochs := max(o.Epochs, 1); o.Steps > maxSteps || epochs > maxSteps/schedule.StepsPerEpoch {
		return schedule, fmt.Errorf("a run has at most %s steps", display.Count(maxSteps))
	}
	schedule.Steps = cmp.Or(o.Steps, max(o.Epochs, 1)*schedule.StepsPerEpoch)
	return schedule, nil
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

// split divides the samples' indexes. The result depends only on the two counts and the seed.
func split(count, heldOut int, seed uint64) (trained, held []int) {
	all := rand.New(rand.NewPCG(seed, math.MaxUint64)).Perm(count)
	trained, held = all[heldOut:], all[:heldOut]
	slices.Sort(trained)
	slices.Sort(held)
	return trained, held
}

func newSampler(s Schedule, seed uint64) *sampler {
	chosen := &sampler{Schedule: s, seed: seed}
	chosen.trained, chosen.heldOut = split(s.Samples+s.HeldOut, s.HeldOut, seed)
	return chosen
}

func (s *sampler) batchAt(step int64) []int {
	if epoch := step / int64(s.StepsPerEpoch); s.shuffled == nil || epoch != s.epoch {
		s.epoch, s.shuffled = epoch, slices.Clone(s.trained)
		rand.New(rand.NewPCG(s.seed, uint64(epoch))).Shuffle(len(s.shuffled), func(i, j int) {
			s.shuffled[i], s.shuffled[j] = s.shuffled[j], s.shuffled[i]
		})
	}
	first := int(step%int64(s.StepsPerEpoch)) * s.Batch
	return slices.Sorted(slices.Values(s.shuffled[first:min(first+s.Batch, len(s.shuffled))]))
}
