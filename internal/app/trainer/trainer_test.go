package trainer_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func TestMain(m *testing.M) {
	array.Poison = true // so that memory which is reused too early shows
	m.Run()
}

const classifier = "input x f32[n,3]; weight w f32[3,3] 1 2 0 -1 0 1 0 1 2; weight b f32[3]; h = MatMul x w; y = Add h b; output y f32[n,3]"

func edited(m *model.Model, commands ...string) *model.Model {
	for _, text := range commands {
		m = Must(Must(command.Edits().Parse(text)).Run(m)).Model
	}
	return m
}

func trainable(sketch, optimizer string) *model.Model {
	return edited(Sketch(sketch), "loss add cross-entropy", "optimizer add "+optimizer)
}

// largestOfThree has samples whose class is the place of their largest number.
func largestOfThree(count int) *trainer.Data {
	random, x, y := rand.New(rand.NewPCG(1, 1)), make([]float32, 3*count), make([]int64, count)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	for i := range y {
		y[i] = int64(slices.Index(x[3*i:][:3], slices.Max(x[3*i:][:3])))
	}
	return &trainer.Data{Name: "data", Arrays: map[string]*array.Array{"x": array.Of(x, count, 3), "target": array.Of(y, count)}}
}

func with(data *trainer.Data, key string, a *array.Array) *trainer.Data {
	changed := &trainer.Data{Name: data.Name, Arrays: maps.Clone(data.Arrays)}
	if changed.Arrays[key] = a; a == nil {
		delete(changed.Arrays, key)
	}
	return changed
}

func trained(t *testing.T, m *model.Model, data *trainer.Data, o trainer.Options) *trainer.Trainer {
	t.Helper()
	run, err := trainer.New(t.Context(), m, data, o)
	OK(t, err)
	OK(t, run.Train(t.Context(), nil))
	return run
}

func bytesOf(run *trainer.Trainer) []byte { return Must(codec.Marshal(Must(run.Model(false)))) }

func TestAModelLearns(t *testing.T) {
	h := trained(t, trainable(classifier, "adam lr=0.1"), largestOfThree(500), trainer.Options{Epochs: 10, HeldOutFraction: 0.2}).History()
	first, last := h.Evaluations[0], h.Evaluations[len(h.Evaluations)-1]
	Equal(t, []int{h.Steps(), first.Steps, last.Steps}, []int{130, 0, 130})
	if first.Accuracy > 0.5 || last.Accuracy < 0.95 || last.Loss > first.Loss/4 {
		t.Errorf("it went from %+v to %+v", first, last)
	}
}

func TestGoingOnFromASavedModelIsTheSameAsNotStopping(t *testing.T) {
	m, data := edited(trainable(classifier, "adamw lr=0.1"), "scheduler add cosine t_max=11"), largestOfThree(20)
	options := func(steps int) trainer.Options {
		return trainer.Options{Steps: steps, BatchSize: 6, HeldOutFraction: 0.2, Seed: 7}
	}
	whole, start := trained(t, m, data, options(11)), trained(t, m, data, options(4))
	rest := trained(t, Must(codec.Unmarshal(bytesOf(start))), data, options(7))
	Equal(t, slices.Concat(start.History().Losses, rest.History().Losses), whole.History().Losses)
	Equal(t, bytesOf(rest), bytesOf(whole))
	Equal(t, float32(whole.History().Rates[10]), float32(whole.Setup.Scheduler.Rate(0.1, 10)))

	other := trained(t, m, data, trainer.Options{Steps: 11, BatchSize: 6, HeldOutFraction: 0.2, Seed: 8})
	if slices.Equal(other.History().Losses, whole.History().Losses) {
		t.Error("another seed gives the same losses")
	}
}

func TestAPauseChangesNothing(t *testing.T) {
	m, data := trainable(classifier, "adam lr=0.1"), largestOfThree(20)
	options := trainer.Options{Steps: 9, BatchSize: 6, HeldOutFraction: 0.2}
	paused, whole := Must(trainer.New(t.Context(), m, data, options)), trained(t, m, data, options)
	for range 9 {
		ctx, cancel := context.WithCancel(t.Context())
		Equal(t, errors.Is(paused.Train(ctx, func(trainer.History) { cancel() }), context.Canceled), true)
	}
	OK(t, paused.Train(t.Context(), nil))
	Equal(t, paused.History().Evaluations, whole.History().Evaluations)
	Equal(t, bytesOf(paused), bytesOf(whole))
}

