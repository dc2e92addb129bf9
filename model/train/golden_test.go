package train_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/create"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
	"onnxtui/model/train"
)

func setAll(t *testing.T, set func(name, text string) error, options map[string]json.RawMessage) {
	t.Helper()
	for name, value := range options {
		OK(t, set(name, strings.Trim(string(value), `"`)))
	}
}

func trainedLike[E float32 | float64](t *testing.T, run GoldenRun, opset int64) *model.Model {
	t.Helper()
	var initial []E
	for _, value := range run.Initial {
		initial = append(initial, E(value))
	}
	w := model.NewTensor(initial, 2, 4)
	b := model.NewBuilder("scale", opset)
	b.Input("x", w.Type()).Mul(b.Initializer("w", w)).As("y")

	return scheduledLike(t, run, Must(train.AddOptimizer(Must(b.Output("y", w.Type()).Build()), optimizerOf(t, run))).Model)
}

func optimizerOf(t *testing.T, run GoldenRun) train.Optimizer {
	t.Helper()
	o := Must(train.NewOptimizer(run.Optimizer))
	setAll(t, o.Set, run.Hyperparameters)
	return o
}

func scheduledLike(t *testing.T, run GoldenRun, m *model.Model) *model.Model {
	t.Helper()
	if run.Scheduler == "" {
		return m
	}
	s := Must(train.NewScheduler(run.Scheduler))
	setAll(t, s.Set, run.SchedulerParameters)
	return Must(train.AddScheduler(m, s)).Model
}

// A replay is a model that should follow a golden run, given that run's gradients. Its exported fields are a job of train_steps.py.
type replay struct {
	Path, Weight string
	Initial      []float64 // of a weight that has no default
	Gradients    [][]float64

	label string
	model *model.Model
	want  GoldenRun
}

// A trajectory has each step's weight and scheduled rate, and the count of steps at the end.
type trajectory struct {
	Weights [][]float64
	Rates   []float64
	Step    int
}

func replays(t *testing.T) (all []replay) {
	for _, run := range GoldenRuns() {
		add := func(label, weight string, initial []float64, m *model.Model) {
			all = append(all, replay{
				Weight: weight, Initial: initial, Gradients: run.Gradients, label: run.Name + " " + label, model: m, want: run,
			})
		}
		for _, opset := range []int64{7, 9, 17, 21, 26} {
			add(fmt.Sprint("at opset ", opset), "w", nil, trainedLike[float32](t, run, opset))
		}
		add("standalone", "parameter", run.Initial, scheduledLike(t, run, Must(create.Optimizer(optimizerOf(t, run), create.Header{}))))
		add("in float64", "w", nil, trainedLike[float64](t, run, 17))
		add("after a change of opset", "w", nil, Must(edit.SetOpset(trainedLike[float32](t, run, 9), model.DefaultDomain, 18)))
	}
	return all
}

func closeTo(got, want float64) bool { return math.Abs(got-want) <= 1e-6+1e-5*math.Abs(want) }

func (r replay) check(t *testing.T, got trajectory) {
	if !slices.EqualFunc(slices.Concat(got.Weights...), slices.Concat(r.want.Params...), closeTo) || got.Step != len(r.want.Params) {
		t.Errorf("%s: the weights differ from PyTorch's", r.label)
	}
	if r.want.Scheduler != "" && !slices.EqualFunc(got.Rates, r.want.LR, closeTo) {
		t.Errorf("%s: got rates %v, want %v", r.label, got.Rates, r.want.LR)
	}
}

func (r replay) run(t *testing.T) (got trajectory) {
	gradient, _ := r.model.Graph().Value(r.Weight + ".grad")
	shape := array.Shape{2, 4}
	if r.Initial != nil { // a standalone optimizer takes a vector
		shape = array.Shape{8}
	}
	valueOf := func(numbers []float64) eval.Value {
		return eval.ValueOf(array.Of(numbers, shape...).As(gradient.Type().Elem))
	}
	plan, inputs := eval.NewPlan(r.model), map[string]eval.Value{"x": valueOf(make([]float64, 8))}
	if r.Initial != nil {
		inputs = map[string]eval.Value{r.Weight: valueOf(r.Initial)}
	}
	for _, numbers := range r.Gradients {
		inputs[gradient.Name()] = valueOf(numbers)
		outputs, err := plan.Run(t.Context(), inputs, eval.Options{})
		if err != nil {
			t.Fatalf("%s: %v", r.label, err)
		}
		for name, v := range outputs {
			if state, isNext := strings.CutSuffix(name, ".next"); isNext {
				inputs[state] = v
			}
		}
		got.Weights, got.Step = append(got.Weights, numbersOf(inputs[r.Weight])), int(numbersOf(inputs["step"])[0])
		if rate, scheduled := outputs["scheduled_learning_rate"]; scheduled {
			got.Rates = append(got.Rates, numbersOf(rate)...)
		}
	}
	return got
}

func TestOptimizersFollowPyTorch(t *testing.T) {
	for _, r := range replays(t) {
		r.check(t, r.run(t))
	}
}

func TestOptimizersFollowPyTorchInOnnxruntime(t *testing.T) {
	Python(t)
	jobs := replays(t)
	for i := range jobs {
		jobs[i].Path = saved(t, jobs[i].model)
	}
	for i, got := range Ask[trajectory](t, "train_steps.py", jobs) {
		jobs[i].check(t, got)
	}
}

func TestAScheduleIsPlottedAsItRuns(t *testing.T) {
	trained := Must(train.AddOptimizer(linear("w", "b"), adamw())).Model
	zeros := eval.ValueOf(array.New(model.Float32, 2))
	rapid.Check(t, func(t *rapid.T) {
		s, step := rapid.SampledFrom(train.Schedulers()).Draw(t, "scheduler"), rapid.Int64Range(0, 40).Draw(t, "step")
		drawOptions(t, s.Options(), s.Set)
		inputs := map[string]eval.Value{"x": zeros, "w.grad": zeros, "b.grad": zeros, "step": Must(eval.NewTensor(model.Scalar(step)))}
		got := numbersOf(Must(eval.Run(t.Context(), Must(train.AddScheduler(trained, s)).Model, inputs))["scheduled_learning_rate"])[0]
		if want := s.Rate(adamw().LearningRate(), step); !(math.Abs(got-want) <= 1e-12+1e-9*want) {
			t.Fatalf("%s at step %d: the model gives %v, and Rate %v", s, step, got, want)
		}
	})
}
