package reference_test

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/create"
	"onnxtui/model/edit"
	"onnxtui/model/train"
)

func save(t *testing.T, m *model.Model) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	OK(t, codec.Save(m, path))
	return path
}

func setAll(t *testing.T, set func(name, text string) error, options map[string]json.RawMessage) {
	t.Helper()
	for name, value := range options {
		OK(t, set(name, string(value)))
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

func closeTo(got, want float64) bool { return math.Abs(got-want) <= 1e-6+1e-5*math.Abs(want) }

func TestOptimizersFollowPyTorch(t *testing.T) {
	Python(t)
	type job struct {
		Path, Weight string
		Initial      []float64
		Gradients    [][]float64
		run          GoldenRun
		label        string
	}
	var jobs []job
	for _, run := range GoldenRuns() {
		add := func(label string, m *model.Model) {
			jobs = append(jobs, job{save(t, m), "w", nil, run.Gradients, run, run.Name + " " + label})
		}
		for _, opset := range []int64{7, 9, 17, 21, 26} {
			add(fmt.Sprint("at opset ", opset), trainedLike[float32](t, run, opset))
		}
		standalone := scheduledLike(t, run, Must(create.Optimizer(optimizerOf(t, run), create.Header{})))
		jobs = append(jobs, job{save(t, standalone), "parameter", run.Initial, run.Gradients, run, run.Name + " standalone"})
		add("in float64", trainedLike[float64](t, run, 17))
		add("after a change of opset", Must(edit.SetOpset(trainedLike[float32](t, run, 9), model.DefaultDomain, 18)))
	}
	type answer struct {
		Weights [][]float64
		Rates   []float64
		Step    int
	}
	for i, got := range Ask[answer](t, "train_steps.py", jobs) {
		want := jobs[i].run
		if !slices.EqualFunc(slices.Concat(got.Weights...), slices.Concat(want.Params...), closeTo) || got.Step != len(want.Params) {
			t.Errorf("%s: the weights differ from PyTorch's", jobs[i].label)
		}
		if want.Scheduler != "" && !slices.EqualFunc(got.Rates, want.LR, closeTo) {
			t.Errorf("%s: got rates %v, want %v", jobs[i].label, got.Rates, want.LR)
		}
	}
}

func TestExportsTrainAndStripBack(t *testing.T) {
	Python(t)
	type job struct {
		Original, Trained, Stripped string
		state                       int
	}
	var jobs []job
	for _, path := range CorpusModels(t, "exports") {
		if name := filepath.Base(path); strings.Contains(name, "quant") || strings.HasPrefix(name, "sklearn") {
			continue
		}
		m := Must(train.AddOptimizer(Must(codec.Load(path)), Must(train.NewOptimizer("adamw")))).Model
		trained := save(t, Must(train.AddScheduler(m, Must(train.NewScheduler("cosine")))).Model)
		stripped := save(t, Must(train.Strip(Must(codec.Load(trained)))).Model)
		jobs = append(jobs, job{path, trained, stripped, len(Must(train.Read(m)).State())})
	}
	type answer struct {
		StateMoved int
		Finite     bool
	}
	for i, got := range Ask[answer](t, "train_and_strip.py", jobs) {
		if !got.Finite || got.StateMoved != jobs[i].state {
			t.Errorf("%s: got %+v, want all %d of the state to move", jobs[i].Original, got, jobs[i].state)
		}
	}
	t.Logf("%d exports", len(jobs))
}
