package transform_test

import (
	"slices"
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/transform"
)

func TestExpandRefusesANodeThatItWouldChange(t *testing.T) {
	const inputs = "; input x f32[2,3]; input g f32[3]; "
	for sketch, want := range map[string]string{
		"opset ai.onnx 20" + inputs + "y = GlobalAveragePool x":                  "no spatial axes",
		"opset ai.onnx 20" + inputs + "y = GlobalMaxPool x":                      "no spatial axes",
		"opset ai.onnx 20" + inputs + "y = InstanceNormalization x g g":          "no spatial axes",
		"opset ai.onnx 20" + inputs + "y = LayerNormalization x g axis=2":        "out of range",
		"opset ai.onnx 12" + inputs + "y,m,v,a,b = BatchNormalization x g g g g": "in training mode",
	} {
		m := Sketch(sketch + "; output y")
		_, err := transform.Expand(t.Context(), m, slices.Collect(m.Graph().Nodes()))
		Refused(t, err, want)
	}
}
