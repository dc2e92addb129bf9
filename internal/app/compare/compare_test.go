package compare_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

func generatedInputs(t *testing.T, m *model.Model) map[string]eval.Value {
	return Must(feed.Options{}.Build(t.Context(), m)).Values()
}

func run(t *testing.T, a, b *model.Model, inputs map[string]eval.Value) *compare.Report {
	t.Helper()
	r, err := compare.Options{}.Run(t.Context(), compare.Side{Model: a}, compare.Side{Model: b}, inputs)
	OK(t, err)
	return r
}

func sketched(t *testing.T, a, b string) *compare.Report {
	t.Helper()
	return run(t, Sketch(a), Sketch(b), generatedInputs(t, Sketch(b)))
}

func pairsOf(pairs []compare.Pair) (names []string) {
	for _, p := range pairs {
		names = append(names, p.A.Name()+"="+p.B.Name())
	}
	return names
}

const chain = `input x f32[4,3]; output y; weight w f32[3] 1 2 3; weight k f32[] 20; weight s f32[] 0.01
	a = Mul x w name=weigh; b = Mul a s name=shrink; c = Sub b x name=mix; d = Mul c k name=grow; y = Exp d name=last`

func TestAModelAgreesWithItself(t *testing.T) {
	r := sketched(t, chain, chain)
	Equal(t, []any{r.Agree, r.Cause == nil, len(r.Worst(5))}, []any{true, true, 0})
	Equal(t, pairsOf(r.Values), []string{"a=a", "b=b", "c=c", "d=d", "y=y"})
	Equal(t, r.Outputs[0].Difference, compare.Difference{Agree: true, Cosine: 1, SNR: math.Inf(1)})
}

func TestTheCauseIsWhatAddsTheMostError(t *testing.T) {
	const attributed = "input x f32[4,3]; output y; a = LeakyRelu x alpha=0.1 name=leak; " +
		"b = Transpose a perm=1,0 name=turn; y = Tanh b name=last"
	const inLoop = `input x f32[3]; output y; weight n i64[] 3; weight w f32[3] 1 2 3
		graph body {; input i i64[]; input go bool[]; input v f32[3]; output on; output next; on = Identity go; next = Mul v w name=inner; }
		y = Loop n _ x body=@body name=loop`
	for _, c := range []struct {
		name, model string
		edits       []string
		node, value string
		mentions    []string
	}{
		{"not what amplifies", chain, []string{"1 2 3", "1 2 3.1"}, "weigh", "w", []string{`weight "w" is [1,2,3.1], but [1,2,3] in A`}},
		{"not what comes first", chain, []string{"1 2 3", "1 2 3.01", "f32[] 20", "f32[] 21"}, "grow", "k", []string{"by 5%"}},
		{
			"not a dead branch", chain + "; weight u f32[] 1; z = Mul x u",
			[]string{"u f32[] 1", "u f32[] 9", "0.01", "0.02"}, "shrink", "s", nil,
		},
		{"a Constant", strings.Replace(chain, "weight k f32[] 20", "k = Constant value=f32[]:20", 1),
			[]string{":20", ":30"}, "grow", "k", []string{"constant"}},
		{
			"operands in another order", chain, []string{"Mul c k", "Mul k c", "f32[] 20", "f32[] 2"},
			"grow", "k", []string{"is 2, but 20 in A"},
		},
		{"a bias that A lacks", chain, []string{"y = Exp d", "weight u f32[3] 1 2 3; e = Add d u name=bias; y = Exp e"}, "bias", "u", nil},
		{"an operator", chain, []string{"Sub b x", "Add b x"}, "mix", "c", []string{`comes from Sub "mix"`}},
		{"a wire", chain, []string{"Sub b x", "Sub a x"}, "mix", "c", []string{`input 0 is "a", and in A it is "b"`}},
		{"an attribute", attributed, []string{"0.1", "0.2"}, "leak", "a", []string{"alpha is 0.2, but 0.1 in A"}},
		{"a shape", attributed, []string{"1,0", "0,1"}, "turn", "b", []string{"shape [4,3], not [3,4]", "perm"}},
		{"a NaN", chain, []string{"Exp d", "Log d"}, "last", "y", []string{"has NaN"}},
		{"an index", "input x f32[4,3]; output y; a = Neg x; i = ArgMax a axis=1 name=pick; y = GatherElements x i axis=1",
			[]string{"ArgMax", "ArgMin"}, "pick", "i", nil},
		{"a weight in a Loop", inLoop, []string{"1 2 3", "1 2 4"}, "inner", "w", []string{`Loop "loop"`}},
		{"not what cancels", chain, []string{"1 2 3", "2 4 6", "0.01", "0.005", "f32[] 20", "f32[] 20.1"}, "grow", "k", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := sketched(t, c.model, strings.NewReplacer(c.edits...).Replace(c.model))
			if r.Agree || r.Cause == nil {
				t.Fatal("the models agree")
			}
			Equal(t, []string{r.Cause.Node.Name(), r.Cause.Value.Name()}, []string{c.node, c.value})
			Contains(t, r.Cause.Message, c.mentions...)
		})
	}
}

