package transform_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"onnxtui/checker"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/train"
	"onnxtui/model/transform"
)

func convertTo(m *model.Model, version int64) (transform.Result, error) {
	return transform.ConvertOpset(context.Background(), m, version, nil)
}

func withOutputTypes(sketch string) *model.Model { return edit.Refresh(infer.Run(Sketch(sketch))) }

// labelled says of which conversion a failure is.
type labelled struct {
	*testing.T
	label string
}

func (l labelled) Error(args ...any) { l.T.Error(append(args, "\n"+l.label)...) }
func (l labelled) Fatal(args ...any) { l.T.Fatal(append(args, "\n"+l.label)...) }

func TestEveryCaseConvertsToEveryOpsetInItsRange(t *testing.T) {
	for _, c := range OpsetCases() {
		t.Run("", func(t *testing.T) {
			m := withOutputTypes(c.Sketch)
			for version := int64(7); version <= 27; version++ {
				t := labelled{t, fmt.Sprint("to ", version, ": ", c.Sketch)}
				result, err := convertTo(m, version)
				if nearest := min(max(version, c.Lowest), c.Highest); nearest != version {
					refusal, isTyped := errors.AsType[*transform.OpsetError](err)
					if !isTyped || refusal.Nearest != nearest {
						t.Fatal("the refusal should name opset", nearest, "and is", err)
					}
					continue
				}
				OK(t, err)
				expectSameOutputs(t, m, result.Model)
				if version == c.Lowest { // and back, by the rules that go up
					back, err := convertTo(result.Model, c.Highest)
					OK(t, err)
					expectSameOutputs(t, m, back.Model)
				}
			}
		})
	}
}

func TestSettingAnOpsetNeverChangesAnOutput(t *testing.T) {
	accepted := 0
	for _, c := range OpsetCases() {
		m := withOutputTypes(c.Sketch)
		for version := int64(7); version <= 27; version++ {
			if result, err := transform.SetOpset(t.Context(), m, model.DefaultDomain, version); err == nil && result.Model != m {
				Equal(t, operatorsOf(result.Model), operatorsOf(m))
				expectSameOutputs(labelled{t, fmt.Sprint("set to ", version, ": ", c.Sketch)}, m, result.Model)
				accepted++
			}
		}
	}
	Equal(t, accepted > 500, true)
}

func TestWhatSettingAnOpsetRefuses(t *testing.T) {
	const branches = "graph a {; p = Neg x; output p; }; graph b {; q = Concat x x axis=0; output q; }; input c bool[];"
	for _, c := range []struct {
		from, to        int64
		sketch, mention string
	}{
		{17, 16, "input g f32[5]; y = LayerNormalization x g", "does not exist before opset 17"},
		{8, 7, "input b f32[5]; y = Sum x b", "broadcast"},
		{11, 10, branches + "y = If c then_branch=@a else_branch=@b", "different shapes"},
		{19, 18, "weight p i64[6] 0 0 1 0 0 1; y = Pad x p mode=wrap", "wrap"},
		{18, 17, "input i i64[1,1,1]; y = ScatterElements x i x reduction=max", "reduction max"},
		{18, 16, "input i i64[1,1]; y = ScatterND x i x reduction=min", "reduction min"},
		{18, 19, "y = AveragePool x kernel_shape=2, strides=2, ceil_mode=1 count_include_pad=1", "something else"},
		{19, 18, "y = AveragePool x kernel_shape=2, strides=2, ceil_mode=1 count_include_pad=1", "something else"},
		{21, 22, "y = MaxPool x kernel_shape=2, strides=2, pads=1,1 ceil_mode=1", "something else"},
		{22, 21, "y = MaxPool x kernel_shape=2, strides=2, pads=1,1 ceil_mode=1", "something else"},
		{14, 13, "i = Cast x to=6; y = Relu i", "takes int32"},
		{13, 12, "input a i64[1]; y = Squeeze x a", "has 2 inputs"},
		{12, 13, "function F {; input a; b = Relu a; output b; }; y = local.F x", "its function imports"},
	} {
		m := Sketch(fmt.Sprintf("opset ai.onnx %d; input x f32[1,1,5]; %s; output y", c.from, c.sketch))
		_, err := transform.SetOpset(t.Context(), m, model.DefaultDomain, c.to)
		Refused(t, err, c.mention)
		Refused(t, err, fmt.Sprintf("`opset convert %d`", c.to))
	}
}

func TestSettingAnOpsetDropsADefaultThatItLacks(t *testing.T) {
	m := Sketch("opset ai.onnx 17; input x f32[2,3]; weight s i64[1] 6; y = Reshape x s allowzero=0 name=flat; output y f32[6]")
	after := Must(transform.SetOpset(t.Context(), m, model.DefaultDomain, 13)).Model
	Equal(t, len(after.Graph().Node(0).Attributes()), 0)
	Equal(t, after.Graph().Node(0).Name(), "flat")
	expectSameOutputs(t, m, after)
}

