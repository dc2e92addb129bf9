package tui

import (
	"regexp"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	. "onnxtui/internal/dev/fixture"
)

func (p *person) hasDone(script string) {
	p.t.Helper()
	Equal(p.t, p.state.Document.Script(), script)
}

func TestTheNodeFormRunsCommands(t *testing.T) {
	p := sketched(t, fork).turnTo("Nodes").press("down down down e").sees("input input", "axis").write("2").press("tab ctrl+l").write("b").press("enter")
	p.press("tab").write("2").press("tab").write("x").sees("✗").press("backspace 0 enter").isOn("right2")
	p.hasDone("node set right axis=0\nnode connect right 0 b\nnode rename right right2\nvalue rename c c2\n")
}

func TestAddingBypassingAndDeletingNodes(t *testing.T) {
	p := sketched(t, fork).turnTo("Graph").press("down down a").write("concat").press("enter enter").sees("axis is required")
	p.press("tab tab").write("0").press("enter").sees("Concat").press("down b").selects("right").press("left O d").sees("still used")
	p.hasDone("node add Concat after=b axis=0\nnode bypass %concat_output_0\noutput add b\nnode delete left\n")
}

func TestEditingAnInputAndAWeight(t *testing.T) {
	p := sketched(t, fork).turnTo("Nodes").press("e").write("1").press("tab 8 enter").isOn("x1", "f32[8,4]")
	p.turnTo("Initializers").press("e tab").write("0.5").press("enter").sees("0.5")
	p.hasDone("dim set x 0 8\nvalue rename x x1\nweight set small 0.5\n")
}

func TestAnExtractIsNotSavedOverTheWhole(t *testing.T) {
	opened(t, "mlp_ts.onnx").turnTo("Nodes").press("down down X enter").sees("Extracted 2 nodes").press("ctrl+s").sees("mlp_ts.part.onnx")
}

func TestAnExtractAfterASaveIsNotEither(t *testing.T) {
	p := opened(t, "mlp_ts.onnx").run("meta set a b").press("ctrl+s").turnTo("Nodes").press("down down down X 2 enter").sees("Extracted 2 nodes")
	p.press("ctrl+s").sees("mlp_ts.part.onnx")
}

func TestCuttingStopsAtComputedValues(t *testing.T) {
	p := sketched(t, "input x f32[2]; a = Relu x; b = Neg a; k = Constant value=f32[]:2; c = Mul b k; y = Add c a; output y f32[2]")
	p.turnTo("Nodes").press("end up X 2 enter").hasDone("graph extract to=y from=b\n")
}

func TestReloadingAsksWhichEditsToReplay(t *testing.T) {
	p := opened(t, "mlp_ts.onnx").run("node add Neg after=input").press("ctrl+s").run("meta set a b").press("R").sees("Replay which edits?").press("u")
	p.hasDone("meta set a b\n")
}

func TestPastedLines(t *testing.T) {
	p := sketched(t, fork).turnTo("Metadata").press("a")
	p.send(tea.PasteMsg{Content: "license\r\n"})
	p.press("tab").write("MIT").press("enter :")
	p.send(tea.PasteMsg{Content: "meta set a b\n# a note\nmeta set c d\n"})
	p.sees("Run 2 commands?").press("enter").hasDone("meta set license MIT\nmeta set a b\nmeta set c d\n")
}

func TestTwoFilesOpenOnTheirDifferences(t *testing.T) {
	use(t, Options{Path: Path("mlp_dynamo.onnx"), Baseline: Path("mlp_ts.onnx")}, 80, 24).sees("From mlp_ts.onnx", "cosmetic")
	opened(t, "mlp_ts.onnx").press("=").sees("Compare with").press("enter").sees("are the same")
}

func TestTheChangesView(t *testing.T) {
	t.Chdir(t.TempDir())
	p := sketched(t, fork).run("node rename left first").run("node set right axis=0").run("meta set a b")
	p.press("C").sees("on disk", "● now").press("up enter").sees("undone").press("e enter").sees("Wrote 2 edits")
	Equal(t, string(Read("edits.txt")), "node rename left first\nnode set right axis=0\n")
	p.press("d").sees("changes to 1 node; 1 cosmetic", "was left").press("enter").isOn("right").press("esc").sees("was left").press("esc")
	p.run("diff "+Path("mlp_ts.onnx")).sees("From mlp_ts.onnx", "removed")
}

func TestUndoingPastASaveSaysThatItIsNotJournalled(t *testing.T) {
	opened(t, "mlp_ts.onnx").run("meta set a b").press("ctrl+s u").sees("could not be recovered")
}

func TestTheFormForSeveralInputsReportsWhatHoldsAfterAllOfIt(t *testing.T) {
	const sketch = "input ids f32[1,8]; input mask f32[1,8]; y = Mul ids mask; output y f32[1,8]"
	p := sketched(t, sketch).press("e").write("2").press("tab N tab S enter").misses("still have")
	p.press("C").sees(`"ids" is now float32[N,S]; "mask" is now float32[N,S]; Renamed`)
	sketched(t, sketch).press("e tab N tab tab right enter").sees("These inputs still have 1 on that axis: mask.")
}

func TestTheOverviewEditsWhatIsUnderTheCursor(t *testing.T) {
	p := sketched(t, "input x f32[2]; weight w f32[2]; y = Add x w; output y f32[2]")
	p.press("down").sees("e edit output").press("e").sees("Edit the output y").write("2").press("enter")
	p.press("right").sees("e edit first input").press("right").sees("e edit weight").press("e").sees("Edit w").write("2").press("enter")
	p.hasDone("value rename y y2\nvalue rename w w2\n")
	sketched(t, "input x f32[2]; output undefined f32[2]").press("end").isOn("undefined").press("e").misses("Edit x")
}

func TestAConstantsFormHasItsValue(t *testing.T) {
	form := func(node string) *person {
		return sketched(t, "k = "+node+" name=c; output k").turnTo("Nodes").press("home").isOn("Constant").press("e")
	}
	form("Constant value=f32[2,2]:1,2,3,0.1").sees("1,2,3,0.1", "[2,2]").misses("value_float").press("enter").sees("nothing is changed").
		press("tab tab").write("4,3,2,1").press("enter").hasDone("weight set k 4,3,2,1\n")
	p := form("Constant value=i64[1]:9223372036854775807").sees("9223372036854775807").write("2").press("tab tab").write("0,-1")
	p.press("tab tab").write("2").press("enter").hasDone("weight set k 0,-1 shape=2\nnode rename c c2\n")
	form("Constant value=f32[1000]:0").sees("as they are")
	form("Constant value_float=0.25").sees("0.25")

	p = sketched(t, "input s i64[1]; y = ConstantOfShape s value=f32[1]:0.5 name=c; output y")
	p.turnTo("Nodes").press("down e").sees("float32:[0.5]")
	p.press("tab tab tab").write("float32:[2]").press("enter").hasDone("node set c value=float32:[2]\n")
}

func TestOperatorsAreListedByNameAndFoundByIt(t *testing.T) {
	p := sketched(t, fork).turnTo("Nodes").press("a")
	_, list, _ := strings.Cut(p.screen(), "type to filter")
	if order := regexp.MustCompile(`(?s)Abs .*Acos .*Acosh .*Add .*AffineGrid `); !order.MatchString(list) {
		t.Error("the list is not in alphabetical order:", list)
	}
	for typed, meant := range map[string]string{"relu": "Relu", "Max": "Max", "pool": "AveragePool", "sig": "Sigmoid"} {
		p.write(typed).press("enter").sees("Add " + meant + " ").press("esc a")
	}
}
