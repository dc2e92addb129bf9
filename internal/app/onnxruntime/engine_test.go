package onnxruntime_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"onnxtui/codec"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/onnxruntime"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/valuepb"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
	"onnxtui/model/onnxpb"
)

func engine(t *testing.T) runner.Engine {
	t.Helper()
	return onnxruntime.Engine{Python: Python(t)}
}

func inputsOf(t *testing.T, m *model.Model, sources ...string) map[string]eval.Value {
	return Must(feed.Options{Sources: sources}.Build(t.Context(), m)).Values()
}

func encoded(v eval.Value) string {
	if v.IsZero() {
		return "omitted"
	}
	return fmt.Sprintf("%s %x", v.Type(), Must(valuepb.Marshal("", raw.Of(v))))
}

// transcript returns all that an engine shows of the main graph, bit for bit.
func transcript(t *testing.T, e runner.Engine, m *model.Model, inputs map[string]eval.Value) (lines []string) {
	t.Helper()
	report, err := runner.Options{Engine: e, Observer: func(step eval.Step) error {
		for _, v := range append(step.Inputs, step.Outputs...) {
			if len(step.Within) == 0 {
				lines = append(lines, step.Node.Path()+" "+encoded(v))
			}
		}
		return nil
	}}.Run(t.Context(), m, inputs)
	OK(t, err)
	if report.Failure != nil {
		t.Errorf("%s: %v", e.Name(), report.Failure)
	}
	for _, v := range report.Outputs {
		lines = append(lines, v.Name+" "+encoded(eval.ValueOf(v.Data)))
	}
	return lines
}

func TestEveryKindOfValueIsAsOnTheBuiltinEngine(t *testing.T) {
	floats := model.TensorOf(model.Float32, model.Fixed(2))
	retyped := func(sketch string, x model.Type) *model.Model {
		root := SketchProto(sketch)
		root.Graph.Input[0].Type = x.Proto()
		return model.FromProto(root)
	}
	models := []*model.Model{
		retyped("input x; y = SequenceLength x; z = Identity x; output y; output z", model.Type{Kind: model.SequenceKind, Inner: &floats}),
		retyped("input x; y = OptionalHasElement x; z = Identity x; output y; output z",
			model.Type{Kind: model.OptionalKind, Inner: &floats}),
		retyped("opset ai.onnx 20; opset ai.onnx.ml 1; input x; y = ai.onnx.ml.DictVectorizer x int64_vocabulary=0,1,2; output y",
			model.Type{Kind: model.MapKind, Elem: model.Int64, Inner: new(model.TensorOf(model.Float32))}),
	}
	for _, sketch := range []string{
		"input x f16[2,3]; a = Neg x; y = Abs a; output y f16[2,3]; output x f16[2,3]",
		"input x bf16[3]; a = Cast x to=1; y = Cast a to=16; s = SequenceConstruct a a; output y bf16[3]; output s",
		"input x f32[3]; a = Cast x to=17; y = Cast a to=1; output y f32[3]; output a",
		"opset ai.onnx 21; input x i4[3]; weight s f32[] 2; a = DequantizeLinear x s; y = QuantizeLinear a s x0; weight x0 i4[]; output y",
		"input x str[2]; y = Concat x x axis=0; output y",
		"input x f32[0,2]; input b bool[]; y = Neg x; n = Not b; e = SequenceEmpty dtype=7; output y; output n; output e",
		"opset ai.onnx 20; opset ai.onnx.ml 1; input x f32[2,2]; y = ai.onnx.ml.ZipMap x classlabels_int64s=3,5; output y",
		"input x f32[2]; weight hi f32[] 0.5; weight w f32[2] 1 2; b = Clip a _ hi; a = Mul x w; y,_ = Dropout b; " +
			"output y; output w f32[2]",
		"function F {; input a; b = Neg a; output b; }; function G {; input a; b = local.F a; output b; }; input x f32[2]; " +
			"a = local.G x; y = local.G a; output y",
	} {
		models = append(models, Sketch(sketch))
	}
	for _, m := range models {
		inputs := inputsOf(t, m)
		Equal(t, transcript(t, engine(t), m, inputs), transcript(t, runner.Builtin{}, m, inputs))
	}
}

func TestAValueThatPythonCannotCarryIsSkippedWithANote(t *testing.T) {
	m := Sketch("input s str[1]; input x f32[1]; b = Cast x to=16; y = Cast b to=1; output y f32[1]; output s str[1]")
	report := Must(runner.Options{Engine: engine(t), All: true}.Run(t.Context(), m, inputsOf(t, m)))
	Equal(t, len(report.Values), 3)
	Contains(t, strings.Join(report.Notes, " "), `cannot return "b", a tensor(bfloat16)`)
}

