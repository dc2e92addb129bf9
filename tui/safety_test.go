package tui

import (
	"testing"

	tea "charm.land/bubbletea/v2"

	. "onnxtui/internal/fixture"
)

func TestKeysTypedAheadAnswerNoQuestion(t *testing.T) {
	other := Write(t, "other.onnx", []byte("precious"))
	p := opened(t, "mlp_ts.onnx").press(":").write("save " + other)
	p.hurry("enter y")()
	p.sees("Replace it?")
	Equal(t, string(Read(other)), "precious")
}

func TestAFixFromBeforeAnEditIsNotMade(t *testing.T) {
	p := sketched(t, "input x f32[2]; spare = Abs x; hidden = Relu x; a = Neg hiden; y = Sigmoid a; output y f32[2]").turnTo("Problems").sees("x fix")
	p.edit("node delete @0")
	p.hurry("x")()
	p.hasDone("node delete @0\n")
}

func TestNoKeyActsOnARowThatTheFilterHides(t *testing.T) {
	sketched(t, fork).turnTo("Nodes").press("down down /").write("zzz").press("enter d").hasDone("")
}

func TestNoWayOfSavingPutsAPartOverTheWhole(t *testing.T) {
	p := opened(t, "mlp_ts.onnx").press(":")
	p.send(tea.PasteMsg{Content: "meta set a b\ngraph extract to=" + p.state.Model().Graph().Node(0).Outputs()[0]})
	p.press("enter").run("save").sees("mlp_ts.part.onnx")
}

func TestChangingTheLossKeepsWhatItMeasures(t *testing.T) {
	p := sketched(t, "input x f32[2]; a = Relu x; y = Neg a; output y f32[2]").run("loss add mse output=a").turnTo("Training").press("L enter")
	Equal(t, p.state.Summary.Training.Objective.Prediction, "a")
}

func TestTheTextOpensOnTheSelectedNode(t *testing.T) {
	sketched(t, "input x f32[2]; relu_1 = Relu x; relu = Neg relu_1; output relu f32[2]").turnTo("Nodes").press("down down T").isOn("Neg")
}
