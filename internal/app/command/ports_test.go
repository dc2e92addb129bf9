package command_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"onnxtui/checker"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

func TestInputsAndOutputs(t *testing.T) {
	const pair = "input x f32[n,2]; input k f32[n,2]; h = Add x k; y = Neg h; output h f32[n,2]; output y f32[n,2]"
	const rest = "h = Add x k; y = Neg h; h f32[n,2]; y f32[n,2]"
	tryEdits(t, []editCase{
		{pair, "input add t float16 '[n, 3, -1]'", rest, "float16[n,3,?]"},
		{pair, "input add t i64 1x3x8", rest, "int64[1,3,8]"},
		{pair, "input add t bool []", rest, "bool[]"},
		{pair, "input bind k 1,2,3,4", rest, "a weight of float32[2,2]\nWarning: The weight has 2 for n"},
		{pair, "input bind k 0 shape=1,2", rest, "a weight of float32[1,2]"},
		{"ir 3; opset ai.onnx 8; " + pair, "input bind k 1,2", rest, "a weight of float32[1,2]"},
		{pair, "output cast h float16", "h_float32 = Add x k; y = Neg h_float32; h = Cast h_float32 to=10; h f16[n,2]; y f32[n,2]", ""},
		{
			pair, "input cast k uint8",
			"k/preprocess/float32 = Cast k to=1; h = Add x k/preprocess/float32; y = Neg h; h f32[n,2]; y f32[n,2]", "uint8[n,2]",
		},
		{pair, "input cast k float32; output cast y float32", rest, "Nothing to change"},

		{pair, "input add h float32 1", `!there is a value "h" already`, ""},
		{pair, "input add t real 1", "!not an element type", ""},
		{pair, "input add t float32 '1 3'", "!comma-separated", ""},
		{pair, "input bind k 0", "!say what dims", ""},
		{pair, "input bind k 0 shape=1,3", "!the values are float32[1,3]", ""},
		{pair, "input bind h 0", "!not an input", ""},
		{pair, "input bind k 1,2 file=k.npy", "!not both", ""},
		{pair, "input cast k int4", "!opset convert 21", ""},
		{pair, "output cast x float16", "!not an output", ""},
		{pair, "input preprocess x layout=nhwc", "!not an image", ""},
		{pair, "input preprocess x mean=1,2,3", "!with 2 channels on axis 1", ""},
		{pair, "input preprocess x std=0", "!cannot be 0", ""},
		{pair, "input preprocess x scale=1/0", "!finite", ""},
		{pair, "input preprocess x type=uint8; input preprocess x scale=2", "!preprocessed already", ""},
	})
}

func TestPreprocessingGivesTheModelWhatItHad(t *testing.T) {
	const options = " type=uint8 channels=bgr scale=1/2 mean=1,2,3 std=2,4,8"
	for _, c := range []struct {
		seen, layout, given string
		seenAxis, givenAxis int
		shape               []int
	}{
		{"f32[n,3,2,5]", " layout=nhwc", "uint8[n,2,5,3]", 1, 3, []int{2, 2, 5, 3}},
		{"f32[n,c,h,w]", " layout=NHWC", "uint8[n,h,w,3]", 1, 3, []int{2, 2, 5, 3}},
		{"f16[n,3,2,5]", "", "uint8[n,3,2,5]", 1, 1, []int{2, 3, 2, 5}},
		{"f64[n,2,5,3]", " layout=nhwc", "uint8[n,2,5,3]", 3, 3, []int{2, 2, 5, 3}},
		{"f32[n,2,5,3]", " layout=nchw", "uint8[n,3,2,5]", 3, 1, []int{2, 3, 2, 5}},
		{"f32[3,2,5]", " layout=nhwc", "uint8[2,5,3]", 0, 2, []int{2, 5, 3}},
	} {
		for _, header := range []string{"", "ir 3; opset ai.onnx 7; "} {
			m, _, err := runLines(Sketch(fmt.Sprintf("%sinput x %s; y = Identity x; output y %[2]s", header, c.seen)),
				"input preprocess x"+options+c.layout)
			OK(t, err)
			Equal(t, fmt.Sprint(m.Graph().Inputs()), "[{x "+c.given+"}]")
			Equal(t, checker.Count(checker.Check(m), checker.Error), 0)

			pixels := array.New(model.Uint8, c.shape...)
			for i := range pixels.Len() {
				array.Data[uint8](pixels)[i] = uint8(i)
			}
			y := raw.Of(Must(eval.Run(context.Background(), m, map[string]eval.Value{"x": eval.ValueOf(pixels)}))["y"]).(*array.Array)
			for channel := range 3 {
				got := y.View(y.Shape.Layout().Sliced(c.seenAxis, channel, 1, 1)).As(model.Float64)
				for i, pixel := range array.Data[uint8](pixels.View(pixels.Shape.Layout().Sliced(c.givenAxis, 2-channel, 1, 1))) {
					Equal(t, array.Data[float64](got)[i], (float64(pixel)/2-float64(channel+1))/math.Pow(2, float64(channel+1)))
				}
			}
		}
	}
}