func TestAFailureNamesItsNodeAndKeepsTheValuesBefore(t *testing.T) {
	const reshape = "k = Constant value=i64[1]:7; "
	for _, c := range []struct {
		sketch, label, mention string
		isRefused              bool
	}{
		{reshape + "y = Reshape r k", "Reshape @2", "cannot be reshaped", false},
		{"weight w f32[5,5]; weight b f32[5]; p = MatMul r w name=it's; y = Add p b", `MatMul "it's"`, "mismatch", false},
		{"y = Add r nothing", "Add @1", "'nothing' is not a graph input", true},
		{"y = x.Unknown r; opset x 1; opset ai.onnx 20", "Unknown @1", "not a registered", true},
		{"weight i i64[] 1; y = Add r i", "Add @1", "in node (@1)", true},
		{"a = Neg r name=twin; y = Neg a name=twin", `Neg "twin"`, "same node name (twin)", true},
		{"function F {; input a; " + reshape + "b = Reshape a k name=in; output b; }; y = local.F r name=call",
			`Reshape "in" (in F "call")`, "cannot be reshaped", false},
		{"weight n i64[] 2; graph g {; input i i64[]; input c bool[]; d = Identity c; " + reshape +
			"u = Reshape r k name=in; output d bool[]; output u; }; y = Loop n _ body=@g",
			`Reshape "in" (in Loop @1)`, "cannot be reshaped", false},
	} {
		m := Sketch("input x f32[a,b]; r = Relu x; output r; output y; " + c.sketch)
		inputs := map[string]eval.Value{"x": eval.ValueOf(array.New(model.Float32, 2, 3))}
		report := Must(runner.Options{Engine: engine(t), All: true}.Run(t.Context(), m, inputs))
		if report.Failure == nil || len(report.Outputs) != 1 || report.Values[1].Name != "r" {
			t.Fatalf("%s: %+v", c.sketch, report)
		}
		message := runner.FailureMessage(report.Failure)
		Contains(t, message, c.label+" failed: onnxruntime", c.mention)
		Equal(t, errors.Is(report.Failure, runner.ErrRefused), c.isRefused)
		for _, noise := range []string{"onnxtui", ".cc:", ".h:", "::", "ONNXRuntimeError"} {
			if strings.Contains(message, noise) {
				t.Errorf("%q is in %q", noise, message)
			}
		}
	}
}

func TestARefusalOfTheWholeModelHasNoNode(t *testing.T) {
	for sketch, mention := range map[string]string{"ir 99; output y": "IR version", "output z f32[1]": "(z)"} {
		m := Sketch("input x f32[1]; y = Neg x; " + sketch)
		failure := Must(runner.Options{Engine: engine(t)}.Run(t.Context(), m, inputsOf(t, m))).Failure
		Equal(t, failure.Node, model.Node{})
		Refused(t, failure, mention)
	}
}

func TestTheMemoryLimitNamesTheNode(t *testing.T) {
	m := Sketch("input x f32[1]; input s i64[1]; y = Expand x s name=grow; output y")
	inputs := map[string]eval.Value{"x": eval.ValueOf(array.New(model.Float32, 1)), "s": eval.ValueOf(array.Of([]int64{1 << 26}, 1))}
	failure := Must(runner.Options{Engine: engine(t), Memory: 16 << 20}.Run(t.Context(), m, inputs)).Failure
	Equal(t, errors.Is(failure, eval.ErrMemory), true)
	Refused(t, failure, `"grow" failed: onnxruntime needs 256 MiB more`)
}

func TestTheCauseOfANaNIsFoundAroundSubgraphs(t *testing.T) {
	const branch = "weight c bool[] 1; y = If c then_branch=@g else_branch=@g name=if"
	const insideIf = `If "if" gives NaN. The built-in engine can tell`
	for sketch, mention := range map[string]string{
		"l = Log x name=log; y = Neg l":                                                     `Log "log" gives NaN`,
		"l = Log x name=log; graph g {; b = Neg l; output b; }; " + branch:                  `Log "log" gives NaN`,
		"weight w f32[2] 1 nan; graph g {; b = Add x w; output b; }; " + branch:             `The weight "w" holds NaN`,
		"weight w f32[2] 1 -inf; graph g {; a = Add x w; b = Log a; output b; }; " + branch: insideIf,
	} {
		m := Sketch("input x f32[2]; output y; " + sketch)
		Contains(t, Must(runner.Options{Engine: engine(t)}.Run(t.Context(), m, inputsOf(t, m, "x=-3,1"))).NonFinite.Message, mention)
	}
}

func TestAFusedKernelsTimeCountsForItsMainNode(t *testing.T) {
	m := Sketch(`input x f32[1,32,32,32]; weight w f32[32,32,3,3]
		function F {; input a; input k; b = Conv a k; c = Relu b; output c; }
		a = Conv x w name=conv; b = Relu a name=relu; c = local.F b w name=first; d = local.F c w name=second
		e = Identity d name=identity; y = Softplus e name=last; output y`)
	report := Must(runner.Options{Engine: engine(t), Profile: true, Repeat: 2}.Run(t.Context(), m, inputsOf(t, m)))
	var timed []string
	for _, timing := range report.Timings {
		if timing.Duration > 0 {
			timed = append(timed, timing.Node.Name())
		}
	}
	Equal(t, len(report.Timings), 6)
	Equal(t, timed, []string{"conv", "first", "second", "last"})
	Equal(t, len(report.Notes), 1)
	Contains(t, report.Notes[0], "fused or removed 2 of 6 nodes")
}