func TestNamesThatCoincideDoNotPair(t *testing.T) {
	const head = "input x f32[4,8]; output y; "
	r := sketched(t, head+"val_1 = Sin x; val_2 = Cos x; val_3 = Mul val_1 x; y = Sub val_3 val_2",
		head+"val_0 = Identity x; val_1 = Cos val_0; val_3 = Sin val_0; val_2 = Mul x val_3; y = Sub val_2 val_1")
	Equal(t, pairsOf(r.Values), []string{"x=val_0", "val_2=val_1", "val_1=val_3", "val_3=val_2", "y=y"})
}

func TestAFoldedNormalizationPairsWithItsResult(t *testing.T) {
	const head = "input x f32[1,2,3,3]; output y; y = Relu n; "
	const unfolded = head + `weight w f32[2,2,1,1] 1 2 3 4; weight g f32[2] 2 2; weight z f32[2]; weight one f32[2] 1 1
		c = Conv x w; n = BatchNormalization c g z z one epsilon=0.0`
	folded := strings.Replace(head, "Relu n", "Relu c", 1) + "weight w f32[2,2,1,1] 2 4 6 8; c = Conv x w name=conv"
	Equal(t, pairsOf(sketched(t, unfolded, folded).Values), []string{"y=y", "n=c"})
	r := sketched(t, unfolded, strings.Replace(folded, "6 8", "6 800", 1))
	Equal(t, []string{r.Cause.Node.Name(), r.Cause.Value.Name()}, []string{"conv", "c"})
	Contains(t, r.Cause.Message, "comes from BatchNormalization")
}

func TestInputsAndOutputsAreMatchedAndConverted(t *testing.T) {
	r := sketched(t, "input ids i64[3]; input x f32[2,3]; output p; output q; p = Sin x; c = Cast ids to=1; q = Add x c",
		"input image f16[2,3]; input tokens i32[3]; output u; output v; v = Sin image; c = Cast tokens to=10; u = Add image c")
	Equal(t, []any{r.Agree, pairsOf(r.Outputs), r.Tolerance.Basis}, []any{true, []string{"q=u", "p=v"}, "float16"})
	Contains(t, strings.Join(r.Notes, " "), `"image" of B is "x" in A`, "from float16 to float32", "from int32 to int64", `"u" with "q"`)

	b := Sketch("input x f32[n]; output y; y = Neg x")
	a := Sketch("input x f32[5]; output y; y = Neg x")
	Equal(t, compare.Dims(a, b), map[string]int64{"n": 5})
	_, err := compare.Options{}.Run(t.Context(), compare.Side{Model: a}, compare.Side{Model: b}, generatedInputs(t, b))
	Refused(t, err, "A takes float32[5]")
}

func TestAnOutputWithoutACounterpartDisagrees(t *testing.T) {
	const one = "input x f32[3]; output y; t = Sin x; y = Neg t"
	two := one + "; output z; z = Exp x"
	for _, r := range []*compare.Report{sketched(t, one, two), sketched(t, two, one)} {
		Equal(t, []any{r.Agree, r.Outputs[0].Agree, len(r.AllOutputs())}, []any{false, true, 2})
		Contains(t, strings.Join(r.Notes, " "), "no counterpart", `"z"`)
	}
	r := sketched(t, one, one+"; output t")
	Equal(t, []any{r.Agree, pairsOf(r.Outputs)}, []any{true, []string{"y=y", "t=t"}})
}

