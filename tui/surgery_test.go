package tui

import (
	"regexp"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	. "onnxtui/internal/dev/fixture"
)

func (p *user) hasHistory(script string) {
	p.t.Helper()
	Equal(p.t, p.state.Document.Script(), script)
}

func TestTheNodeFormRunsCommands(t *testing.T) {
	p := openSketch(t, fork).goToPane("Nodes").press("down down down e").sees("input input", "axis").write("2").
		press("tab ctrl+l").write("b").press("enter")
	p.press("tab").write("2").press("tab").write("x").sees("✗").press("backspace 0 enter").cursorIsOn("right2")
	p.hasHistory("node set right axis=0\nnode connect right 0 b\nnode rename right right2\nvalue rename c c2\n")
}

func TestAddingBypassingAndDeletingNodes(t *testing.T) {
	p := openSketch(t, fork).goToPane("Graph").press("down down a").write("concat").press("enter enter").sees("axis is required")
	p.press("tab tab").write("0").press("enter").sees("Concat").press("down b").selects("right").press("left O d").sees("still used")
	p.hasHistory("node add Concat after=b axis=0\nnode bypass %concat_output_0\noutput add b\nnode delete left\n")
}

func TestEditingAnInputAndAWeight(t *testing.T) {
	p := openSketch(t, fork).goToPane("Nodes").press("e").write("1").press("tab 8 enter").cursorIsOn("x1", "f32[8,4]")
	p.goToPane("Initializers").press("e tab").write("0.5").press("enter").sees("0.5")
	p.hasHistory("dim set x 0 8\nvalue rename x x1\nweight set small 0.5\n")
}

func TestASubmodelIsSavedUnderANewName(t *testing.T) {
	openFixture(t, "mlp_ts.onnx").goToPane("Nodes").press("down down X enter").sees("Extracted 2 nodes").
		press("ctrl+s").sees("mlp_ts.part.onnx")
}

func TestASubmodelExtractedAfterASaveGetsANewName(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").run("meta set a b").press("ctrl+s").goToPane("Nodes").
		press("down down down X 2 enter").sees("Extracted 2 nodes")
	p.press("ctrl+s").sees("mlp_ts.part.onnx")
}

func TestExtractionStopsAtComputedValues(t *testing.T) {
	p := openSketch(t, "input x f32[2]; a = Relu x; b = Neg a; k = Constant value=f32[]:2; c = Mul b k; y = Add c a; output y f32[2]")
	p.goToPane("Nodes").press("end up X 2 enter").hasHistory("graph extract to=y from=b\n")
}

func TestReloadingAsksWhichEditsToReplay(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").run("node add Neg after=input").press("ctrl+s").run("meta set a b").
		press("R").sees("Replay which edits?").press("u")
	p.hasHistory("meta set a b\n")
}

func TestPastedLines(t *testing.T) {
	p := openSketch(t, fork).goToPane("Metadata").press("a")
	p.send(tea.PasteMsg{Content: "license\r\n"})
	p.press("tab").write("MIT").press("enter :")
	p.send(tea.PasteMsg{Content: "meta set a b\n# a note\nmeta set c d\n"})
	p.sees("Run 2 commands?").press("enter").hasHistory("meta set license MIT\nmeta set a b\nmeta set c d\n")
}

func TestTwoFilesOpenOnTheirDifferences(t *testing.T) {
	newUser(t, Options{Path: Path("mlp_dynamo.onnx"), Baseline: Path("mlp_ts.onnx")}, 80, 24).sees("From mlp_ts.onnx", "cosmetic")
	openFixture(t, "mlp_ts.onnx").press("=").sees("Compare with").press("enter").sees("are the same")
}

