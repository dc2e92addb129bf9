package transform_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
	"onnxtui/model/transform"
)

// typedOperators lists each node as its operator and the bits of its first result, as in "Cast16 Relu16 Cast32".
func typedOperators(m *model.Model) string {
	types := infer.Run(m)
	var words []string
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			v, _ := n.Output(0)
			suffixes := map[model.Elem]string{model.Float16: "16", model.BFloat16: "b16", model.Float32: "32"}
			words = append(words, n.OpType()+suffixes[types.Elem(v)])
		}
	}
	return strings.Join(words, " ")
}

// expectConverted holds a conversion to what every one promises, and its outputs to a relative error in our engine.
func expectConverted(
	t T, m *model.Model, options transform.PrecisionOptions, elem model.Elem, tolerance float64,
) transform.PrecisionResult {
	t.Helper()
	return expectConvertedOn(t, m, options, elem, options.Inputs, tolerance)
}

// expectConvertedOn compares the outputs on given inputs, or on generated ones if those are nil.
func expectConvertedOn(
	t T, m *model.Model, options transform.PrecisionOptions, elem model.Elem, inputs map[string]eval.Value, tolerance float64,
) transform.PrecisionResult {
	t.Helper()
	ctx := context.Background()
	result := Must(options.Set(ctx, m, elem))
	now := Must(codec.Unmarshal(Must(codec.Marshal(result.Model))))
	if problems := checker.Introduced(checker.Check(m), checker.Check(now)); len(problems) > 0 {
		t.Fatal(typedOperators(now), "is invalid:", problems)
	}
	if added := castPairs(now) - castPairs(m); added > 0 {
		t.Fatal("Casts stand back to back in", codec.Text(now.Graph(), 8))
	}
	for i, port := range slices.Concat(now.Graph().Inputs(), now.Graph().Outputs()) {
		old := slices.Concat(m.Graph().Inputs(), m.Graph().Outputs())[i]
		if old.Name != port.Name || !options.ConvertIO && !old.Type.Equal(port.Type) {
			t.Fatal(old, "became", port)
		}
	}
	if len(options.Keep)+len(options.Only) == 0 {
		if again := Must(options.Set(ctx, now, elem)); again.Model != now {
			t.Fatal(typedOperators(now), "then became", typedOperators(again.Model))
		}
	}
	if inputs == nil {
		inputs = Must(feed.Options{}.Build(ctx, now)).Values()
	}
	report := Must(compare.Options{}.Run(ctx, compare.Side{Model: m}, compare.Side{Model: now}, inputs))
	if report.FailureA != nil || report.FailureB != nil || len(report.Outputs) == 0 {
		t.Fatal(typedOperators(now), "was not compared:", report.FailureA, report.FailureB)
	}
	for _, output := range report.Outputs {
		if output.Error > tolerance {
			t.Fatal(typedOperators(now), "differs in", output.B.Name(), "by", output.Error, output.Mismatch)
		}
	}
	return result
}

// castPairs counts the Casts to a float type that read another.
func castPairs(m *model.Model) (count int) {
	givesFloat := func(n model.Node) bool {
		to, _ := n.Attribute("to")
		return n.OpType() == "Cast" && model.Elem(to.Int()).IsFloat()
	}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if v, given := n.Input(0); given && givesFloat(n) {
				if before, _, isComputed := v.Producer(); isComputed && givesFloat(before) {
					count++
				}
			}
		}
	}
	return count
}

const (
	matrix  = "input x f32[2,4]; output y f32[2,4];"
	padding = "weight keep f32[2,4] 1 1 0 1 0 1 1 1; weight one f32[] 1; weight lowest f32[] -3.4e38; " +
		"drop = Sub one keep; mask = Mul drop lowest;"
	loop = `weight trips i64[] 3; graph body {; input i i64[]; input go bool[]; input sum f32[2,4]; next = Add sum x; on = Identity go
		output on bool[]; output next f32[2,4]; output sum f32[2,4]; }; y,each = Loop trips _ x body=@body; output each f32[3,2,4];`
	localImport = "opset ai.onnx 18; opset local 1;"
)