func TestARefusalListsEveryNode(t *testing.T) {
	m := Sketch(`opset ai.onnx 20; input x f32[1,1,4,4]; input text str[2]
		a = DeformConv x x x name=first; b = DeformConv x x x; c = StringConcat text text; d = Gelu x
		output a; output b; output c; output d`)
	_, err := convertTo(m, 13)
	Refused(t, err, `3 nodes cannot be converted to opset 13, and the lowest opset that works is 20: `+
		`DeformConv does not exist before opset 19, at "first", @1; StringConcat does not exist before opset 20, at @2`)
	_, err = convertTo(Sketch("opset ai.onnx 11; function F {; input a; b = Softmax a axis=$k; output b; }; "+
		"input x f32[2,2]; y = local.F x k=0"), 13)
	Refused(t, err, "`function inline`")
	_, err = convertTo(Sketch("input x f32[2]; input a i64[1]; weight a i64[1]; y = ReduceMax x a; output y"), 17)
	Refused(t, err, "`graph unlist-weights`")
	_, err = convertTo(m, 28)
	Refused(t, err, "from 7 to 27")
	_, err = convertTo(Sketch("opset ai.onnx 28; input x f32[1]; y = Relu x"), 20)
	Refused(t, err, "newer onnxtui")
	_, err = convertTo(Sketch("opset ai.onnx 13; input x f32[1]; y = Relu x wrong=1"), 20)
	Refused(t, err, "not valid now")
}

func TestConvertingSharesWhatItDoesNotTouch(t *testing.T) {
	m := Sketch("opset ai.onnx 12; input x f32[2,3]; weight w f32[3]; a = Add x w; s = Softmax a; " +
		"y = Unsqueeze s axes=0, name=last; output y f32[1,2,3]")
	after := Must(convertTo(m, 21)).Model.Graph()
	for i, isShared := range []bool{true, true, false} {
		Equal(t, raw.Of(after.Node(i)) == raw.Of(m.Graph().Node(i)), isShared)
	}
	Equal(t, after.Node(2).Name(), "last")
	Equal(t, Must(convertTo(m, 12)).Model == m, true)
}

func TestTheIRVersionFollowsTheOpset(t *testing.T) {
	const layer = "input x f32[2]; input w f32[2]; weight w f32[2]; y = Add x w; output y f32[2];"
	for _, c := range []struct {
		sketch         string
		to, ir, inputs int64
	}{
		{"ir 3; opset ai.onnx 7;" + layer, 8, 3, 2},
		{"ir 3; opset ai.onnx 7;" + layer, 21, 10, 1}, // w stays a constant
		{"ir 10; opset ai.onnx 13;" + layer, 14, 10, 2},
		{"ir 10; opset ai.onnx 21;" + layer, 13, 7, 2},
		{"ir 10; opset ai.onnx 21;" + layer, 7, 4, 2}, // w stays a default
		{"ir 10; opset ai.onnx 21; function F {; input a; b = Neg a; output b; };" + layer, 13, 8, 2},
		{"ir 10; opset ai.onnx 21; weight packed i4[2];" + layer, 13, 10, 2},
	} {
		after := Must(convertTo(Sketch(c.sketch), c.to)).Model
		Equal(t, [2]int64{after.Header().IRVersion, int64(after.Graph().NumDeclaredInputs())}, [2]int64{c.ir, c.inputs})
	}
}

func TestStatisticsOfFloat16DoNotOverflow(t *testing.T) {
	m := withOutputTypes(`opset ai.onnx 23; weight w f32[1,1,2,4] 300 -300 600 -600 900 0 -900 1; weight one f32[4] 1 1 1 1
		x = Cast w to=10; g = Cast one to=10; y = LayerNormalization x g; z = RMSNormalization x g; a = Attention x x x
		output y; output z; output a`)
	expectSameOutputs(t, m, Must(convertTo(m, 13)).Model)
}

func TestTrainingNodesFollow(t *testing.T) {
	m := withWeights(`opset ai.onnx 20; input x f32[n,3]; random w [3,4]; random g [4]
		h = MatMul x w; l = LayerNormalization h g; y = Gelu l; output y f32[n,4]`)
	m = Must(train.AddOptimizer(m, train.Optimizers()[0])).Model
	for _, trained := range []*model.Model{m, Must(train.AddLoss(m, train.Losses()[0], "y")).Model} {
		for _, version := range []int64{11, 13, 24} {
			after := Must(convertTo(trained, version)).Model
			expectSameOutputs(t, trained, after)
			stripped := Must(train.Strip(after)).Model
			Equal(t, len(checker.Check(stripped)), 0)
		}
	}
}

func TestConvertingCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	progress := func(string, int64, int64) { cancel() }
	_, err := transform.ConvertOpset(ctx, Sketch("input x f32[2]; y = Gelu x; output y f32[2]"), 13, progress)
	Equal(t, err, context.Canceled)
}

func TestTheSubgraphsOfGradientsAreNotConverted(t *testing.T) {
	m := withWeights(`opset ai.onnx 20; input x f32[2,3]; random w [3,4]; weight yes bool[] 1; h = MatMul x w
		graph then {; g = Gelu h; a = Tanh g; output a f32[2,4]; }; graph else {; b = Neg h; output b f32[2,4]; }
		y = If yes then_branch=@then else_branch=@else; output y f32[2,4]`)
	trained := Must(train.AddLoss(Must(train.AddOptimizer(m, train.Optimizers()[0])).Model, train.Losses()[0], "y")).Model
	plain, result := Must(convertTo(m, 17)), Must(convertTo(trained, 17))
	Equal(t, []string{result.Summary, result.Notes[0]}, []string{plain.Summary, plain.Notes[0]})
	expectSameOutputs(t, trained, result.Model)
}
