package transform_test

import (
	"fmt"
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/transform"
)

func TestConvertingAFunctionWhoseCallersOmitAnInput(t *testing.T) {
	const branches = "graph t {; p = Clip a o; output p; }; graph e {; q = Neg a; output q; }; s = ReduceSum a keepdims=0; c = Equal s s;"
	for _, c := range []struct {
		from, to       int64
		body, optional string
	}{
		{13, 11, "b,c = Split a o", "i64[2] 1 1"},
		{13, 18, "b,c = Split a o", "i64[2] 1 1"},
		{18, 10, "b = Clip a o", "f32[] 0"},
		{18, 10, branches + "b = If c then_branch=@t else_branch=@e", "f32[] 0"},
		{18, 10, "b = Gemm a a o", "f32[2] 1 2"},
		{18, 16, "b = LayerNormalization a a o", "f32[2] 1 2"},
		{18, 13, "b = Trilu a o", "i64[] 1"},
		{18, 17, "b = ReduceMax a o", "i64[1] 1"},
	} {
		t := labelled{t, fmt.Sprint("to ", c.to, ": ", c.body)}
		calling := func(calls string) *model.Model {
			return withOutputTypes(fmt.Sprintf(`opset ai.onnx %d
				function F {; input a; input o; %s; output b; }
				function G {; input a; input o; b = local.F a o; output b; }
				input x f32[2,2]; %s; output y; output z`, c.from, c.body, calls))
		}
		for _, calls := range []string{"y = local.F x; z = local.G x", "y = local.G x; z = local.G x"} {
			m := calling(calls)
			result, err := convertTo(m, c.to)
			OK(t, err)
			expectSameOutputs(t, m, result.Model)
			_, err = transform.SetOpset(t.Context(), m, model.DefaultDomain, c.to)
			Refused(t, err, "`opset convert")
		}
		for _, calls := range []string{"y = local.F x w; z = local.G x", "y = local.G x w; z = local.G x"} {
			m := calling("weight w " + c.optional + ";" + calls)
			_, err := convertTo(m, c.to)
			Refused(t, err, "from only some of the function's callers (run `function inline` first)")
			_, err = transform.SetOpset(t.Context(), m, model.DefaultDomain, c.to)
			Refused(t, err, "`opset convert")
		}
	}
}

func TestAnInputThatSomeCallersOmitStaysIfNoRuleNeedsIt(t *testing.T) {
	m := withOutputTypes(`opset ai.onnx 18; function F {; input a; input o; b = Gemm a a o; output b; }
		input x f32[2,2]; y = local.F x x; z = local.F x; output y; output z`)
	expectSameOutputs(t, m, Must(convertTo(m, 11)).Model)
}