// Each case has the nodes that float16 must give, and a part of a note.
var narrowings = [][3]string{
	{matrix + "random w [4,4]; a = MatMul x w; y = Relu a", "Cast16 MatMul16 Relu16 Cast32", "values may overflow"},
	{matrix + "a = Cast x to=1; b = Relu a; y = Cast b to=1", "Cast16 Relu16 Cast32"},
	{matrix + "a = Relu x; y = Neg a; output a f32[2,4]", "Cast16 Relu16 Cast32 Neg16 Cast32"},
	{matrix + "a = Celu x; b = Celu a; y = Add b x", "Cast16 Celu32 Celu32 Cast16 Add16 Cast32", "2 nodes (Celu)"},
	{matrix + "a = Celu x; b = Identity a; y = Celu b", "Celu32 Identity32 Celu32"},
	{matrix + "s = Shape x; z = ConstantOfShape s; c = Constant value_float=1.5; e = EyeLike x; y = Sum x z c e",
		"Cast16 Shape ConstantOfShape16 Constant16 EyeLike16 Sum16 Cast32"},
	{matrix + "a = Greater x x; b = Cast a to=1; y = Add b x", "Cast16 Greater Cast16 Add16 Cast32", "discrete choice"},
	{matrix + "a = Tanh x; i = Cast a to=7; output i i64[2,4]; y = Neg a", "Cast16 Tanh16 Cast Neg16 Cast32", "1 node (Cast)"},
	{"input x f32[1,1,300,300]; input g f32[1,4,4,2]; h = Neg g; s = GridSample x h; y = Tanh s; output y f32[1,1,4,4]",
		"Neg32 GridSample32 Cast16 Tanh16 Cast32", "must stay exact"},
	{matrix + "random g [4]; y,mean = LayerNormalization x g; output mean f32[2,1]", "Cast16 LayerNormalization16 Cast32"},
	{matrix + "weight k f32[2] 1 1; r = Resize x _ k; t = Transpose r; u = Mul t k; y = Transpose u",
		"Cast16 Cast16 Resize16 Transpose16 Mul16 Transpose16 Cast32"},
	{matrix + "input w f32[4]; weight w f32[4] 1 2 3 4; y = Mul x w", "Cast16 Cast16 Mul16 Cast32", "unlist-weights"},
	{"ir 3; opset ai.onnx 8;" + matrix + "input w f32[4]; weight w f32[4] 1 2 3 4; y = Mul x w", "Cast16 Mul16 Cast32"},

	{matrix + padding + "s = Add x mask; y = Softmax s", "Cast16 Sub16 Mul16 Add16 Softmax16 Cast32", "magnitude of 32768"},
	{matrix + padding + "r = Neg x; s = Add r mask; t = Add s mask; y = Softmax t",
		"Cast16 Sub16 Mul16 Neg16 Add16 Add16 Softmax16 Cast32", "magnitude of 16384"},
	{matrix + padding + "y = Add x mask", "Sub32 Mul32 Add32", `"lowest" (3.4e+38)`},
	{matrix + "weight big f32[] 1e9; a = Mul x big; y = Softmax a", "Mul32 Softmax32", "cannot hold"},
	{matrix + "weight w f32[4] 1 2 1e5 3; a = Div x w; y = Relu a", "Div32 Cast16 Relu16 Cast32", `"w" (1e+05)`},
	{matrix + "weight w f32[4] 1 2 1e-9 3; a = Div x w; y = Tanh a; output a f32[2,4]", "Div32 Tanh32", `"w" (1e-09)`},
	{
		matrix + "weight eps f32[] 1e-12; z = Sub x x; d = Max z eps; q = Div z d; y = Add q x",
		"Cast16 Sub16 Max16 Div16 Add16 Cast32", "Raised 1 epsilon",
	},
	{matrix + "weight eps f32[] 1e-12; z = Sub x x; d = Add z eps; y = Log d", "Cast16 Sub16 Cast32 Add32 Log32", "cannot hold"},
	{
		"opset ai.onnx 9;" + matrix + "z = Sub x x; d = Clip z min=1.0e-12; q = Div z d; y = Add q x",
		"Cast16 Sub16 Cast32 Clip32 Div32 Cast16 Add16 Cast32",
	},
	{matrix + "weight b f32[4] 1e-9 1e-9 0 0; y = Add x b", "Cast16 Add16 Cast32"},
	{matrix + "weight hi f32[] 0.9999; y = Min x hi", "Cast16 Min16 Cast32"},
	{matrix + "weight k f32[] -50000; m = Less x x; f = Cast m to=1; a = Mul f k; s = Add x a; y = Softmax s",
		"Cast16 Less Cast16 Mul16 Add16 Softmax16 Cast32", "magnitude of 32768"},
	{matrix + "weight k f32[] -1e9; a = Mul x k; s = Add a x; y = Softmax s", "Mul32 Add32 Softmax32", "cannot hold"},

	{`input x f32[4099]; weight half f32[] 0.5; weight zero i64[1] 0; s = Shape x
		f = Cast s to=1; h = Mul f half; c = Ceil h; n = Cast c to=7
		r = Relu x; y = Slice r zero n; output y f32[?]`, "Cast16 Shape Cast32 Mul32 Ceil32 Cast Relu16 Slice16 Cast32", "must stay exact"},
	{`input x f32[3]; weight at i64[3] 2049 4099 70001; weight rate f32[] 0.37
		p = Cast at to=1; a = Mul p rate; c = Cos a; y = Mul x c; output y f32[3]`,
		"Cast16 Cast32 Mul32 Cos32 Cast16 Mul16 Cast32"},
	{matrix + `weight s f32[] 0.05; weight z i8[] 0; q = QuantizeLinear x s z; d = DequantizeLinear q s z; n = Neg d
		r = QuantizeLinear n s z; y = DequantizeLinear r s z`,
		"QuantizeLinear DequantizeLinear32 Neg32 QuantizeLinear DequantizeLinear32", "quantization"},

	{matrix + loop, "Loop32 Add32 Identity", "that a loop accumulates"},
	{matrix + strings.Replace(loop, "Add", "Max", 1), "Cast16 Loop16 Cast32 Cast32 Max16 Identity", "A loop carries"},
	{matrix + "input c bool[]; graph a {; t = Relu x; output t f32[2,4]; }; graph b {; u = Celu x; output u f32[2,4]; }; " +
		"y = If c then_branch=@a else_branch=@b",
		"Cast16 If16 Cast32 Relu16 Celu32 Cast16"},
	{
		matrix + "weight i i64[] 0; e = SequenceEmpty; s = SequenceInsert e x; y = SequenceAt s i",
		"Cast16 SequenceEmpty SequenceInsert SequenceAt16 Cast32",
	},
	{matrix + "weight i i64[] 0; s = SequenceConstruct x; a = SequenceAt s i; y = Neg a; output s",
		"SequenceConstruct SequenceAt32 Cast16 Neg16 Cast32", "io=convert"},
	{localImport + matrix + "function F {; input v; k = Constant value_float=2.0; w = Mul v k; output w; }; a = local.F x; y = local.F a",
		"Cast16 F16 F16 Cast32 Constant16 Mul16"},
	{localImport + matrix + "function F {; input v; w = Neg v; output w; }; " +
		"s = Shape x; n = local.F s; output n i64[2]; a = Relu x; y = local.F a",
		"Cast16 Shape F Relu16 Cast32 F32 Neg"},
	{localImport + matrix + "function F {; input v; k = Constant value_float=$by; w = Div v k; output w; }; y = local.F x by=2.0",
		"F32 Constant32 Div32", "not known"},
}