// With y = b, a rate of 0.5 and one sample a step, b is the sample's target after each step.
func TestEachEpochSeesEachSampleOnceAndNoneThatIsHeldOut(t *testing.T) {
	m := edited(Sketch("input x f32[n,1]; weight b f32[1,1] 0; y = Add x b; output y f32[n,1]"), "loss add mse",
		"optimizer add sgd lr=0.5 params=b")
	targets := []float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	data := &trainer.Data{Arrays: map[string]*array.Array{"x": array.New(model.Float32, 10, 1), "target": array.Of(targets, 10, 1)}}
	run, seen := Must(trainer.New(t.Context(), m, data, trainer.Options{Epochs: 2, BatchSize: 1, HeldOutFraction: 0.3})), []float32{}
	OK(t, run.Train(t.Context(), func(trainer.History) { seen = append(seen, array.Data[float32](run.State()["b"])[0]) }))
	first, second := slices.Sorted(slices.Values(seen[:7])), slices.Sorted(slices.Values(seen[7:]))
	Equal(t, first, second)
	Equal(t, len(slices.Compact(second)), 7)
	Equal(t, slices.Equal(seen[:7], seen[7:]), false)
	heldOutLoss := 0.0
	for _, y := range slices.DeleteFunc(targets, func(y float32) bool { return slices.Contains(first, y) }) {
		heldOutLoss += float64(y * y)
	}
	Equal(t, run.History().Evaluations[0].Loss, heldOutLoss/3)
}

func TestTheHeldOutLossDoesNotDependOnTheBatch(t *testing.T) {
	data := largestOfThree(40)
	for i := range 15 {
		array.Data[int64](data.Arrays["target"])[2*i] = -100
	}
	evaluation := func(batch int) trainer.Evaluation {
		options := trainer.Options{Steps: 1, BatchSize: batch, HeldOutFraction: 0.5}
		return trained(t, trainable(classifier, "sgd"), data, options).History().Evaluations[0]
	}
	if small, whole := evaluation(3), evaluation(20); math.Abs(small.Loss-whole.Loss) > 1e-6 || small.Accuracy != whole.Accuracy {
		t.Errorf("got %+v and %+v", small, whole)
	}
}

func TestDataThatDoesNotFitIsRefused(t *testing.T) {
	m, data := trainable(classifier, "sgd"), largestOfThree(4)
	for mention, wrong := range map[string]*trainer.Data{
		`no array "target"`:                    with(with(data, "target", nil), "targets", data.Arrays["target"]),
		`"x" is float32[4,2]`:                  with(data, "x", array.New(model.Float32, 4, 2)),
		`"x" is float32[]`:                     with(data, "x", array.New(model.Float32)),
		`"x" has 5 samples`:                    with(data, "x", array.New(model.Float32, 5, 3)),
		"squeeze":                              with(data, "target", array.New(model.Int64, 4, 1)),
		"argmax":                               with(data, "target", array.New(model.Int64, 4, 3)),
		"the class 3 in sample 2":              with(data, "target", array.Of([]int64{0, 1, 3, 0}, 4)),
		"the class -1 in sample 0":             with(data, "target", array.Of([]int32{-1, 1, 2, 0}, 4)),
		"nothing to learn":                     with(data, "target", array.Of([]int64{-100, -100, -100, -100}, 4)),
		"0.5":                                  with(data, "target", array.Of([]float64{0, 0.5, 1, 2}, 4)),
		"string values cannot be converted to": with(data, "target", array.Of([]string{"a", "b", "c", "d"}, 4)),
		"data has no samples":                  largestOfThree(0),
		"leaves too few to train o":            largestOfThree(1),
	} {
		_, err := trainer.New(t.Context(), m, wrong, trainer.Options{HeldOutFraction: 0.1})
		Refused(t, err, mention)
	}
	tokens := with(with(data, "x", array.New(model.Float32, 4, 5, 3)), "target", array.New(model.Int64, 4, 6))
	for mention, shape := range map[string]string{
		"both 5 and 6": "n,s", "needs targets of the shape [4,5]": "n,?", "batch on axis 1": "s,batch",
	} {
		m := trainable("input x f32["+shape+",3]; weight w f32[3,3]; y = MatMul x w; output y f32["+shape+",3]", "sgd")
		_, err := trainer.New(t.Context(), m, tokens, trainer.Options{})
		Refused(t, err, mention)
	}
	_, err := trainer.New(t.Context(), Sketch(classifier), data, trainer.Options{})
	Refused(t, err, "no loss and no optimizer")
}

