package tui

import (
	"os"
	"path/filepath"
	"testing"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func onDisk(path string) []model.Entry { return Must(codec.Load(path)).Metadata() }

func TestEditingMetadataByForm(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").goToPane("Metadata").press("a enter").sees("enter a key for the entry")
	p.write("notes").press("tab").write("one").press("ctrl+j").write("two").press("enter").cursorIsOn("notes", "2 lines").sees("●")
	p.press("e shift+tab ctrl+u").write("story").press("enter")
	p.press("u").sees("Undid").press("ctrl+r ctrl+s").sees("Saved").doesNotSee("●")
	Equal(t, onDisk(p.state.Document.Path()), []model.Entry{{Key: "story", Value: "one\ntwo"}})

	p.press("d ctrl+s")
	Equal(t, Read(p.state.Document.Path()), Read(Path("mlp_ts.onnx")))
}

func TestAFormPreservesUnprintableText(t *testing.T) {
	for _, odd := range []string{"a\tb\r\nc\\n", "\x1b[31m\xff", "\ufffd", "wide 字\n\n", " edges "} {
		p := openFixture(t, "mlp_ts.onnx").run("meta set k " + command.Quote(odd)).goToPane("Metadata").press("e").write("!").press("enter")
		Equal(t, p.state.Model().Metadata(), []model.Entry{{Key: "k", Value: odd + "!"}})
	}
	p := openFixture(t, "mlp_ts.onnx").goToPane("Metadata").press("a k tab").write(`\`)
	p.send(tea.PasteMsg{Content: "a\tb\rc"})
	Equal(t, p.press("enter").state.Model().Metadata()[0].Value, "\\a\tb\nc")
}

func TestMetadataOfTheSelectedNodeAndValue(t *testing.T) {
	p := openSketch(t, fork).goToPane("Nodes").press("down m k tab v enter").sees("Metadata")
	p.goToPane("Metadata").sees("Selected node  scale", "Node output  a").press("end up a u tab w enter")
	Equal(t, p.state.Model().Graph().Node(0).Metadata(), []model.Entry{{Key: "k", Value: "v"}})
	a, _ := p.state.Model().Graph().Value("a")
	Equal(t, a.Metadata(), []model.Entry{{Key: "u", Value: "w"}})
}

func TestHeaderAndOpsetForms(t *testing.T) {
	p := openSketch(t, fork).goToPane("Metadata").press("down").cursorIsOn("ir_version").press("e x").sees("✗").press("esc")
	p.press("down e").write("me").press("enter").cursorIsOn("producer_name", "me")
	p.goToPane("Opsets").press("e").write("21").press("enter").cursorIsOn("21").press("d").sees("✗")
}

func TestTheChecklistChoosesWeights(t *testing.T) {
	p := openSketch(t, fork).goToPane("Training").press("s").sees("press o").press("o tab").write("-1").sees("✗").
		press("ctrl+u").write("0.5")
	p.press("up up space ctrl+a enter").sees("no weight is selected").press("up enter").write("lar").
		press("space enter").sees("1 of 2 weights")
	p.press("enter").sees("Trained weights", "■ large", "- small")
	p.press("s left enter").sees("PolynomialLR", "by step").press("s right enter").sees("CosineAnnealingLR").
		press("d x").sees("No optimizer yet")
}

func TestKeysTypedDuringAnEditAreNotLost(t *testing.T) {
	p := openSketch(t, fork).press(":").write("meta set a b")
	_, editing := p.Update(key("enter"))
	p.press("u").send(editing())
	p.sees("Undid")
}

func TestQuittingAsksAboutUnsavedEdits(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").run("meta set a b").press("q").sees("not saved").press("esc")
	Equal(t, p.quit, false)
	Equal(t, p.press("ctrl+c s").quit, true)
	Equal(t, onDisk(p.state.Document.Path()), []model.Entry{{Key: "a", Value: "b"}})
}

func TestSavingAsksBeforeItReplacesAFileOrALink(t *testing.T) {
	other := Write(t, "other.onnx", []byte("precious"))
	link := filepath.Join(t.TempDir(), "link.onnx")
	OK(t, os.Symlink(other, link))
	p := openFixture(t, "mlp_ts.onnx").run("save " + other).sees("already exists").press("esc")
	p.run("save " + link).sees("is a link").press("y").sees("Saved")
	Equal(t, string(Read(other)), "precious")
	Equal(t, Read(link), Read(Path("mlp_ts.onnx")))
}

func TestAChangedFileIsReloadedAndTheEditsReplayed(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").run("meta set a b")
	p.run("meta set c d node=" + p.state.Model().Graph().Node(0).Name())
	path := p.state.Document.Path()
	OK(t, os.WriteFile(path, Read(Path("mlp_dynamo.onnx")), 0o644))
	p.press("ctrl+s").sees("Changed on disk")
	Equal(t, Read(path), Read(Path("mlp_dynamo.onnx")))
	p.press("r").sees("no longer apply", "meta set c d").press("enter ctrl+s").sees("Saved")
	Equal(t, onDisk(path), []model.Entry{{Key: "a", Value: "b"}})
}

func TestAnUnwritableFolderIsReportedAtTheFirstEdit(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx")
	OK(t, os.RemoveAll(filepath.Dir(p.state.Document.Path()))) // a mode would not stop root
	p.run("meta set a b").sees("save elsewhere").run("meta set c d").doesNotSee("save elsewhere")
}

const unsorted = "input x f32[2]; y = Neg a name=late; a = Abs x; output y f32[2]"

func TestAProblemIsFoundVisitedAndFixed(t *testing.T) {
	p := openSketch(t, unsorted).sees("✗ 1").goToPane("Problems").sees("topological order", "Sort the nodes", "afterwards  no problems")
	p.press("right").cursorIsOn("late", "✗").sees("topological").press("esc x").sees("No problems").doesNotSee("✗")
	p.press("u").sees("✗ 1").press("X v").write("1.17").press("enter").sees("takes at most 9")
}

func TestSavingWarnsOfAddedErrorsOnly(t *testing.T) {
	p := newUser(t, Options{Path: Write(t, "m.onnx", Must(codec.Marshal(Sketch(unsorted))))}, 100, 30)
	p.run("meta set a b").press("ctrl+s").sees("Saved")
	p.run("header set ir_version 2").press("ctrl+s").sees("The edits add 1 error", "IR version 2").press("y").sees("Saved")
}

func TestATruncatedFileOpensReadOnly(t *testing.T) {
	whole := Read(Path("mlp_ts.onnx"))
	p := newUser(t, Options{Path: Write(t, "m.onnx", whole[:len(whole)/2])}, 100, 30).sees("truncated").
		press("enter").sees("read-only", "Gemm")
	p.run("meta set a b").sees("✗ the file is truncated").run("save").sees("Not saved", "truncated")
}

func TestANewModelIsMadeReadAsTextAndSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.onnxtxt")
	p := newUser(t, Options{}, 100, 30).press("ctrl+n").sees("New model", "784,256,10").press("enter").sees("Made an MLP", "mlp ●")
	p.press("T").sees(`float[784,256] "layers.0.weight" = {...}`, "= Relu (add_2)").press("esc").run("save " + path)
	Contains(t, string(Read(path)), "output = Relu")
}

func TestSavingInALossyFormatAsksFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnxtxt")
	p := openFixture(t, "training_info.onnx").run("save " + path).sees("training_info")
	if _, err := os.Stat(path); err == nil {
		t.Error("it was saved without consent")
	}
	p.press("y")
	Contains(t, string(Read(path)), "ir_version")
}

func TestALossListsItsInputsAndCollapsesTheBackwardPass(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").press("7 L").sees("Add a loss", "cross-entropy").press("enter").
		run("optimizer add sgd params=*.bias").press("esc")
	p.sees("CrossEntropyLoss", "feed target", "Trained weights", "Frozen weights").doesNotSee("NAME.grad")
	p.press("3 G").sees("backward").doesNotSee("Transpose")
}