func TestFloat16(t *testing.T) {
	for _, c := range narrowings {
		t.Run(c[1], func(t *testing.T) {
			m := withWeights(c[0])
			result := expectConverted(t, m, transform.PrecisionOptions{}, model.Float16, 0.003)
			Equal(t, typedOperators(result.Model), c[1])
			Contains(t, strings.Join(result.Notes, "\n"), c[2])
			wide := expectConverted(t, result.Model, transform.PrecisionOptions{}, model.Float32, 0.003).Model
			if strings.Contains(typedOperators(wide), "16") {
				t.Error("float32 gives", typedOperators(wide))
			}
			expectConverted(t, m, transform.PrecisionOptions{ConvertIO: true}, model.Float16, 0.003)
			if version, _ := m.Opsets().Version(model.DefaultDomain); version >= 13 {
				expectConverted(t, m, transform.PrecisionOptions{}, model.BFloat16, 0.024)
			}
		})
	}
}

func TestFloat32TakesTheCastsAway(t *testing.T) {
	m := withWeights(matrix + "random w [4,4]; a = MatMul x w; y = Relu a")
	for _, options := range []transform.PrecisionOptions{{}, {ConvertIO: true}} {
		narrow := Must(options.Set(t.Context(), m, model.Float16)).Model
		Equal(t, narrow.Graph().Inputs()[0].Type.Elem == model.Float16, options.ConvertIO)
		Equal(t, typedOperators(Must(options.Set(t.Context(), narrow, model.Float32)).Model), "MatMul32 Relu32")
	}
}

