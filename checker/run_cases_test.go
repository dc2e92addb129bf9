package checker_test

import (
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	. "onnxtui/internal/dev/fixture"
)

// nodeProblems leaves out the problems of values, such as the output that a case does not declare.
func nodeProblems(sketch string) []checker.Problem {
	return slices.DeleteFunc(checker.Check(Sketch(sketch)), func(p checker.Problem) bool { return !p.HasNode() })
}

func TestEachRunCaseHasItsProblemAndItsTwinHasNone(t *testing.T) {
	for _, c := range RunCases() {
		if problems := nodeProblems(c.Healthy); len(problems) > 0 {
			t.Errorf("%q is healthy, but has:%s", c.Healthy, messages(problems))
		}
		got := nodeProblems(c.Faulty)
		if len(got) != 1 || got[0].Rule != c.Rule || !strings.Contains(got[0].Message, c.Mention) ||
			(got[0].Severity == checker.Error) != (c.Outcome == "error") {
			t.Errorf("%q\nwants %s %s with %q, and has:%s", c.Faulty, c.Outcome, c.Rule, c.Mention, messages(got))
		}
	}
}

func TestASizeThatManyInputsReachIsNoPin(t *testing.T) {
	for _, sketch := range []string{
		"weight a i64[1] 0; weight b i64[1] 2; t = Slice x a b; weight c f32[2,4]; y = Add t c",
		"weight a i64[1] 0; graph g {; t = Squeeze x a; output t; }; graph h {; t = Neg x; output t; }; input c bool[];" +
			"y = If c then_branch=@g else_branch=@h",
		"weight c f32[1,4]; y = Add x c",
	} {
		Equal(t, messages(nodeProblems("input x f32[n,4]; output y;"+sketch)), "")
	}
}

func TestDeclarationsFromTheReferenceAreNotStale(t *testing.T) {
	const (
		pool      = "opset ai.onnx 17; input x f32[1,1,5]; a = MaxPool x kernel_shape=2, strides=2, pads=1,1 ceil_mode=1; y = Relu a;"
		transpose = "input x f32[1,1,4]; weight w f32[1,1,3]; " +
			"a = ConvTranspose x w auto_pad=SAME_UPPER strides=2, output_padding=1,; y = Relu a;"
		valid  = "input x f32[1,1,5]; y = MaxPool x kernel_shape=2, pads=1,1 auto_pad=VALID;"
		narrow = "input x f32[1,1,4]; weight w f32[1,1,1]; y = ConvTranspose x w auto_pad=SAME_UPPER strides=2,;"
	)
	for sketch, stale := range map[string]bool{
		pool + "declare a f32[1,1,4]; output y f32[1,1,4]":           false,
		pool + "output y f32[1,1,4]":                                 false,
		pool + "output y f32[1,1,3]":                                 false,
		pool + "output y f32[1,1,5]":                                 true,
		strings.Replace(pool, "17", "22", 1) + "output y f32[1,1,4]": true,
		transpose + "declare a f32[1,1,9]; output y f32[1,1,9]":      false,
		transpose + "output y f32[1,1,8]":                            false,
		valid + "output y f32[1,1,4]":                                false,
		valid + "output y f32[1,1,6]":                                false,
		valid + "output y f32[1,1,5]":                                true,
		narrow + "output y f32[1,1,7]":                               false,
	} {
		m := Sketch(sketch)
		Equal(t, len(checker.Check(m)) > 0, stale)
		refreshed := run(t, m, "graph refresh").Model
		Equal(t, refreshed != m, stale)
		Equal(t, messages(checker.Check(refreshed)), "")
	}
}

func TestScanDirectionProblemsComeInAFixedOrder(t *testing.T) {
	const sketch = "input x f32[3,2]; graph b {; input row f32[2]; t = Neg row; output t f32[2]; }; " +
		"y = Scan x body=@b num_scan_inputs=1 scan_input_directions=0,0 scan_output_directions=0,0; output y f32[3,2]"
	for range 20 {
		problems := slices.DeleteFunc(nodeProblems(sketch), func(p checker.Problem) bool { return p.Rule != "runtime-attribute" })
		if len(problems) != 2 || !strings.Contains(problems[0].Message, "scan_input_directions") {
			t.Fatalf("want the input directions and then the output directions, and got:%s", messages(problems))
		}
	}
}