func folderSize(folder string) (size int64) {
	files, _ := filepath.Glob(filepath.Join(folder, "*", "*"))
	for _, path := range files {
		size += Must(os.Stat(path)).Size()
	}
	return size
}

func TestLargeWeightsAreCopiedOnlyIfTheyLieNowhere(t *testing.T) {
	const length = 9 << 20
	e := engine(t)
	root := SketchProto(fmt.Sprintf("input i i64[1]; weight w f32[%d]; y = Gather w i; output y", length))
	fill := func(last float32) []byte {
		values := make([]float32, length)
		values[length-1] = last
		return array.Of(values, length).Raw()
	}
	root.Graph.Initializer[0].RawData = fill(3)
	path := Write(t, "model.onnx", Must(proto.Marshal(root)))
	inline, externalPath := Must(codec.Load(path)), filepath.Join(t.TempDir(), "external.onnx")
	OK(t, codec.Save(Must(edit.Externalize(inline, 1024)), externalPath))
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	check := func(m *model.Model, want float32, isCopied bool) {
		t.Helper()
		session := Must(e.Load(t.Context(), m))
		outputs, _, err := session.Run(t.Context(), map[string]eval.Value{"i": eval.ValueOf(array.Of([]int64{-1}, 1))}, eval.Options{})
		OK(t, err)
		Equal(t, array.Data[float32](raw.Of(outputs["y"]).(*array.Array)), []float32{want})
		Equal(t, folderSize(temporary) >= 4*length, isCopied)
		session.Close()
		Equal(t, len(Must(os.ReadDir(temporary))), 0)
	}
	check(inline, 3, false)
	external := Must(codec.Load(externalPath))
	check(external, 3, false)
	w, _ := external.Graph().Value("w")
	edited := Must(edit.SetWeights(external, edit.Weight{Value: w, Dims: []int64{length}, Data: fill(5)}))
	check(edited, 5, true)
	root.Graph.Initializer[0].RawData = fill(7)
	OK(t, os.Rename(Write(t, "newer.onnx", Must(proto.Marshal(root))), path))
	check(inline, 3, true)
	Equal(t, len(Must(os.ReadDir(filepath.Dir(path)))), 1)
}

func TestALocationOutsideTheModelsFolderIsNotPassedOn(t *testing.T) {
	outside := Write(t, "other.bin", make([]byte, 4))
	root := SketchProto("weight w f32[1]; y = Neg w; output y")
	w := root.GetGraph().GetInitializer()[0]
	w.RawData, w.DataLocation = nil, onnxpb.TensorProto_EXTERNAL.Enum()
	w.ExternalData = []*onnxpb.StringStringEntryProto{{Key: new("location"), Value: new(outside[1:])}}
	_, err := runner.Options{Engine: engine(t)}.Run(t.Context(), Must(codec.Load(Write(t, "model.onnx", Must(proto.Marshal(root))))), nil)
	Refused(t, err, "is missing")
}

func TestATextFormRuns(t *testing.T) {
	m, path := Must(codec.Load(Path("mlp_ts.onnx"))), filepath.Join(t.TempDir(), "model.onnxtxt")
	Must(codec.SaveOptions{AllowLoss: true}.Save(t.Context(), m, path))
	Equal(t, transcript(t, engine(t), Must(codec.Load(path)), inputsOf(t, m)), transcript(t, engine(t), m, inputsOf(t, m)))
}

func TestASessionRunsAgainAfterItIsStopped(t *testing.T) {
	m := Sketch(`input n i64[]; weight x f32[] 1
		graph body {; input i i64[]; input c bool[]; input s f32[]; d = Identity c; u = Neg s; output d bool[]; output u f32[]; }
		y = Loop n _ x body=@body; output y f32[]`)
	session := Must(engine(t).Load(t.Context(), m))
	defer session.Close()
	run := func(ctx context.Context, iterations int64, o eval.Options) error {
		_, _, err := session.Run(ctx, map[string]eval.Value{"n": eval.ValueOf(array.Of([]int64{iterations}))}, o)
		return err
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	Equal(t, run(ctx, 1<<60, eval.Options{}), context.DeadlineExceeded)
	enough := errors.New("enough")
	Equal(t, run(t.Context(), 1, eval.Options{Observer: func(eval.Step) error { return enough }}), enough)
	OK(t, run(t.Context(), 1, eval.Options{}))
}

func TestARefusalTellsOfAnEarlierNodeThatFails(t *testing.T) {
	m := Sketch("input x f32[2]; weight k i64[1] 7; r = Reshape x k name=early; y = Add r x name=late; output y")
	report := Must(runner.Options{Engine: engine(t)}.Run(t.Context(), m, inputsOf(t, m)))
	Equal(t, report.Failure.Node.Name(), "late")
	Contains(t, strings.Join(report.Notes, " "), `Reshape "early" failed`)
}