func TestFloat32IslandsOfANarrowModelStay(t *testing.T) {
	m := Sketch("input x f16[4]; a = Relu x; b = Cast a to=1; c = Exp b; d = Cast c to=10; y = Neg d; output y f16[4]")
	result := Must(transform.PrecisionOptions{}.Set(t.Context(), m, model.Float16))
	Equal(t, result.Model == m, true)
	Contains(t, result.Notes[0], "on purpose")
	only := transform.PrecisionOptions{Only: []model.Node{m.Graph().Node(2)}}
	Equal(t, typedOperators(expectConverted(t, m, only, model.Float16, 0.003).Model), "Relu16 Exp16 Neg16")
}

func TestDeclarationsGiveTheTypesAfterACustomOperator(t *testing.T) {
	const custom = "opset ai.onnx 18; opset my 1;" + matrix + "a = Neg x; b = my.Op a; y = Relu b;"
	for sketch, want := range map[string]string{
		custom: "Cast16 Neg16 Cast32 Op Relu32", custom + "declare b f32[2,4]": "Cast16 Neg16 Cast32 Op32 Cast16 Relu16 Cast32",
	} {
		Equal(t, typedOperators(Must(transform.PrecisionOptions{}.Set(t.Context(), Sketch(sketch), model.Float16)).Model), want)
	}
}

func TestShardingFollowsTheCasts(t *testing.T) {
	p := SketchProto(matrix + "y = Relu x")
	p.Graph.Node[0].DeviceConfigurations = []*onnxpb.NodeDeviceConfigurationProto{
		{ShardingSpec: []*onnxpb.ShardingSpecProto{{TensorName: new("x")}}},
	}
	n := Must(transform.PrecisionOptions{}.Set(t.Context(), model.FromProto(p), model.Float16)).Model.Graph().Node(1)
	Equal(t, n.Placements()[0].Shardings[0].Tensor, n.Inputs()[0])
}

func TestBFloat16SaysWhatOnnxruntimeLacks(t *testing.T) {
	result := expectConverted(t, Sketch(matrix+"y = Tanh x"), transform.PrecisionOptions{}, model.BFloat16, 0.01)
	Contains(t, result.Notes[0], "no bfloat16 kernel for Tanh")
	_, err := transform.PrecisionOptions{}.Set(t.Context(), Sketch("opset ai.onnx 12;"+matrix+"y = Tanh x"), model.BFloat16)
	Refused(t, err, "opset convert 13")
}

