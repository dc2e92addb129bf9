package transform_test

import (
	"strings"
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/transform"
)

// expectRightAtTheEnds converts a model without running it, and compares it at 0 and 1, where a guard matters.
func expectRightAtTheEnds(t T, m *model.Model) transform.PrecisionResult {
	t.Helper()
	inputs := map[string]eval.Value{"x": Must(eval.NewTensor(model.NewTensor([]float32{0, 0.5, 1}, 3)))}
	return expectConvertedOn(t, m, transform.PrecisionOptions{}, model.Float16, inputs, 0.003)
}

func TestNarrowingKeepsWhatConstantsAreFor(t *testing.T) {
	const (
		vector  = "input x f32[3]; output y f32[3]; weight one f32[] 1; weight four f32[] 4; weight eps f32[] 1e-12;"
		clipped = "weight lo f32[] 1e-4; c = Clip x lo hi; d = Sub one c;"
		guarded = "function F {; input v; k = Constant value_float=$by; a = Add v k;"
	)
	for name, sketch := range map[string]string{
		"upper bound":          vector + "weight hi f32[] 0.9999999;" + clipped + "y = Log d",
		"logit":                vector + "weight hi f32[] 0.9999;" + clipped + "q = Div c d; y = Log q",
		"computed bound":       vector + "weight gap f32[] 1e-4; hi = Sub one gap;" + clipped + "y = Log d",
		"bound as attribute":   "opset ai.onnx 9;" + vector + "c = Clip x max=0.9999; d = Sub one c; y = Log d",
		"bound of Atanh":       vector + "weight hi f32[] 0.9999; c = Min x hi; y = Atanh c",
		"vector of epsilons":   vector + "weight e f32[3] 1e-12 1e-12 1e-12; a = Add x e; y = Div x a",
		"epsilon among others": vector + "weight e f32[3] 1e-12 1 1; a = Add x e; y = Div x a",
		"attribute to Log":     localImport + vector + guarded + "w = Log a; output w; }; y = local.F x by=1.0e-12",
		"attribute to Div":     localImport + vector + guarded + "w = Div v a; output w; }; y = local.F x by=1.0e-12",
		"tiny variance": vector + `weight s f32[3] 1 1 1; weight b f32[3]; weight v f32[3] 1 1e-9 1; weight axes i64[1] 0
			u = Unsqueeze x axes; n = BatchNormalization u s b b v epsilon=1.0e-12; y = Squeeze n axes`,
		"scaled to Log":     vector + "a = Max x eps; q = Div a four; y = Log q",
		"root to Log":       vector + "a = Add x eps; r = Sqrt a; y = Log r",
		"scaled to divisor": vector + "a = Add x eps; q = Div a four; y = Div x q",
		"reciprocal by Div": vector + "a = Add x eps; q = Div one a; y = Mul q x",
		"computed epsilon":  vector + "weight k f32[] 1e-4; e = Mul k k; f = Mul e k; a = Add x f; y = Div x a",
		"computed factor":   vector + "weight k f32[] 300; e = Mul k k; a = Mul x e; y = Tanh a",
		"temperature":       vector + "weight s f32[] 4e-5; weight k f32[] 50000; z = Mul x s; a = Mul z k; b = Add a x; y = Softmax b",
	} {
		t.Run(name, func(t *testing.T) {
			expectRightAtTheEnds(t, Sketch(sketch))
		})
	}
}

func TestFloat64ConstantsBehindACastAreChecked(t *testing.T) {
	for _, c := range []struct {
		number      float64
		nodes, note string
	}{
		{-1e9, "e = CastLike d x; a = Mul x e; b = Add a x; y = Softmax b", `"d" (1e+09)`},
		{1e-12, "e = Cast d to=1; a = Add x e; y = Div x a", `"d" (1e-12)`},
		{1e-12, "i = Identity d; e = Cast i to=1; a = Add x e; y = Div x a", `"d" (1e-12)`},
		{1e-12, localImport + `function F {; input v; input k; e = CastLike k v; a = Add v e; w = Div v a; output w; }
			y = local.F x d`, `"d" (1e-12)`},
		{0.5, "e = Cast d to=1; y = Mul x e", "may overflow"},
	} {
		m := Sketch("input x f32[3]; output y f32[3]; weight d f64[];" + c.nodes)
		result := expectRightAtTheEnds(t, WithWeight(m, "d", func(int, float64) float64 { return c.number }))
		Contains(t, strings.Join(result.Notes, "\n"), c.note)
		Equal(t, strings.Contains(typedOperators(result.Model), "Mul16"), c.number == 0.5)
	}
}

func TestCountsThatBecomeIntegersStayExact(t *testing.T) {
	const flags = "input x f32[3001]; weight low f32[] -100; weight axis i64[] 0; m = Greater x low; f = Cast m to=1;"
	for _, count := range []string{"c = CumSum f axis; output y i64[3001]", "c = ReduceSum f; output y i64[1]"} {
		for _, elem := range []model.Elem{model.Float16, model.BFloat16} {
			expectConverted(t, Sketch(flags+count+"; y = Cast c to=7"), transform.PrecisionOptions{}, elem, 0)
		}
	}
}

func TestAnglesStayExact(t *testing.T) {
	const waves = "weight rate f32[] 0.37; a = Mul p rate; s = Sin a; y = Mul s x; output y f32[3001]"
	for name, positions := range map[string]string{
		"counted": "weight one f32[] 1; weight axis i64[] 0; z = Sub x x; ones = Add z one; p = CumSum ones axis;",
		"given":   "weight far f32[] 999; p = Mul x far;",
		"stored":  "weight p f32[1] 2049;",
	} {
		t.Run(name, func(t *testing.T) {
			expectConverted(t, Sketch("input x f32[3001];"+positions+waves), transform.PrecisionOptions{}, model.Float16, 0.003)
		})
	}
}