func TestOtherLayoutsOfData(t *testing.T) {
	data, fixed := largestOfThree(9), trainable("input x f32[2,3]; weight w f32[3,3]; y = MatMul x w; output y f32[2,3]", "sgd")
	Equal(t, trained(t, fixed, data, trainer.Options{HeldOutFraction: 0.1}).Sizes, trainer.Sizes{
		Samples: 7, HeldOut: 2, BatchSize: 2, Steps: 3, StepsPerEpoch: 3,
		Notes: []string{"The model takes only batches of 2, so each epoch leaves out 1 sample."},
	})
	_, err := trainer.New(t.Context(), fixed, data, trainer.Options{BatchSize: 4})
	Refused(t, err, "only batches of 2")

	scaled := trainable("input x f32[n,3]; input scale f32[]; weight w f32[3,3]; h = MatMul x w; y = Mul h scale; output y f32[n,3]", "sgd")
	run := trained(t, scaled, with(with(data, "scale", array.Of([]float64{2})), "names", array.Of([]string{"a"}, 1)),
		trainer.Options{BatchSize: 4})
	Equal(t, run.Notes, []string{
		`Not used, since the model needs no such input: "names".`, `"scale" was converted from float64 to float32.`,
	})

	flat := trainable("input x f32[n,2,3]; weight w f32[3,3]; h = Flatten x axis=2; y = MatMul h w; output y f32[?,3]", "sgd")
	pairs := largestOfThree(10)
	pairs = with(with(pairs, "x", pairs.Arrays["x"].Reshaped(5, 2, 3)), "target", pairs.Arrays["target"].Reshaped(5, 2))
	Equal(t, trained(t, flat, pairs, trainer.Options{BatchSize: 2}).History().Steps(), 3)
}

func diverged(t *testing.T, m *model.Model, data *trainer.Data, o trainer.Options) (*trainer.Trainer, error) {
	t.Helper()
	run := Must(trainer.New(t.Context(), m, data, o))
	err := run.Train(t.Context(), nil)
	if _, isDivergence := errors.AsType[*trainer.Divergence](err); !isDivergence {
		t.Fatal("got the error", err)
	}
	return run, err
}

func TestADivergenceKeepsTheLastStateWithAFiniteLoss(t *testing.T) {
	m, data := edited(Sketch(classifier), "loss add mse", "optimizer add sgd lr=1e5"), largestOfThree(8)
	data = with(data, "target", data.Arrays["x"])
	run, err := diverged(t, m, data, trainer.Options{Steps: 100})
	Contains(t, err.Error(), "the loss is infinite", "MSELoss", "the float32 maximum is", "A lower learning rate")
	steps := run.History().Steps()
	Equal(t, bytesOf(run), bytesOf(trained(t, m, data, trainer.Options{Steps: steps})))

	// A run whose last update is the fatal one has no later step to find that out.
	shorter, _ := diverged(t, m, data, trainer.Options{Steps: steps + 1})
	Equal(t, bytesOf(shorter), bytesOf(run))
}

func TestADivergenceNamesItsCause(t *testing.T) {
	data := largestOfThree(30)
	array.Data[float32](data.Arrays["x"])[3*17] = float32(math.NaN())
	_, err := diverged(t, trainable(classifier, "sgd"), data, trainer.Options{BatchSize: 2})
	Refused(t, err, `the loss is NaN. The input "x" holds NaN, in sample 17 of data`)

	const rootOfZero = "input x f32[n,3]; weight w f32[3] 0 1 1; r = Sqrt w; y = Mul x r; output y f32[n,3]"
	run, err := diverged(t, trainable(rootOfZero, "sgd"), largestOfThree(4), trainer.Options{})
	Refused(t, err, `at step 0, the update of "w" is not finite`)
	Contains(t, err.Error(), "Sqrt", "its divisor has 1 zero")
	Equal(t, run.History().Steps(), 0)
}

func TestALargeFiniteSampleIsNotBlamed(t *testing.T) {
	const sketch = "input x f64[n,1]; weight w f32[1,1] 0; wide = Cast w to=11; y = MatMul x wide; output y f64[n,1]"
	m := edited(Sketch(sketch), "loss add mse", "optimizer add sgd")
	data := &trainer.Data{Name: "data", Arrays: map[string]*array.Array{
		"x": array.Of([]float64{1e200, math.NaN()}, 2, 1), "target": array.New(model.Float64, 2, 1),
	}}
	_, err := diverged(t, m, data, trainer.Options{})
	Refused(t, err, "in sample 1 of data")
}