func TestInputsKeepExactlyTheNodesThatNeedFloat32(t *testing.T) {
	const scaled = matrix + "weight k f32[] 600; weight small f32[] 1e-4; weight far f32[] 3000;"
	for sketch, want := range map[string]string{
		scaled + "y = Tanh x": "",
		scaled + "a = Mul x k; p = Mul a a; m = ReduceMean p; r = Sqrt m; y = Div a r":                                   "p m r",
		scaled + "a = Mul x small; p = Mul a a; m = ReduceMean p; r = Sqrt m; y = Div a r":                               "p m r",
		scaled + "a = Add x far; b = Sub a far; y = Tanh b":                                                              "a b",
		scaled + "a = Mul x small; p = Mul a a; y = Add x p":                                                             "",
		matrix + padding + "s = Add x mask; y = Softmax s":                                                               "",
		localImport + scaled + "function F {; input v; p = Mul v v; r = Sqrt p; output r; }; a = Mul x k; y = local.F a": "p r",
		localImport + scaled + "function F {; input v; r = Sqrt v; output r; }; a = Mul x k; p = Mul a a; y = local.F p": "p r y",
	} {
		m := Sketch(sketch)
		options := transform.PrecisionOptions{Inputs: Must(feed.Options{}.Build(t.Context(), m)).Values()}
		result := expectConverted(t, m, options, model.Float16, 0.01)
		var kept []string
		for _, n := range result.Kept {
			kept = append(kept, n.Outputs()[0])
		}
		Equal(t, slices.Sorted(slices.Values(kept)), slices.Sorted(strings.FieldsSeq(want)))
		replayed := Must(transform.PrecisionOptions{Keep: result.Kept, NoPrecautions: true}.Set(t.Context(), m, model.Float16))
		Equal(t, Must(codec.Marshal(replayed.Model)), Must(codec.Marshal(result.Model)))
	}
}

func TestInputsNoticeOneWrongElementAmongMany(t *testing.T) {
	m := Sketch(`input x f32[1,4]; weight far f32[] 30000; weight depth i64[] 50000; weight levels f32[2] 0 1
		a = Add x far; i = ArgMax a axis=1; y = OneHot i depth levels; output y f32[1,1,50000]`)
	inputs := map[string]eval.Value{"x": Must(eval.NewTensor(model.NewTensor([]float32{0, 1, 2, 1}, 1, 4)))}
	Equal(t, len(expectConverted(t, m, transform.PrecisionOptions{Inputs: inputs}, model.Float16, 0).Kept), 2)
}

func TestAnOutputThatWouldOverflowIsRefused(t *testing.T) {
	m := Sketch(matrix + "weight k f32[] 600; a = Mul x k; y = Mul a a")
	inputs := Must(feed.Options{}.Build(t.Context(), m)).Values()
	_, err := transform.PrecisionOptions{ConvertIO: true, Inputs: inputs}.Set(t.Context(), m, model.Float16)
	Refused(t, err, `the output "y" reaches`)
}

// withLargeWeight returns a model whose weight is converted in several blocks, and has one given element near its end.
func withLargeWeight(odd ...float64) *model.Model {
	const length = 70_001
	m := Sketch(fmt.Sprintf("input x f32[%d]; weight w f32[%[1]d]; y = Mul x w; output y f32[%[1]d]", length))
	return WithWeight(m, "w", func(i int, _ float64) float64 {
		if at := i - (length - 100); at >= 0 && at < len(odd) {
			return odd[at]
		}
		return math.Sin(float64(i))
	})
}

func TestOneHugeElementKeepsAWeightInFloat32(t *testing.T) {
	for _, odd := range [][]float64{{-7e4}, {7e4, math.NaN()}, {math.NaN(), 7e4}} {
		Equal(t, typedOperators(Must(transform.PrecisionOptions{}.Set(t.Context(), withLargeWeight(odd...), model.Float16)).Model), "Mul32")
	}
}

func TestExternalWeightsStayExternal(t *testing.T) {
	folder := t.TempDir()
	reloaded := func(m *model.Model, name string) *model.Model {
		Must(codec.SaveOptions{}.Save(t.Context(), m, filepath.Join(folder, name)))
		m = Must(codec.Load(filepath.Join(folder, name)))
		t.Cleanup(func() { OK(t, codec.Close(m)) })
		return m
	}
	m := reloaded(Must(edit.Externalize(withLargeWeight(), 1024)), "wide.onnx")
	narrow := reloaded(Must(transform.PrecisionOptions{}.Set(t.Context(), m, model.Float16)).Model, "narrow.onnx")
	w := narrow.Graph().Initializers()[0]
	Equal(t, Must(os.Stat(filepath.Join(folder, Must(w.External()).Location))).Size(), 2*w.Len())
	want := model.NewRawTensor(model.Float16, Must(model.Float16.Encode(Must(m.Graph().Initializers()[0].Floats(math.MaxInt)))), w.Len())
	Equal(t, Must(w.Floats(math.MaxInt)), Must(want.Floats(math.MaxInt)))
}
