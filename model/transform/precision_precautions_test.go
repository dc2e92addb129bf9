package transform_test

import (
	"strings"
	"testing"

	"onnxtui/internal/app/compare"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/transform"
)

func TestPrecautionsKeepWhatOftenOverflows(t *testing.T) {
	const start = `input x f32[4]; output y; weight one f32[] 1; weight two f32[] 2; weight part f32[] 0.25; weight eps f32[] 1e-14
		a = Neg x;`
	for name, c := range map[string]struct {
		nodes string
		x     []float32
	}{
		"RMS norm":        {"p = Pow a two; m = ReduceMean p; e = Add m eps; r = Sqrt e; y = Div a r", []float32{300, -900, 2, 1}},
		"tiny RMS norm":   {"p = Pow a two; m = ReduceMean p; e = Add m eps; r = Sqrt e; y = Div a r", []float32{1e-4, 2e-4, -1e-4, 1e-4}},
		"reciprocal root": {"p = Mul a a; s = ReduceSum p; r = Sqrt s; i = Reciprocal r; y = Mul a i", []float32{200, 200, 1, 1}},
		"softplus":        {"e = Exp a; s = Add e one; y = Log s", []float32{-20, 0, 1, 2}},
		"plain softmax":   {"e = Exp a; s = ReduceSum e; y = Div e s", []float32{-20, -19, 1, 2}},
		"mean":            {"s = ReduceSum a; y = Mul s part", []float32{3e4, 3e4, 3e4, 1}},
		"variance":        {"p = Mul a a; m = ReduceMean p; y = Mul m two", []float32{300, -400, 1, 1}},
		"product":         {"y = ReduceProd a", []float32{20, 30, 40, 50}},
		"large logits":    {"y = Softmax x", []float32{10000, 10001, 10002, 10003}},
		"spelt-out logits": {
			"m = ReduceMax x; d = Sub x m; e = Exp d; s = ReduceSum e; y = Div e s",
			[]float32{10000, 10001, 10002, 10003},
		},
		"running sum": {"graph body {; input i i64[]; input go bool[]; input s f32[4]; t = Add s a; on = Identity go; " +
			"output on bool[]; output t f32[4]; }; " +
			"weight n i64[] 5000; y = Loop n _ a body=@body", []float32{1, 1, 1, 1}},
		"mask as an input": {"t = Tanh a; s = Add t x; y = Softmax s", []float32{-3e38, -3e38, -3e38, -3e38}},
	} {
		t.Run(name, func(t *testing.T) {
			m, inputs := Sketch(start+c.nodes), map[string]eval.Value{"x": Must(eval.NewTensor(model.NewTensor(c.x, 4)))}
			result := expectConvertedOn(t, m, transform.PrecisionOptions{}, model.Float16, inputs, 0.003)
			Contains(t, strings.Join(result.Notes, "\n"), "as a precaution")
			bold := Must(transform.PrecisionOptions{NoPrecautions: true}.Set(t.Context(), m, model.Float16)).Model
			report := Must(compare.Options{}.Run(t.Context(), compare.Side{Model: m}, compare.Side{Model: bold}, inputs))
			Equal(t, report.Outputs[0].Error > 0.03, true)
		})
	}
}

func TestPrecautionsEndWhereTheRangeIsBack(t *testing.T) {
	m := Sketch(matrix + `weight eps f32[] 1e-5; a = Neg x; p = Mul a a; m = ReduceMean p; e = Add m eps; r = Sqrt e; d = Div a r
		s = Add d a; y = Mul s s`)
	result := expectConverted(t, m, transform.PrecisionOptions{}, model.Float16, 0.003)
	Equal(t, typedOperators(result.Model), "Cast16 Neg16 Cast32 Mul32 ReduceMean32 Add32 Sqrt32 Div32 Cast16 Add16 Mul16 Cast32")
}

func TestAMaskInputOfAttentionIsNamed(t *testing.T) {
	m := Sketch("opset ai.onnx 23; input q f32[1,2,3,4]; input hide f32[3,3]; y = Attention q q q hide; output y f32[1,2,3,4]")
	result := Must(transform.PrecisionOptions{}.Set(t.Context(), m, model.Float16))
	Contains(t, strings.Join(result.Notes, "\n"), `"hide" is an attention mask`)
}
