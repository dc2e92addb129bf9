package tui

import (
	"os"
	"path/filepath"
	"testing"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

func TestKeysTypedAheadAnswerNoQuestion(t *testing.T) {
	other := Write(t, "other.onnx", []byte("precious"))
	p := openFixture(t, "mlp_ts.onnx").press(":").write("save " + other)
	p.pressWithoutWaiting("enter y")()
	p.sees("Replace the file?")
	Equal(t, string(Read(other)), "precious")
}

func TestAnOutdatedFixIsNotApplied(t *testing.T) {
	p := openSketch(t, "input x f32[2]; spare = Abs x; hidden = Relu x; a = Neg hiden; y = Sigmoid a; output y f32[2]").
		goToPane("Problems").sees("x fix")
	p.edit("node delete @0")
	p.pressWithoutWaiting("x")()
	p.hasHistory("node delete @0\n")
}

func TestNoKeyActsOnARowThatTheFilterHides(t *testing.T) {
	openSketch(t, fork).goToPane("Nodes").press("down down /").write("zzz").press("enter d").hasHistory("")
}

func TestNoSaveOverwritesTheModelWithASubmodel(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").press(":")
	p.send(tea.PasteMsg{Content: "meta set a b\ngraph extract to=" + p.state.Model().Graph().Node(0).Outputs()[0]})
	p.press("enter").run("save").sees("mlp_ts.part.onnx")
}

func TestASaveProposesANewNameForRoundedOrSimplifiedModels(t *testing.T) {
	openFixture(t, "mlp_ts.onnx").run("precision set Float16").press("enter ctrl+s").sees("mlp_ts.float16.onnx", "rounded to float16")
	const noOps = "input x f32[2]; a = Identity x; b = Identity a; y = Neg b; output y f32[2]"
	path := Write(t, "m.onnx", Must(codec.Marshal(Sketch(noOps))))
	newUser(t, Options{Path: path}, 100, 30).run("graph simplify").press("enter ctrl+s").
		sees("m.simplified.onnx", "Simplifying left 1 of its 3 nodes")
}

func TestOpeningAFileMentionsTheUnsavedEditsOfARunningProcess(t *testing.T) {
	const warning = "Another onnxtui process has unsaved edits"
	path := Copy(t, "mlp_ts.onnx")
	first := newUser(t, Options{Path: path}, 100, 30)
	newUser(t, Options{Path: path}, 100, 30).doesNotSee(warning)
	first.run("meta set a b")
	newUser(t, Options{Path: path}, 100, 30).sees(warning).doesNotSee("Recover edits?")
	first.journal.Release()
	newUser(t, Options{Path: path}, 100, 30).sees("Recover edits?").doesNotSee(warning)
}

func TestChangingTheLossKeepsItsPrediction(t *testing.T) {
	p := openSketch(t, "input x f32[2]; a = Relu x; y = Neg a; output y f32[2]").run("loss add mse output=a").
		goToPane("Training").press("L enter")
	Equal(t, p.state.Summary.Training.Objective.Prediction, "a")
}

func TestTheTextOpensOnTheSelectedNode(t *testing.T) {
	openSketch(t, "input x f32[2]; relu_1 = Relu x; relu = Neg relu_1; output relu f32[2]").goToPane("Nodes").
		press("down down T").cursorIsOn("Neg")
}

func TestDecliningAReloadKeepsTheEditsThatItWouldDrop(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").run("node rename /0/Gemm first")
	OK(t, os.WriteFile(p.state.Document.Path(), Read(Path("mlp_dynamo.onnx")), 0o600))
	p.press("ctrl+s").sees("Export the edits").doesNotSee("another name").press("r").sees("no longer apply").press("esc")
	p.hasHistory("node rename /0/Gemm first\n")
	p.press("q").sees("Unsaved edits")
}

func TestAReplayFindsAnUnnamedNodeThatHasMoved(t *testing.T) {
	const rest = "b = Relu a; y = Tanh b; output y f32[2]"
	path := Write(t, "m.onnx", Must(codec.Marshal(Sketch("input x f32[2]; a = Neg x; "+rest))))
	p := newUser(t, Options{Path: path}, 140, 40).goToPane("Nodes").press("home down down").cursorIsOn("Relu").press("b")
	OK(t, os.WriteFile(path, Must(codec.Marshal(Sketch("input x f32[2]; z = Abs x; a = Neg z; "+rest))), 0o600))
	p.press("R").sees("replayed 1 edit", "Neg").doesNotSee("Relu")
}

func TestExternalDataThatAppearsLaterIsNoticed(t *testing.T) {
	path := WithData(t, 4)
	data := filepath.Join(filepath.Dir(path), codec.DataFiles(Must(codec.Load(path)))[0].Location)
	OK(t, os.Rename(data, data+"~~~~~~~~"))
	p := newUser(t, Options{Path: path}, 140, 40).sees("missing")
	OK(t, os.Rename(data+"~~~~~~~~", data))
	p.send(taskDoneMsg(p.pollFile))
	p.sees("now exists").press("R").doesNotSee("missing")
}

func TestAPastedPathMayHaveQuotes(t *testing.T) {
	p := openSketch(t, fork).press("ctrl+o")
	p.send(tea.PasteMsg{Content: "'" + Must(filepath.Abs(Path("mlp_ts.onnx"))) + "' "})
	p.press("enter").sees("Gemm")
}

func TestNoSaveOverwritesTheTrainingModelWithTheStrippedModel(t *testing.T) {
	for _, keys := range []string{"x ctrl+s", "x q s", "x : s a v e enter", "u u ctrl+s"} {
		p := openFixture(t, "mlp_ts.onnx").run("loss add mse").run("optimizer add adam").press("ctrl+s enter")
		path := p.state.Document.Path()
		training := Read(path)
		p.goToPane("Training").press(keys).sees("keep the training model").press("enter")
		Equal(t, Read(path), training)
		Equal(t, Read(filepath.Join(filepath.Dir(path), "mlp_ts.inference.onnx")), Read(Path("mlp_ts.onnx")))
	}
}

func TestSavingAsksOnceMostOfTheModelIsGone(t *testing.T) {
	const sketch = "input x f32[64]; weight w f32[64]; a = Neg x; b = Abs a; c = Relu b; y = Add c w; output y f32[64]"
	for left, commands := range map[string][]string{
		"1 of its 4 nodes":            {"output add a", "output delete y", "graph prune"},
		"0 of its 64 stored elements": {"node connect @3 1 c", "fix"},
		"1 of its 64 stored elements": {"weight set w 0 shape=1"},
	} {
		path := Write(t, "m.onnx", Must(codec.Marshal(Sketch(sketch))))
		whole, p := Read(path), newUser(t, Options{Path: path}, 140, 40)
		for _, c := range commands {
			p.run(c)
		}
		p.press("ctrl+s").sees(left).press("enter").sees("Saved")
		Equal(t, Read(path), whole)
		p.run("meta set a b").press("ctrl+s").sees("Saved")
	}
	newUser(t, Options{Path: Write(t, "m.onnx", Must(codec.Marshal(Sketch(sketch))))}, 140, 40).
		run("node bypass @1").press("ctrl+s").sees("Saved")
}