// The update makes the loss overflow for the large sample, and not for the sample of the next step.
func TestADivergenceInTheLastUpdateIsTracedOnItsOwnBatch(t *testing.T) {
	m := edited(Sketch("input x f32[n,1]; weight w f32[1,1] 1; y = MatMul x w; output y f32[n,1]"), "loss add mse", "optimizer add sgd")
	var messages strings.Builder
	for _, x := range [][]float32{{1e10, 0}, {0, 1e10}} { // only the order that starts with the large sample diverges
		data := &trainer.Data{Arrays: map[string]*array.Array{"x": array.Of(x, 2, 1), "target": array.New(model.Float32, 2, 1)}}
		if err := Must(trainer.New(t.Context(), m, data, trainer.Options{Steps: 1, BatchSize: 1})).Train(t.Context(), nil); err != nil {
			messages.WriteString(err.Error())
		}
	}
	Contains(t, messages.String(), "at step 1, the loss is infinite", "MSELoss")
}

func TestATargetWithoutADeclaredShapeIsAccepted(t *testing.T) {
	m := trainable(classifier, "sgd")
	root := proto.CloneOf(raw.Of(m).Root)
	for _, in := range root.GetGraph().GetInput() {
		if in.GetName() == trainer.TargetKey {
			in.Type = model.UnrankedTensorOf(model.Int64).Proto()
		}
	}
	Equal(t, trained(t, model.FromProto(root), largestOfThree(8), trainer.Options{}).History().Steps(), 1)
}

func TestGradientsThatStandOut(t *testing.T) {
	const sketch = `input x f32[n,3]; weight live f32[3] 1 2 3; weight off f32[3] -1 -1 -1; weight faint f32[3]; weight tiny f32[] 1e-9
		a = Mul x live; b = Relu off; c = Mul faint tiny; y = Sum a b c; output y f32[n,3]`
	healthAfter := func(m *model.Model, data *trainer.Data, steps int) map[string]trainer.Health {
		g := trained(t, m, data, trainer.Options{Steps: steps, WatchesGradients: true}).History().Gradients
		found := map[string]trainer.Health{}
		for i, p := range g.Parameters {
			found[p.Weight] = g.Health(i)
		}
		Equal(t, len(g.Past) <= 64, true)
		return found
	}
	data := largestOfThree(8)
	Equal(t, healthAfter(trainable(sketch, "sgd"), data, 200),
		map[string]trainer.Health{"live": trainer.Healthy, "off": trainer.Dead, "faint": trainer.Vanishing})
	unstable := edited(Sketch(classifier), "loss add mse", "optimizer add sgd lr=100")
	Equal(t, healthAfter(unstable, with(data, "target", data.Arrays["x"]), 4)["w"], trainer.Exploding)
}

func TestRewindingGivesAFreshStartWithAnotherOptimizer(t *testing.T) {
	m, data, options := trainable(classifier, "adam lr=0.1"), largestOfThree(20), trainer.Options{Steps: 5, BatchSize: 6}
	const change = "optimizer set type=adagrad lr=0.2 initial_accumulator_value=0.5"
	later := edited(Must(trained(t, m, data, options).Model(false)), change)
	load := command.New("training load", []string{"start.npz"})
	load.Content = Must(Must(trainer.StateAt(t.Context(), later, m, nil)).Archive(t.Context()))
	Equal(t, trained(t, Must(load.Run(later)).Model, data, options).History().Losses,
		trained(t, edited(m, change), data, options).History().Losses)
}

func TestMemoryDoesNotGrowWithTheSteps(t *testing.T) {
	array.Poison = false // which keeps the smallest arrays too
	defer func() { array.Poison = true }()
	m := trainable("input x f32[n,3]; weight v f32[3,2000]; weight w f32[2000,3]; h = MatMul x v; y = MatMul h w; output y f32[n,3]",
		"adam")
	run, heap := Must(trainer.New(t.Context(), m, largestOfThree(8), trainer.Options{Steps: 200, WatchesGradients: true})), map[int]int64{}
	OK(t, run.Train(t.Context(), func(h trainer.History) {
		if h.Steps() == 20 || h.Steps() == 200 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heap[h.Steps()] = int64(stats.HeapAlloc)
		}
	}))
	const oneState = 3 * 12_000 * 4
	if grown := heap[200] - heap[20]; grown > oneState {
		t.Errorf("180 steps took %d more bytes", grown)
	}
}

func TestAnInputNamedTargetIsNotTheClassOfASample(t *testing.T) {
	m := Sketch("input target i64[n]; weight w f32[3,2]; y = Gather w target; output y f32[n,2]")
	data := &trainer.Data{Arrays: map[string]*array.Array{"target": array.Of([]int64{2}, 1)}}
	Equal(t, Must(trainer.Options{}.Sample(m, data, 0)).Class, -1)
	m = edited(m, "loss add cross-entropy")
	_, target := trainer.Inputs(m)
	data.Arrays[target] = array.Of([]int64{1}, 1)
	Equal(t, Must(trainer.Options{}.Sample(m, data, 0)).Class, 1)
}
