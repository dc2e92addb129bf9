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

// Sizes holds the sizes of a training run: its numbers of samples and steps, and its batch size.
type Sizes struct {
	// Samples counts the training samples, and HeldOut the held-out samples.
	Samples, HeldOut int
	BatchSize        int

	Steps, StepsPerEpoch int

	// Notes says if each epoch leaves out samples.
	Notes []string
}

// maxSteps keeps counts far from overflowing.
const maxSteps = 1<<31 - 1

func (o Options) sizes(ds *dataset) (Sizes, error) {
	sizes := Sizes{BatchSize: cmp.Or(o.BatchSize, ds.fixedBatchSize, DefaultBatch)}
	unit := max(ds.fixedBatchSize, 1) // every batch size is a multiple of unit
	if o.HeldOutFraction > 0 {
		sizes.HeldOut = max(int(math.Round(o.HeldOutFraction*float64(ds.count)/float64(unit))), 1) * unit
	}
	sizes.Samples = ds.count - sizes.HeldOut
	const advice = "; `dim set INPUT 0 batch` makes the batch size dynamic"
	switch {
	case ds.fixedBatchSize > 0 && sizes.BatchSize != ds.fixedBatchSize:
		return sizes, fmt.Errorf("the model takes only batches of %d, and not of %d%s", ds.fixedBatchSize, sizes.BatchSize, advice)
	case ds.count < unit:
		return sizes, fmt.Errorf("%s has %s, and the model takes only batches of %d%s",
			ds.name, display.Plural(ds.count, "sample"), unit, advice)
	case sizes.Samples < unit:
		return sizes, fmt.Errorf("holding out %s of %s leaves too few to train on; hold out less", display.Count(sizes.HeldOut),
			display.Plural(ds.count, "sample"))
	}
	sizes.BatchSize = min(sizes.BatchSize, sizes.Samples)
	sizes.StepsPerEpoch = (sizes.Samples + sizes.BatchSize - 1) / sizes.BatchSize
	if rest := sizes.Samples % unit; rest > 0 {
		sizes.StepsPerEpoch--
		note := fmt.Sprintf("The model takes only batches of %d, so each epoch leaves out %s.", unit, display.Plural(rest, "sample"))
		sizes.Notes = append(sizes.Notes, note)
	}
	if epochs := max(o.Epochs, 1); o.Steps > maxSteps || epochs > maxSteps/sizes.StepsPerEpoch {
		return sizes, fmt.Errorf("a training run has at most %s steps", display.Count(maxSteps))
	}
	sizes.Steps = cmp.Or(o.Steps, max(o.Epochs, 1)*sizes.StepsPerEpoch)
	return sizes, nil
}

// DescribeSplit counts the samples, as in "900 samples, and 100 held out".
func (s Sizes) DescribeSplit() string {
	if s.HeldOut == 0 {
		return display.Plural(s.Samples, "sample")
	}
	return display.Plural(s.Samples, "sample") + ", and " + display.Count(s.HeldOut) + " held out"
}

// Length says how long the run is, as in "300 steps at batch size 32 (4.4 epochs)".
func (s Sizes) Length() string {
	epochs := display.Plural((s.Steps+s.StepsPerEpoch/2)/s.StepsPerEpoch, "epoch")
	if s.Steps%s.StepsPerEpoch != 0 && s.Steps < 10*s.StepsPerEpoch {
		count := fmt.Sprintf("%.2g", float64(s.Steps)/float64(s.StepsPerEpoch))
		if count != "1" {
			epochs = count + " epochs"
		}
	}
	return fmt.Sprintf("%s at batch size %s (%s)", display.Plural(s.Steps, "step"), display.Count(s.BatchSize), epochs)
}

// stepsPerEvaluation gives a detailed enough curve, and keeps evaluation below about a sixth of the time.
func (s Sizes) stepsPerEvaluation() int {
	const points = 40
	batches := (s.HeldOut + s.BatchSize - 1) / s.BatchSize
	return max(min(s.Steps/points, s.StepsPerEpoch), min(2*batches, s.StepsPerEpoch), 1)
}

// A sampler chooses the samples of each step. The choice depends only on the seed and the model's step counter, so a resumed run continues
// its epoch.
type sampler struct {
	sizes             Sizes
	seed              uint64
	training, heldOut []int // the indexes of the samples

	epoch    int64
	shuffled []int // for that epoch
}

// split divides the samples' indexes. The result depends only on the two counts and the seed.
func split(count, numHeldOut int, seed uint64) (training, heldOut []int) {
	all := rand.New(rand.NewPCG(seed, math.MaxUint64)).Perm(count)
	training, heldOut = all[numHeldOut:], all[:numHeldOut]
	slices.Sort(training)
	slices.Sort(heldOut)
	return training, heldOut
}

func newSampler(s Sizes, seed uint64) *sampler {
	chosen := &sampler{sizes: s, seed: seed}
	chosen.training, chosen.heldOut = split(s.Samples+s.HeldOut, s.HeldOut, seed)
	return chosen
}

func (s *sampler) batchAt(step int64) []int {
	if epoch := step / int64(s.sizes.StepsPerEpoch); s.shuffled == nil || epoch != s.epoch {
		s.epoch, s.shuffled = epoch, slices.Clone(s.training)
		rand.New(rand.NewPCG(s.seed, uint64(epoch))).Shuffle(len(s.shuffled), func(i, j int) {
			s.shuffled[i], s.shuffled[j] = s.shuffled[j], s.shuffled[i]
		})
	}
	start := int(step%int64(s.sizes.StepsPerEpoch)) * s.sizes.BatchSize
	return slices.Sorted(slices.Values(s.shuffled[start:min(start+s.sizes.BatchSize, len(s.shuffled))]))
}