func TestANodeThatFailsOnEitherSide(t *testing.T) {
	const healthy = "input x f32[4,3]; output y; weight s i64[2] 2 6; a = Neg x; y = Reshape a s name=fit"
	broken := strings.Replace(healthy, "2 6", "2 7", 1)
	for side, r := range map[string]*compare.Report{"A": sketched(t, broken, healthy), "B": sketched(t, healthy, broken)} {
		Equal(t, []any{r.Agree, r.Cause.Node.Name(), r.Outputs[0].Mismatch, r.Values[0].Agree},
			[]any{false, "fit", "no value in " + side, true})
		Contains(t, r.Cause.Message, "In "+side+`, Reshape "fit" failed`)
	}
	Equal(t, sketched(t, healthy, broken).Cause.Value.Name(), "s")
	Equal(t, sketched(t, broken, broken).Agree, false)
}

func TestAnEmptyOutputOfAQuantizedModelIsCountedOnce(t *testing.T) {
	const head = "input x f32[16,2]; input none f32[0]; output y; output e; e = Relu none; "
	const quantized = "weight s f32[] 0.03; weight z u8[] 128; q = QuantizeLinear x s z; y = DequantizeLinear q s z"
	r := sketched(t, head+"y = Identity x", head+quantized)
	Equal(t, []any{r.Tolerance.Basis, r.EmptyOutputs}, []any{"8-bit quantization", 1})
}

func TestQuantizedValuesPairWithFloatOnes(t *testing.T) {
	const head = "input x f32[16,2]; output y; "
	const float = head + "weight w f32[2,2] 0.5 -0.3 0.2 0.9; m = MatMul x w; y = Relu m"
	const parameters = head + `weight wq i8[2,2] 50 -30 20 90; weight ws f32[] 0.01; weight wz i8[]; weight xs f32[] 0.03
		weight xz u8[] 128; weight ys f32[] 0.012; weight yz u8[]; xq = QuantizeLinear x xs xz; y = DequantizeLinear yq ys yz; `
	for form, layer := range map[string]string{
		"QOperator": "yq = QLinearMatMul xq xs xz wq ws wz ys yz name=last",
		"QDQ": "xd = DequantizeLinear xq xs xz; w_real = DequantizeLinear wq ws wz; " +
			"m = MatMul xd w_real; yq = QuantizeLinear m ys yz name=last",
	} {
		r := sketched(t, float, parameters+layer)
		Equal(t, []any{form, r.Agree, r.Tolerance.Basis}, []any{form, true, "8-bit quantization"})
		Contains(t, strings.Join(pairsOf(r.Values), " "), "x=xq", "y=yq")
		r = sketched(t, float, strings.Replace(parameters, "0.012", "0.48", 1)+layer)
		Equal(t, []string{r.Cause.Node.Name(), r.Cause.Value.Name()}, []string{"last", "ys"})
	}
}

// A limit of memory sends the values to the file, and cuts the second run into pieces.
func TestLittleMemoryGivesTheSameReport(t *testing.T) {
	statements := []string{"input v0 f32[4096]; output v40; weight w f32[] 1.5; weight u f32[] 1; shape = Shape v0"}
	for i := range 40 {
		statements = append(statements, fmt.Sprintf("s%d = Sin v%[1]d; r%[1]d = Reshape s%[1]d shape; v%d = Mul r%[1]d w", i, i+1))
	}
	a := Sketch(strings.Replace(strings.Join(statements, ";"), "Mul r5 w", "Mul r5 u", 1))
	b, folder := Scaled(a, "u", 1.1), t.TempDir()
	limited := func() (*compare.Report, error) {
		return compare.Options{Memory: 512 << 10}.Run(t.Context(), compare.Side{Model: a}, compare.Side{Model: b}, generatedInputs(t, b))
	}
	t.Setenv("TMPDIR", folder)
	r := Must(limited())
	Equal(t, r, run(t, a, b, generatedInputs(t, b)))
	Equal(t, []any{pairsOf(r.Worst(9)), len(Must(os.ReadDir(folder)))}, []any{[]string{"v6=v6"}, 0})

	if runtime.GOOS != "windows" {
		t.Setenv("TMPDIR", filepath.Join(folder, "missing"))
		_, err := limited()
		Refused(t, err, "set TMPDIR")
	}
}

func TestEachStageStops(t *testing.T) {
	a := Sketch(chain)
	for _, stage := range []string{"Running A", "Running B", "Pairing", "Measuring", "Finding the cause"} {
		ctx, cancel := context.WithCancel(t.Context())
		options := compare.Options{Progress: func(current string, _, _ int64) {
			if current == stage {
				cancel()
			}
		}}
		_, err := options.Run(ctx, compare.Side{Model: a}, compare.Side{Model: Scaled(a, "w", 2)}, generatedInputs(t, a))
		Equal(t, err, context.Canceled)
		cancel()
	}
}
