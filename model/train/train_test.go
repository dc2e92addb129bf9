package train_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/train"
)

var vector = model.TensorOf(model.Float32, model.Fixed(2))

func pair() model.Tensor { return model.NewTensor([]float32{1, 2}, 2) }

func build(body func(b *model.Builder, x model.Wire) model.Wire) *model.Model {
	b := model.NewBuilder("test", 17)
	body(b, b.Input("x", vector)).As("y")
	return Must(b.Output("y", vector).Build())
}

func linear(weight, bias string) *model.Model {
	return build(func(b *model.Builder, x model.Wire) model.Wire {
		return x.Mul(b.Initializer(weight, pair())).Add(b.Initializer(bias, pair()))
	})
}

func adamw() train.Optimizer { return Must(train.NewOptimizer("AdamW")) }

func reopened(m *model.Model) *model.Model { return Must(codec.Unmarshal(Must(codec.Marshal(m)))) }

func portNames(ports []model.Port) []string {
	var names []string
	for _, p := range ports {
		names = append(names, p.Name)
	}
	return names
}

func TestEveryStateHasADefaultAndANextValue(t *testing.T) {
	m := Must(train.AddOptimizer(linear("w", "b"), adamw(), "w")).Model
	state := Must(train.Read(m)).State()
	Equal(t, state, []string{"w", "w.exp_avg", "w.exp_avg_sq", "step"})
	Equal(t, portNames(m.Graph().Inputs()), []string{"x", "w.grad"})
	for _, name := range state {
		v, _ := m.Graph().Value(name)
		_, hasDefault := v.Initializer()
		if !v.IsInput() || !hasDefault || !slices.Contains(portNames(m.Graph().Outputs()), name+".next") {
			t.Errorf("%s is not carried between steps", name)
		}
	}
}

func TestTakenNamesGetASuffixAndAMention(t *testing.T) {
	result := Must(train.AddOptimizer(linear("step", "step.next"), adamw()))
	setup := Must(train.Read(result.Model))
	Equal(t, []string{setup.Step, setup.Parameters[0].Input}, []string{"step_1", "step.master"})
	Contains(t, strings.Join(result.Notes, " "), `"step" is "step_1"`)
}

func TestOnlyParametersAreTrainedByDefault(t *testing.T) {
	m := build(func(b *model.Builder, x model.Wire) model.Wire {
		b.Initializer("unused", pair())
		shared := b.Initializer("mean", pair()).Identity()
		gamma := b.Initializer("gamma", pair())
		x = x.BatchNormalization(gamma, b.Initializer("beta", pair()), shared, b.Initializer("variance", pair()), 1e-5)
		x = b.Op("DequantizeLinear", []model.Wire{x, b.Initializer("scale", pair())})
		return x.Add(b.Initializer("epsilon", model.Scalar(float32(1e-5)))).Mul(b.Initializer("half", model.NewTensor([]float32{0.5}, 1)))
	})
	Equal(t, Must(train.Select(m)), []string{"gamma", "beta"})
	Equal(t, Must(train.Select(m, "epsilon", "*a*")), []string{"gamma", "beta", "epsilon"})
	_, err := train.Select(m, "mean")
	Refused(t, err, "running statistic")
	_, err = train.Select(m, "gama")
	Refused(t, err, `did you mean "gamma"`)
}

func TestTheOnesAndZerosOfAnExportedGroupNormAreNotTrained(t *testing.T) {
	m := Sketch(`input x f32[1,2,3]; weight shape i64[3] 1 2 3; weight ones f32[2] 1 1; weight zeros f32[2] 0 0; weight g f32[2,1] 1 1
		weight s f32[2] 1 1; weight b f32[2] 0 0; weight n.weight f32[2] 1 1; weight learnt f32[2] 0 0.5
		r1 = Reshape x shape; n1 = InstanceNormalization r1 ones zeros; r2 = Reshape n1 shape; scaled = Mul r2 g
		n2 = InstanceNormalization scaled s b
		r3 = Reshape n2 shape; n3 = InstanceNormalization r3 n.weight learnt; y = Reshape n3 shape; output y f32[1,2,3]`)
	Equal(t, Must(train.Select(m)), []string{"g", "s", "b", "n.weight", "learnt"})
	Equal(t, Must(train.Select(m, "ones")), []string{"ones"})
}

func TestRefusalsGiveTheWayOut(t *testing.T) {
	plain := linear("w", "b")
	trained := Must(train.AddOptimizer(plain, adamw())).Model
	cosine := Must(train.NewScheduler("cosine"))
	refusal := func(_ train.Result, err error) error { return err }
	o, nesterov := adamw(), Must(train.NewOptimizer("sgd"))
	OK(t, nesterov.Set("nesterov", "true"))
	for mention, err := range map[string]error{
		"optimizer add":    refusal(train.AddScheduler(plain, cosine)),
		"optimizer set":    refusal(train.AddOptimizer(trained, adamw())),
		"scheduler delete": refusal(train.AddScheduler(Must(train.AddScheduler(trained, cosine)).Model, cosine)),
		"nothing to train": refusal(train.AddOptimizer(build(func(_ *model.Builder, x model.Wire) model.Wire {
			return x.Relu()
		}), adamw())),
		"nothing to strip":     refusal(train.Strip(plain)),
		"opset 7":              refusal(train.AddOptimizer(Must(edit.SetOpset(plain, "", 6)), adamw())),
		"newer onnxtui":        refusal(train.Strip(Must(edit.SetOpset(trained, model.TrainingDomain, 3)))),
		"momentum=0.9":         refusal(train.AddOptimizer(plain, nesterov)),
		`0 or more, not "NaN"`: o.Set("lr", "NaN"),
		`0 or more, not "-1"`:  o.Set("lr", "-1"),
		`not "inf"`:            o.Set("eps", "inf"),
		"below 1":              o.Set("beta1", "1"),
		`mean "weight_decay"`:  o.Set("wieght_decay", "0"),
		"whole number":         cosine.Set("t_max", "2.5"),
	} {
		Refused(t, err, mention)
	}
}

