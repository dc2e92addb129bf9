package runner_test

import (
	"testing"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/eval"
)

const (
	masked = "weight mask f32[2] 0 -inf; s = Add x mask; p = Softmax s; "
	loop   = "weight n i64[] 4; weight one f32[] 1; graph body {; input i i64[]; input c bool[]; " +
		"input s f32[2]; d = Identity c; output d bool[]; "
)

func TestTheCauseIsTheFirstProducerOfTheOutputsNaN(t *testing.T) {
	// Each model reads x, which has two elements, and returns y.
	for _, c := range []struct{ x, sketch, node, value, mention string }{
		{"1,2", masked + "y = Relu p", "", "", ""},
		{"1,2", masked + "q = Neg p; y = Sqrt q name=root", "root", "y", "negative numbers, down to -1"},
		{"-1,2", "a = Log x; b = IsNaN a; c = Where b x a; e = Sqrt c name=root; y = Neg e", "root", "e", "down to -1"},
		{"-1,2", "unused = Log x; y = Sqrt x name=root", "root", "y", "negative"},
		{"93.1,0", "e = Exp x name=exp; y = Sub e e name=sub", "exp", "e", `Exp of up to 93.1 overflows float32. Sub "sub" then`},
		{"200,177", "h = Cast x to=10; y = MatMul h h name=product", "product", "y", "reaches 71,329, and the float16 maximum is 65,504"},
		{"-70000,1", "h = Cast x to=10 name=narrow; y = Neg h", "narrow", "h", "reaches -70,000"},
		{"1e30,1", "weight mask f32[2] 0 -inf; a = Mul x x name=square; s = Add mask a; y = Softmax s", "square", "a", "1e+60"},
		{"3e38,1", "weight mask f32[2] 3e38 -inf; y = Add x mask name=add", "add", "y", "gives inf"},
		{"93,94", "e = Exp x name=exp; y = Asin e name=asin", "exp", "e", `Asin "asin" then turns the infinity into NaN`},
		{"0,1", "y = Div x x name=div", "div", "y", "zero by zero"},
		{"0,1", "y = Reciprocal x", "@0", "y", "divisor has 1 zero"},
		{"1,2", "weight w f32[2] 1 nan; a = Mul x w name=mul; y = Neg a", "mul", "w", `The weight "w" holds NaN`},
		{"1,2", "weight y f32[2] 1 nan", "", "y", `The weight "y" holds NaN`},
		{"1,nan", "y = Neg x", "@0", "x", `The input "x" holds NaN`},
		{"1,2", "weight mask f32[2] -inf -inf; s = Add x mask; y = Softmax s name=soft", "soft", "mask", "a row that is all -inf"},
		{"1,2", "k = Constant value=f32[2]:1,nan name=k; y = Add x k", "k", "k", "holds NaN"},
		{"-1,2", "function F {; input a; b = Log a name=log; output b; }; y = local.F x name=call", "log", "b", `(in F "call")`},
		{"-1,2", "function F {; input a; b = Neg a; output b; }; l = Log x name=log; y = local.F l", "log", "l", "negative"},
		{"1,nan", "function F {; input a; b = Neg a; output b; }; y = local.F x", "@0", "x", `The input "x"`},
		{"-1,2", "weight c bool[] 1; graph g {; b = Log x name=log; output b; }; y = If c then_branch=@g else_branch=@g",
			"log", "b", "(in If @0)"},
		{"1,9", loop + "a = Sub s one; u = Sqrt a name=root; output u; }; y = Loop n _ x body=@body", "root", "u", "iteration 1 of Loop"},
		{"-2,9", loop + "u = Add s one; r = Sqrt s name=root; output u; output r; }; z,y = Loop n _ x body=@body",
			"root", "r", "iteration 0 of"},
	} {
		m := Sketch("input x f32[2]; output y; " + c.sketch)
		inputs := Must(feed.Options{Sources: []string{"x=" + c.x}}.Build(t.Context(), m))
		report := Must(runner.Options{}.Run(t.Context(), m, inputs.Values()))
		cause := report.NonFinite
		if report.Failure != nil || (cause == nil) != (c.value == "") {
			t.Errorf("%s: the failure is %v, and the cause %v", c.sketch, report.Failure, cause)
		} else if cause != nil {
			Equal(t, []string{c.sketch, runner.Reference(cause.Node), cause.Value.Name()}, []string{c.sketch, c.node, c.value})
			Contains(t, cause.Message, c.mention)
		}
	}
}

func TestANaNThatMakesALaterNodeFailIsTraced(t *testing.T) {
	for sketch, mention := range map[string]string{
		// NaN becomes 0 on Arm, and the lowest integer on x86.
		"weight k i64[1] 5; l = Log x name=log; i = Cast l to=7; j = Add i k; y = Gather x j name=late": `Log "log" gives NaN`,

		"l = Log x name=log; y = Resize x _ l name=late":  `That reaches Resize "late", which fails`,
		"weight s f32[1] nan; y = Resize x _ s name=late": `The weight "s" holds NaN`,

		// These fail for another reason.
		"weight k i64[1] 7; l = Log x; y = Reshape l k name=late":                                            "",
		"weight k i64[1] 7; l = Log x; i = Cast l to=7; s = Shape i; u = Mul s k; y = Reshape x u name=late": "",
		"weight mask f32[2] 0 -inf; weight w f32[3]; y = Add w mask name=late":                               "",
	} {
		m := Sketch("input x f32[1]; output y; " + sketch)
		inputs := map[string]eval.Value{"x": eval.ValueOf(array.Of([]float32{-1}, 1))}
		report := Must(runner.Options{}.Run(t.Context(), m, inputs))
		if report.Failure == nil || report.Failure.Node.Name() != "late" || (report.NonFinite == nil) != (mention == "") {
			t.Errorf("%s: the failure is %v, and the cause %v", sketch, report.Failure, report.NonFinite)
		} else if mention != "" {
			Contains(t, report.NonFinite.Message, mention)
		}
	}
}