func TestTheChangesView(t *testing.T) {
	t.Chdir(t.TempDir())
	p := openSketch(t, fork).run("node rename left first").run("node set right axis=0").run("meta set a b")
	p.press("C").sees("on disk", "● now").press("up enter").sees("undone").press("e enter").sees("Wrote 2 edits")
	Equal(t, string(Read("edits.txt")), "node rename left first\nnode set right axis=0\n")
	p.press("d").sees("changes to 1 node; 1 cosmetic", "was left").press("enter").cursorIsOn("right").
		press("esc").sees("was left").press("esc")
	p.run("diff "+Path("mlp_ts.onnx")).sees("From mlp_ts.onnx", "removed")
}

func TestUndoingPastASaveSaysThatItIsNotJournalled(t *testing.T) {
	openFixture(t, "mlp_ts.onnx").run("meta set a b").press("ctrl+s u").sees("cannot be recovered")
}

func TestTheFormForSeveralInputsReportsOnlyTheFinalState(t *testing.T) {
	const sketch = "input ids f32[1,8]; input mask f32[1,8]; y = Mul ids mask; output y f32[1,8]"
	p := openSketch(t, sketch).press("e").write("2").press("tab N tab S enter").doesNotSee("still have")
	p.press("C").sees(`"ids" is now float32[N,S]; "mask" is now float32[N,S]; Renamed`)
	openSketch(t, sketch).press("e tab N tab tab right enter").sees("These inputs still have 1 on that axis: mask.")
}

func TestTheOverviewEditsWhatIsUnderTheCursor(t *testing.T) {
	p := openSketch(t, "input x f32[2]; weight w f32[2]; y = Add x w; output y f32[2]")
	p.press("down").sees("e edit output").press("e").sees("Edit the output y").write("2").press("enter")
	p.press("right").sees("e edit first input").press("right").sees("e edit weight").press("e").sees("Edit w").write("2").press("enter")
	p.hasHistory("value rename y y2\nvalue rename w w2\n")
	openSketch(t, "input x f32[2]; output undefined f32[2]").press("end").cursorIsOn("undefined").press("e").doesNotSee("Edit x")
}

func TestAConstantsFormHasItsValue(t *testing.T) {
	form := func(node string) *user {
		return openSketch(t, "k = "+node+" name=c; output k").goToPane("Nodes").press("home").cursorIsOn("Constant").press("e")
	}
	form("Constant value=f32[2,2]:1,2,3,0.1").sees("1,2,3,0.1", "[2,2]").doesNotSee("value_float").
		press("enter").sees("no field has been changed").
		press("tab tab").write("4,3,2,1").press("enter").hasHistory("weight set k 4,3,2,1\n")
	p := form("Constant value=i64[1]:9223372036854775807").sees("9223372036854775807").write("2").press("tab tab").write("0,-1")
	p.press("tab tab").write("2").press("enter").hasHistory("weight set k 0,-1 shape=2\nnode rename c c2\n")
	form("Constant value=f32[1000]:0").sees("as they are")
	form("Constant value_float=0.25").sees("0.25")

	p = openSketch(t, "input s i64[1]; y = ConstantOfShape s value=f32[1]:0.5 name=c; output y")
	p.goToPane("Nodes").press("down e").sees("float32:[0.5]")
	p.press("tab tab tab").write("float32:[2]").press("enter").hasHistory("node set c value=float32:[2]\n")
}

func TestOperatorsAreListedByNameAndFoundByIt(t *testing.T) {
	p := openSketch(t, fork).goToPane("Nodes").press("a")
	_, list, _ := strings.Cut(p.screen(), "type to filter")
	if order := regexp.MustCompile(`(?s)Abs .*Acos .*Acosh .*Add .*AffineGrid `); !order.MatchString(list) {
		t.Error("the list is not in alphabetical order:", list)
	}
	for typed, meant := range map[string]string{"relu": "Relu", "Max": "Max", "pool": "AveragePool", "sig": "Sigmoid"} {
		p.write(typed).press("enter").sees("Add " + meant + " ").press("esc a")
	}
}