func TestRatesFollowPyTorch(t *testing.T) {
	for _, run := range GoldenRuns() {
		if run.Scheduler == "" {
			continue
		}
		o, s := Must(train.NewOptimizer(run.Optimizer)), Must(train.NewScheduler(run.Scheduler))
		OK(t, o.Set("lr", string(run.Hyperparameters["lr"])))
		setAll(t, s.Set, run.SchedulerParameters)
		for step, want := range run.LR {
			if got := s.Rate(o.LearningRate(), int64(step)); math.Abs(got-want) > 1e-12 {
				t.Errorf("%s at step %d: got %v, want %v", run.Name, step, got, want)
			}
		}
	}
}

func drawOptions(t *rapid.T, options []train.Option, set func(name, text string) error) {
	for _, o := range options {
		// A value outside the option's range is refused, and leaves it as it was.
		_ = set(o.Name, rapid.SampledFrom([]string{"0", "0.25", "1", "3", "true", "2,7", "linear"}).Draw(t, o.Name))
	}
}

func TestTrainingSurvivesReopeningAndStripsToTheSameBytes(t *testing.T) {
	old := linear("w", "w.next")
	header := old.Header()
	header.IRVersion = 4
	originals := [][]byte{
		Read(Path("mlp_ts.onnx")), Read(Path("cnn_ts_fp16.onnx")), Read(Path("outer_scope.onnx")),
		Must(codec.Marshal(Must(edit.SetHeader(old, header)))),
	}
	rapid.Check(t, func(t *rapid.T) {
		original := originals[rapid.IntRange(0, len(originals)-1).Draw(t, "model")]
		m := Must(codec.Unmarshal(original))
		all := Must(train.Select(m))
		m = Must(train.AddOptimizer(m, adamw())).Model
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			o, s := rapid.SampledFrom(train.Optimizers()).Draw(t, "optimizer"), rapid.SampledFrom(train.Schedulers()).Draw(t, "scheduler")
			drawOptions(t, o.Options(), o.Set)
			drawOptions(t, s.Options(), s.Set)
			weights := rapid.SliceOfNDistinct(rapid.SampledFrom(all), 1, -1, rapid.ID).Draw(t, "weights")
			if o.Validate() != nil {
				continue
			}
			m = reopened(Must(train.AddScheduler(Must(train.SetOptimizer(m, o, weights...)).Model, s)).Model)
			setup := Must(train.Read(m))
			Equal(t, []any{setup.Optimizer.String(), setup.Scheduler.String(), len(setup.Parameters)},
				[]any{o.String(), s.String(), len(weights)})
			m = Must(train.DeleteScheduler(m)).Model
		}
		if !bytes.Equal(Must(codec.Marshal(Must(train.Strip(m)).Model)), original) {
			t.Fatal("stripping did not give the original back")
		}
	})
}

func TestIR3WeightsLeaveTheInputsAndComeBack(t *testing.T) {
	m := build(func(b *model.Builder, x model.Wire) model.Wire {
		b.Input("w", vector)
		b.Input("b", vector)
		return x.Mul(b.Initializer("w", pair())).Add(b.Initializer("b", pair()))
	})
	trained := Must(train.AddOptimizer(Must(edit.SetHeader(m, model.Header{IRVersion: 3})), adamw(), "w")).Model
	if inputs := portNames(trained.Graph().DeclaredInputs()); slices.Contains(inputs, "b") || trained.Header().IRVersion != 8 {
		t.Errorf("got inputs %v at IR %d", inputs, trained.Header().IRVersion)
	}
	stripped := Must(train.Strip(reopened(trained))).Model
	Equal(t, portNames(stripped.Graph().DeclaredInputs()), []string{"x", "w", "b"})
	Equal(t, stripped.Header().IRVersion, 3)
}

func TestChangingTheOptimizerKeepsMetadataOnItsNodes(t *testing.T) {
	m := Must(train.AddOptimizer(linear("w", "b"), adamw())).Model
	m = Must(edit.OnNode(m.Graph().Node(2)).SetMetadata("owner", "vision"))
	m = Must(train.SetOptimizer(m, Must(train.NewOptimizer("sgd")))).Model
	Equal(t, m.Graph().Node(2).Metadata(), []model.Entry{{Key: "owner", Value: "vision"}})
}

func TestAModelHasTheOldestFormatThatHoldsIt(t *testing.T) {
	format := func(m *model.Model) int64 {
		version, _ := m.Opsets().Version(model.TrainingDomain)
		return version
	}
	first := Must(train.AddOptimizer(linear("w", "b"), adamw())).Model
	Equal(t, format(first), 1)
	Equal(t, format(Must(train.AddScheduler(first, Must(train.NewScheduler("one-cycle")))).Model), 2)
	for _, option := range []string{"amsgrad", "maximize", "max_grad_norm"} {
		o := adamw()
		OK(t, o.Set(option, "1"))
		second := reopened(Must(train.SetOptimizer(first, o)).Model)
		Equal(t, format(second), 2)
		Equal(t, Must(codec.Marshal(Must(train.SetOptimizer(second, adamw())).Model)), Must(codec.Marshal(first)))
	}
}
