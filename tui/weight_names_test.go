package tui

import (
	"testing"

	. "onnxtui/internal/dev/fixture"
)

func TestWeightsShowTheModuleThatReadsThem(t *testing.T) {
	p := openSketch(t, `input x f32[1,2]; weight val_1 f32[2,2]; weight val_2 f32[2,2]; output y f32[1,2]
		h = MatMul x val_1 name=/enc/query/MatMul; y = MatMul h val_2 name=/dec/key/MatMul`)
	p.goToPane("Initializers").sees("val_1 (enc.query)", "val_2 (dec.key)")
	p.press("/").write("key").sees("val_2 (dec.key)").doesNotSee("val_1").press("esc")
	p.press("f").write("enc.query").sees("weight", "val_1 (enc.query)").press("esc")
	p.goToPane("Training").run("optimizer add sgd").sees("val_2 (dec.key)")
}

func TestANarrowOverviewKeepsTheModuleOfAWeightWhole(t *testing.T) {
	m := Sketch(`input x f32[1,256]; weight onnx::MatMul_241 f32[256,144]; output y f32[1,144]
		y = MatMul x onnx::MatMul_241 name=/layer4/layer4.0/conv2/MatMul`)
	newUser(t, Options{Model: m}, 80, 24).sees("(layer4.0.conv2)")
}
