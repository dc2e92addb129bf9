package infer_test

import (
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/infer"
)

func TestPinsFindTheDimInAMergedAxis(t *testing.T) {
	m := Sketch("input x f32[n,4,6]; weight s i64[3] 1 4 6; a = Flatten x axis=2; b = Reshape a s; y = Softmax b axis=1; output y f32")
	Equal(t, infer.Pins(m, "n", 1, model.Named("n")), []infer.Pin{{Node: m.Graph().Node(1), Target: []int64{-1, 4, 6}}})
}
