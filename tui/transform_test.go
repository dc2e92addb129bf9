package tui

import "testing"

const untidy = `input x f32[n,4]; weight k f32[] 3; a = Identity x; b = Neg k; y = Mul a b name=scale; output y f32[n,4]`

func TestATransformIsPreviewedAppliedAndVerified(t *testing.T) {
	p := openNarrow(t, untidy).press("ctrl+t").sees("Simplify", "Float16").press("enter")
	p.sees("Simplified from 3 to 1 node", "before", "Identity", "-2").press("esc").doesNotSee("●")
	p.press("ctrl+t enter enter").sees("●", "The outputs agree on generated inputs of two sizes")
	p.press("C").cursorIsOn("Simplified", "✓ outputs agree").press("esc ctrl+t enter").sees("Nothing to change")
	p.press("u").doesNotSee("●")
}

func TestATypedTransformIsVerifiedAndAnyStepCanBe(t *testing.T) {
	p := openSketch(t, untidy).run("opset convert 13").sees("The outputs agree")
	p.run("weight set k 4").doesNotSee("The outputs").press("C v").sees("The outputs differ", `"k"`).cursorIsOn("✗ outputs differ")
}

func TestATransformThatCannotRunIsNotCalledVerified(t *testing.T) {
	p := openSketch(t, `opset ai.onnx 20; opset acme 1; input x f32[2]; a = Identity x; y = acme.Spin a; output y f32[2]`).
		run("graph simplify")
	p.sees("The edit is not verified", "Spin").press("C").cursorIsOn("not verified")
}

func TestARefusedTransformSaysWhy(t *testing.T) {
	p := openNarrow(t, `input x u8[9]; y = ImageDecoder x name=decode; output y`).press("ctrl+t down enter").write("6").sees("from 7 to")
	p.press("backspace").write("13").press("enter").sees("Not applied", "decode", "20")
}
