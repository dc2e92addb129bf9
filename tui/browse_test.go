package tui

import (
	"path/filepath"
	"testing"

	tea "charm.land/bubbletea/v2"

	. "onnxtui/internal/dev/fixture"
)

const fork = `input x f32[batch,4]; weight small f32[4] 1 2 3 4; weight large f32[4,8]
	a = Mul x small name=scale; b = Relu a name=left; c = Softmax a name=right; d = Add b c name=join
	y = MatMul d large name=head; output y`

func TestFollowingEdgesAndComingBack(t *testing.T) {
	p := openSketch(t, fork).goToPane("Nodes").press("right").cursorIsOn("scale").sees("= 1, 2, 3, 4")
	p.press("right").sees("Go to a consumer").press("down enter").cursorIsOn("right").sees("axis", "-1 (default)", "~f32[batch,4]")
	p.press("right").cursorIsOn("join").press("esc").cursorIsOn("right").press("esc").cursorIsOn("scale").press("]").cursorIsOn("right")
}

func TestALinkLeadsToAWeightAndBack(t *testing.T) {
	p := openSketch(t, fork).goToPane("Nodes").press("end up enter down enter").cursorIsOn("large").sees("32 values, 128 B", "Used by")
	p.press("esc").selects("head")
}

func TestSteppingIntoBranchesAndFunctions(t *testing.T) {
	p := openSketch(t, `function Twice {; input a; b = Add a a name=sum; output b; }
		graph yes {; t = local.Twice x name=call; output t; }; graph no {; e = Neg x; output e; }
		input x f32[2]; input c bool[]; y = If c then_branch=@yes else_branch=@no name=choice; output y`)
	p.goToPane("Nodes").press("down down i enter").sees("main › If @0 › then_branch").cursorIsOn("call")
	p.press("i down").sees("functions › Twice").cursorIsOn("sum", "~f32[2]")
	p.press("o").cursorIsOn("call").press("o").cursorIsOn("choice")
}

func TestFilteringAndSorting(t *testing.T) {
	p := openSketch(t, fork).goToPane("Nodes").press("/").write("SOFT").cursorIsOn("right").sees("1/1").doesNotSee("head")
	p.write("x").sees("Nothing matches").press("esc").sees("head")
	p.goToPane("Initializers").cursorIsOn("small").press("s down enter").cursorIsOn("large").sees("by size").
		press("s down enter").cursorIsOn("small")
}

func TestTrialDimensionSizesDoNotEditTheModel(t *testing.T) {
	p := openSketch(t, fork).goToPane("Nodes").press("D").write("x").sees("whole number").press("backspace").write("16").press("enter")
	p.sees("batch=16", "~f32[16,8]", "512").doesNotSee("●")
}

func TestTheMouse(t *testing.T) {
	p := openSketch(t, fork).click("Nodes").click("join").cursorIsOn("join").click("← Relu").cursorIsOn("left")
	p.send(tea.MouseWheelMsg{X: 5, Y: 5, Button: tea.MouseWheelDown})
	p.cursorIsOn("head").click("help").sees("Everywhere")
}

func TestTheOverviewShowsWhatAModelHas(t *testing.T) {
	openFixture(t, "sharded.onnx").sees("Device configurations").goToPane("Nodes").press("down").sees("Sharding", "shards")
	openFixture(t, "training_info.onnx").sees("Training info", "algorithm")
	openFixture(t, "function_overloads.onnx").sees("Functions")
	openSketch(t, "input x f32[1]; y = com.example.Odd x; output y").sees("Unsupported", "Odd").goToPane("Opsets").sees("not imported")
}

func TestThePickerSurvivesABadFile(t *testing.T) {
	folder := filepath.Dir(Write(t, "empty.onnx", nil))
	p := newUser(t, Options{Path: folder}, 120, 24).cursorIsOn("empty.onnx").press("enter").sees("is empty", "Open a model")
	p.write(Path("mlp_ts.onnx")).press("enter").sees("Operators").doesNotSee("Open a model")
}

func TestThePromptCompletesAndRemembers(t *testing.T) {
	p := openSketch(t, fork).press(":").write("optimizer a").press("tab").write("rms").press("tab").write("momen").press("tab").write("0.5")
	p.press("enter").sees("Added rmsprop", "momentum=0.5").press(": up").sees(":optimizer add rmsprop momentum=0.5")
	p.press("esc").run("theme pink").sees("choose from")
}
