package command_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// outputsOf runs a model on generated inputs, with a size for the dim n, and writes out its outputs in order.
func outputsOf(t *testing.T, m *model.Model, n int64) (texts []string) {
	t.Helper()
	options := feed.Options{}
	if strings.Contains(fmt.Sprint(m.Graph().Inputs()), "n") && n > 0 {
		options.Dims = map[string]int64{"n": n}
	}
	outputs, err := eval.Run(context.Background(), m, Must(options.Build(context.Background(), m)).Values())
	OK(t, err)
	for _, out := range m.Graph().Outputs() {
		a := raw.Of(outputs[out.Name]).(*array.Array)
		texts = append(texts, fmt.Sprintf("%s %.4f", a, array.Data[float64](a.As(model.Float64))))
	}
	return texts
}

// Each sketch is written for a size S, so the edit of one size must compute what the sketch of another does.
func TestDimSetFollowsADimIntoSizesAndStates(t *testing.T) {
	const lstm = "weight w f32[1,4,2] .1 .2 .3 .4 .5 .6 .7 .8; weight r f32[1,4,1] .4 .3 .2 .1; "
	for _, c := range []struct {
		axis   int
		sketch string
	}{
		{1, "input x f32[2,S]; weight s i64[2] S/2 S/2; a,b = Split x s axis=1; y = Sub a b"},
		{1, "opset ai.onnx 11; input x f32[2,S]; a,b = Split x axis=1 split=S/2,S/2; y = Sub a b"},
		{1, "input x f32[2,S]; weight t f32[2,1] 7 8; c = Concat t x axis=1; weight s i64[2] 1 S; a,b = Split c s axis=1; y = Add a b"},
		{2, "input x f32[1,1,S]; p = MaxPool x kernel_shape=2, strides=2,; weight t f32[1,1,1] 7; c = Concat t p axis=2; " +
			"weight s i64[2] 1 S/2; a,b = Split c s axis=2; y = Add a b"},
		{0, "input x f32[S,3]; c = Concat x x axis=0; weight s i64[2] S S; a,b = Split c s; y = Mul a b"},
		{0, "input x f32[S,2,3]; weight t f32[1,1,3] 1 2 3; weight s i64[3] S 1 3; e = Expand t s; y = Concat e x axis=1"},
		{0, "input x f32[S,2,3]; weight t f32[1,1,3] 1 2 3; weight s i64[3] S 1 1; e = Tile t s; y = Concat e x axis=1"},
		{1, "input x f32[2,S]; weight t f32[2,1] 1 2; weight s i64[2] 1 S; e = Tile t s; k = Neg e; y = Concat k x axis=0"},
		{0, "input x f32[S,2,3]; weight t f32[1,2,3] 1 2 3 4 5 6; weight s i64[3] S 2 3; e = Expand t s; weight m i64[2] 2S 3; " +
			"f = Reshape e m; g = Reshape x m; y = Add f g"},
		{0, "input x f32[S,3]; weight s i64[2] S 2; z = ConstantOfShape s; y = Concat z x axis=1"},
		{1, "input x f32[3,S,2]; " + lstm + "weight h f32[1,S,1]; y = LSTM x w r _ _ h h hidden_size=1"},
		{1, "input x f32[3,S,2]; " + lstm + "weight z f32[1,S,1]; d = Shape x start=1 end=2; weight o i64[1] 1; s = Concat o d o axis=0; " +
			"h = Expand z s; y = LSTM x w r _ _ h h hidden_size=1"},
		{1, "input x f32[3,S,2]; " + lstm + "weight z f32[2,S,1]; weight o i64[1] 1; weight e i64[1] 2; h = Slice z o e; " +
			"y = LSTM x w r _ _ h h hidden_size=1"},
		{0, "input x f32[S,2]; weight z f32[2,S,2]; weight i i64[] 1; weight w f32[2,2] 1 2 3 4; weight b f32[2] 5 6; " +
			"h = Gather z i; m = MatMul h w; g = Gemm m w b; y = Add g x"},
		{2, "input x f32[1,1,S,3]; weight s i64[4] 1 1 2S 6; y = Resize x _ _ s"},
		{2, "input x f32[1,1,S,4]; weight s i64[4] 1 1 S/2 2; y = Resize x _ _ s"},
		{0, "input x f32[S,1,2,2]; weight s i64[4] S 1 4 4; y = Resize x _ _ s"},
		{2, "input x f32[1,1,S,3]; p = GlobalMaxPool x; weight s i64[4] 1 1 S 3; u = Resize p _ _ s; y = Concat u x axis=1"},

		// These Resizes are there to give one size.
		{2, "input x f32[1,1,S,3]; weight s i64[4] 1 1 4 3; y = Resize x _ _ s"},
		{
			2,
			"input x f32[1,1,S,1]; weight s i64[4] 1 1 8 1; u = Resize x _ _ s; f = Flatten u; " +
				"weight w f32[8,1] 1 2 3 4 5 6 7 8; y = MatMul f w",
		},
	} {
		at := func(size int) *model.Model {
			sizes := strings.NewReplacer("S/2", fmt.Sprint(size/2), "2S", fmt.Sprint(2*size),
				"S,", fmt.Sprint(size, ","), "S]", fmt.Sprint(size, "]"),
				" S ", fmt.Sprint(" ", size, " "), " S;", fmt.Sprint(" ", size, ";"))
			return Sketch(sizes.Replace(sizes.Replace(c.sketch)) + "; output y f32")
		}
		t.Run(c.sketch, func(t *testing.T) {
			want := outputsOf(t, at(6), 0)
			fixed, _ := setDims(at(4), fmt.Sprint("x ", c.axis, " 6"))
			Equal(t, outputsOf(t, fixed, 0), want)
			dynamic, _ := setDims(at(4), fmt.Sprint("x ", c.axis, " n"))
			Equal(t, outputsOf(t, dynamic, 6), want)
		})
	}
}

func TestDimSetWarnsWhereSizesOrStatesCannotFollow(t *testing.T) {
	for _, c := range [][3]string{
		{"input x f32[2,8]; weight s i64[2] 3 5; a,y = Split x s axis=1", "x 1 16", "Guessed"},
		{"input x f32[2,8]; weight s i64[2] 3 5; a,y = Split x s axis=1", "x 1 9", "Could not prove where the dim goes"},
		{"opset ai.onnx 11; input x f32[2,8]; a,y = Split x axis=1 split=3,5", "x 1 n", "Could not prove where the dim goes"},
		{"input x f32[2,1]; weight h f32[2,1] 1 2; y = Concat h x axis=1", "x 0 n", "Could not prove that these nodes take another size"},
	} {
		_, warnings := setDims(Sketch(c[0]+"; output y f32"), c[1])
		Contains(t, warnings, c[2])
	}
}
