package command_test

import (
	"testing"

	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
)

func TestAnnotateDeclaresOnlyWhatHoldsInEveryRun(t *testing.T) {
	const pool = "input x f32[1,1,5]; a = MaxPool x kernel_shape=2, strides=2, pads=1,1 ceil_mode=1; t = Neg a;"
	for sketch, want := range map[string]string{
		"input x f32[2,6]; weight s i64[2] 3 4; t = Reshape x s":                 "f32[3,4]",
		"input x f32[2,6]; weight s i64[2] 3 4; input s i64[2]; t = Reshape x s": "f32[?,?]",
		"input x f32[4]; a = NonZero x; declare a i64[1,3]; t = Neg a":           "i64[1,?]",
		"input x f32[4]; t = NonZero x; declare t i64[?,found]":                  "i64[1,found]",
		pool + "opset ai.onnx 17":                                                "f32[1,1,?]",
		pool + "opset ai.onnx 22":                                                "f32[1,1,3]",
	} {
		v, _ := Must(command.New("graph annotate", nil).Run(Sketch(sketch))).Model.Graph().Value("t")
		Equal(t, v.Type().Short(), want)
	}
}
