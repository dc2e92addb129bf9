package tui

import (
	"os"
	"path/filepath"
	"testing"

	tea "charm.land/bubbletea/v2"

	. "onnxtui/internal/dev/fixture"
)

func TestFindMatchesEachOperatorOfAListOnItsOwn(t *testing.T) {
	for typed, marked := range map[string]string{
		"op:Relu,Sigmoid": "● 2 marked", "op:Sigmoid,Relu": "● 2 marked", "op:Relu,": "● 2 marked", "op:Soft,Relu": "● 4 marked",
		"op:*Relu": "● 3 marked", "op:Global*,Flatten": "● 2 marked",
	} {
		t.Run(typed, func(t *testing.T) { openNarrow(t, classifier).press("f").write(typed).press("tab").sees(marked) })
	}
}

func TestANeighbourIsOfferedOnce(t *testing.T) {
	const split = "input x f32[2]; a,b = Split x num_outputs=2 name=split; y = Concat a b axis=0 name=join; output y f32[2]"
	openSketch(t, split).goToPane("Nodes").press("down right").doesNotSee("Go to a consumer").selects("join")
	const repeated = "input x f32[2]; a = Relu x name=ra; b = Neg x name=nb; y = Concat a b a axis=0 name=join; output y f32[6]"
	p := openSketch(t, repeated).goToPane("Nodes").press("down down down left").sees("Go to a producer")
	p.press("down down enter").selects("nb")
}

func TestANodeAndItsDuplicateOutputAreRenamedTogether(t *testing.T) {
	p := openSketch(t, "input x f32[2]; y = Relu x name=first; y = Neg x name=second; output y f32[2]")
	p.goToPane("Nodes").press("down down e").write("2").press("tab tab").write("2").press("enter")
	p.hasHistory("node output second 0 y2\nnode rename second second2\n")
}

func TestBindingDoesNotIgnoreAShapeBesideAFile(t *testing.T) {
	p := openSketch(t, "input x f32[n]; y = Relu x; output y f32[n]").goToPane("Nodes")
	p.press("b tab 4 tab").write("x.npy").sees("a file has its own shape")
}

func TestANamedDimensionChangesOnAnyAxisOfTheOtherInputs(t *testing.T) {
	p := openSketch(t, "input x f32[n,2]; input h f32[1,n,2]; y = Add x h; output y f32[1,n,2]")
	p.goToPane("Nodes").press("e tab 8 enter")
	Equal(t, p.state.Model().Graph().Inputs()[1].Type.Short(), "f32[1,8,2]")
}

func TestAPasteThatNeedsEscapesGoesToTheCursor(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").goToPane("Metadata").press("a k tab").write(`a\bc`).press("left")
	p.send(tea.PasteMsg{Content: "\t"})
	Equal(t, p.press("enter").state.Model().Metadata()[0].Value, "a\\b\tc")
}

func TestThePickerPrefersTheFileWhoseNameIsTyped(t *testing.T) {
	path := Copy(t, "mlp_ts.onnx")
	for _, name := range []string{"a.part.onnx", "part.onnx"} {
		Equal(t, os.WriteFile(filepath.Join(filepath.Dir(path), name), Must(os.ReadFile(path)), 0o600), nil)
	}
	p := newUser(t, Options{Path: filepath.Dir(path)}, 100, 30).write("part.onnx").press("enter")
	Equal(t, filepath.Base(p.state.Document.Path()), "part.onnx")
}

func TestModelsThatAgreeStillNameTheNodeThatAddsTheMostError(t *testing.T) {
	p := openFixture(t, "mlp_ts.onnx").run("precision set float16").press("enter").goToPane("Run").press("c down enter")
	p.sees("The outputs agree", `"/0/Gemm" adds the most`).selects("/0/Gemm")
}
