package tui

import (
	"fmt"
	"os"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/app/demo"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/ui"
)

func (p *user) selects(name string) *user {
	p.t.Helper()
	Equal(p.t, describe.PlaceName(p.state.Selected), name)
	return p
}

func TestAResidualBlockIsDrawn(t *testing.T) {
	m := Sketch("input x f32[4]; weight w f32[4,4]; h = MatMul x w; y = Add h x; output y")
	p := newUser(t, Options{Model: m}, 60, 22).goToPane("Graph").press("down")
	var drawn []string
	for _, row := range p.frame[3:17] {
		drawn = append(drawn, strings.TrimRight(row.Cut(1, 59).String(), " "))
	}
	Equal(t, "\n"+strings.Join(drawn, "\n"), `
                   ╭───────╮
                   │  ◆ x  │
                   ╰───┰───╯ f32[4]
             ╭─────────┨
             │  ┏━━━━━━┻━━━━━━┓
             │  ┃ MatMul 4×4  ┃
             │  ┗━━━━━━┳━━━━━━┛ ~f32[4]
             ╰──────╮  ┃
                   ╭┴──┸───╮
                   │  Add  │
                   ╰───┬───╯ ~f32[4]
                   ╭───┴───╮
                   │  ◇ y  │
                   ╰───────╯`)
}

func TestTheCursorMovesAlongEdgesAndSideways(t *testing.T) {
	p := openSketch(t, fork).goToPane("Graph").press("down down").selects("left").press("right").selects("right").
		press("down").selects("join")
	p.press("up").selects("right").goToPane("Nodes").cursorIsOn("right").press("end").goToPane("Graph").selects("y")
	p.click("│ Relu").selects("left").click("┃ Relu").sees("Outputs", "esc close")
}

func TestTheMouseDragsTheDrawing(t *testing.T) {
	p := openSketch(t, fork).goToPane("Graph")
	before := strings.Index(p.frame[4].String(), "◆")
	p.send(tea.MouseClickMsg{X: 10, Y: 30, Button: tea.MouseLeft})
	p.send(tea.MouseMotionMsg{X: 3, Y: 30, Button: tea.MouseLeft})
	Equal(t, strings.Index(p.frame[4].String(), "◆"), before-7)
}

func TestCyclesAndUndefinedInputsAreDrawn(t *testing.T) {
	openSketch(t, "a = Add b gone; b = Relu a; output b").goToPane("Graph").sees("✗ gone", "↑ a", "↓ a")
}

func TestModulesExpandAndCollapse(t *testing.T) {
	p := newUser(t, Options{Model: demo.Model()}, 160, 48).goToPane("Graph").press("f").write("layer.0/attention/Softmax").press("enter")
	p.sees("layer.0 › attention", "Softmax").press("-").sees("▸ attention", "4.1K params").doesNotSee("┃ Softmax")
	p.press("-").sees("▸ layer.0").press("enter").doesNotSee("▸ layer.0")
	p.goToPane("Nodes").press("z").sees("▾ layer.0").press("/").write("layer.1 gelu").cursorIsOn("Gelu")
}

func TestShapeNodesCanBeHidden(t *testing.T) {
	p := openSketch(t, "input x f32[n,2]; s = Shape x; t = Abs s; y = Reshape x t; output y")
	p.goToPane("Graph").sees("2 shape nodes hidden").doesNotSee("Abs").press("H").sees("Abs").goToPane("Nodes").press("H").doesNotSee("Abs")
}

func TestTheFinder(t *testing.T) {
	const nested = `graph yes {; t = Softmax x axis=-77 name=/branch/soft; output t; }; input x f32[2]; input c bool[]; weight half f16[2]
		h = Cast x to=10 name=/block.1/Cast; g = Mul h half name=/block.12/Mul
		y = If c then_branch=@yes else_branch=@yes; output y; output g`
	for typed, want := range map[string]string{
		"bl12": "/block.12/Mul", "op:cast": "/block.1/Cast", "type:float16 is:weight": "half",
		`re:k\.\d\d/`: "/block.12/Mul", `/\d/C/`: "/block.1/Cast",
		"axis=-77": "/branch/soft",
		"Non-zero status code returned while running Mul node. Name:'/block.12/Mul_token_3' Status Message: x is wrong": "/block.12/Mul",
		"[ShapeInferenceError] (op_type:Softmax, node name: /branch/soft): input x has a bad axis":                      "/branch/soft",
	} {
		p := openSketch(t, nested).press("/")
		p.send(tea.PasteMsg{Content: typed})
		p.press("enter").selects(want)
	}
	openSketch(t, nested).run("meta set trained_on imagenet").press("f").write("imgnet").press("enter").cursorIsOn("trained_on")
	openSketch(t, nested).press("f").write("re:(").sees("not finished")
}

func TestTheInspector(t *testing.T) {
	t.Chdir(t.TempDir())
	p := openSketch(t, "weight ../w f32[2,2,3] 1 2 3 4 5 6 7 8 NaN 70000 0 1e-9; weight v f32[1] 9e9; output ../w; output v").
		goToPane("Initializers")
	p.press("w s").write("max").press("enter").cursorIsOn("v").press("s").write("nan").press("enter").cursorIsOn("../w")
	p.press("i").sees("max   70000", "NaN       1", "overflow  1", "underflow 1").press("n").sees("[1, 0, 2] = NaN")
	p.press("left ]").sees("[0, 0, 1] = 2").press("2").sees("▀", "not finite")
	p.press("e enter").sees("Wrote w.npy").press("e enter").sees("already exists")
	Equal(t, Must(os.Stat("w.npy")).Size(), 128+48)
}

func TestAJumpWhileTheOutlineIsBuiltReachesItsNode(t *testing.T) {
	var sketch strings.Builder
	sketch.WriteString("input v0 f32[2]")
	for i := range 5000 {
		fmt.Fprintf(&sketch, "; v%d = Relu v%d name=/layers.%d/act%d", i+1, i, i/10, i)
	}
	p := openSketch(t, sketch.String())
	finishOutline := p.pressWithoutWaiting("3")
	p.JumpTo(ui.AtNode(p.state.Model().Graph().Node(4321)))
	finishOutline()
	p.sees("/layers.432/act4321", "Outputs")
}
