package tui

import (
	"path/filepath"
	"testing"

	. "onnxtui/internal/dev/fixture"
)

const classifier = `input image f32[n,3,4,4]; a = Relu image name=r1; b = LeakyRelu a alpha=0.5 name=leaky; c = Relu b name=r2
	p = GlobalAveragePool c name=pool; f = Flatten p name=flat; s = Softmax f axis=1 name=s1; y = Softmax s name=s2; output y f32[n,3]`

func TestFinderResultsCanBeMarkedAndReplacedInOneStep(t *testing.T) {
	p := openNarrow(t, classifier).press("f").write("op:Relu").doesNotSee("leaky").press("tab").sees("● 2 marked", "s replace")
	p.press("s").sees("the 2 that are marked", "r1", "r2").write("clip").press("tab").write("0").press("tab").write("6")
	p.press("enter").sees("Matches", "r1", "r2", "Replaced 2 Relu nodes by Clip").press("enter").doesNotSee("marked")
	p.hasHistory("node replace where=op:Relu op=Clip min=0 max=6\n")
	p.press("u").hasHistory("")
}

func TestAnOperatorIsReplacedFromTheOverview(t *testing.T) {
	p := openNarrow(t, classifier).press("right").cursorIsOn("Relu").sees("s replace").
		press("s").write("leaky").sees("LeakyRelu").write("relu")
	p.press("enter enter").hasHistory("node replace where=op:Relu op=LeakyRelu\n")
}

func TestTheFinderTakesAttributesAndNeighbours(t *testing.T) {
	openNarrow(t, classifier).goToPane("Metadata").press("f").write("axis=-1").sees("s2").doesNotSee("s1")
	openNarrow(t, classifier).goToPane("Metadata").press("f").write("feeds:Softmax reads:Global*").sees("flat").doesNotSee("s1")
	openNarrow(t, classifier).press("f").write("is:weight x").press("tab").sees("no node matches")
}

func TestMarkedRowsAreEditedTogether(t *testing.T) {
	p := openNarrow(t, classifier).goToPane("Nodes").press("down v down v v up v").sees("● 2 marked", "● Relu")
	p.press("b").sees("Bypassed 2 Relu nodes").press("esc").hasHistory("")
	p.press("b enter").press("/").write("softmax").press("enter V e").sees("several values").write("0").press("enter enter")
	p.hasHistory("node bypass nodes=r1 nodes=r2\nnode set axis=0 nodes=s1 nodes=s2\n")
	p.press("V").sees("marked").press("esc").doesNotSee("marked")
}

func TestATypedBulkCommandIsPreviewed(t *testing.T) {
	p := openNarrow(t, classifier).run("node delete where=s?").sees("Matches", "s1", "s2").press("esc").run("node delete where=op:Conv")
	p.sees("no node matches").hasHistory("")
}

func TestRenamingByPatternShowsNamesAndClashesAsOneTypes(t *testing.T) {
	p := openNarrow(t, classifier).press("ctrl+t").write("rename").press("enter").write("^[ab]$").
		press("tab").write("x").sees(`would both be named "x"`)
	p.write("_$0").sees("→ x_a", "→ x_b").press("enter enter").hasHistory("value rename-all '^[ab]$' 'x_$0'\n")
}

func TestInputsAndOutputsHaveForms(t *testing.T) {
	p := openNarrow(t, classifier).sees("ctrl+t transform").press("p").sees("0.485,0.456,0.406", "uint8[n,4,4,3]").press("enter")
	p.press("down e").sees("Edit the output y").write("2").press("tab").write("float16").press("enter").sees("f16[n,3]")
	p.press("a").write("k").press("tab tab").write("2").press("enter").press("up").cursorIsOn("k").press("b").write("1,2").press("enter")
	p.hasHistory("input preprocess image type=uint8 layout=nhwc scale=1/255 mean=0.485,0.456,0.406 std=0.229,0.224,0.225\n" +
		"output cast y float16\nvalue rename y y2\ninput add k float32 2\ninput bind k 1,2\n")
}

func TestAppendingReportsATypeMismatchAndConnectsMatchingTypes(t *testing.T) {
	appending := func(second string) *user {
		return openNarrow(t, classifier).press("ctrl+t").write("append").press("enter").write(saved(t, "head.onnx", second)).press("enter")
	}
	appending("input x f32[n,5]; output x f32[n,5]").sees("float32[n,3]", "float32[n,5]").press("enter").hasHistory("")
	p := appending("input k i64[]; input x f32[b,3]; z = Neg x; output z f32[b,3]").press("enter").sees("Appended").press("enter")
	p.sees("◆ k", "◇ z").doesNotSee("◇ y")
}

func TestMetadataComesFromAFileAndIsEditedAsLines(t *testing.T) {
	path := Write(t, "labels.txt", []byte("cat\r\ndog\r\n"))
	p := openNarrow(t, classifier).goToPane("Metadata").press("a").write("labels").press("tab tab").write(filepath.ToSlash(path)).
		press("enter")
	p.press("e").write("eel").press("ctrl+j").write("fox").press("enter")
	Equal(t, p.state.Model().Metadata()[0].Value, "cat\ndog\neel\nfox")
}

func TestANewBatchIsComparedWithSingleRuns(t *testing.T) {
	const fixed = "input x f32[1,4]; weight s i64[3] 1 2 2; r = Reshape x s; output r f32[1,2,2]; "
	openNarrow(t, fixed).run("dim set x 0 n").sees("batch of 3 gives the same outputs as its samples").
		press("C").cursorIsOn("✓ outputs agree")
	openNarrow(t, fixed+"y = Softmax x axis=0; output y f32[1,4]").press("e tab").write("n").press("enter").sees("its samples are mixed")
}

func TestReplaceSaysWhyAnOperatorIsNotOffered(t *testing.T) {
	replaceBy := func(op string) *user {
		return openSketch(t, "opset ai.onnx 13; input x f32[2]; y = Relu x; output y").goToPane("Nodes").press("down s").write(op)
	}
	replaceBy("Upsample").sees("Upsample is deprecated since opset 10")
	replaceBy("Gelu").sees("added in opset 20")
	replaceBy("LayerNormalization").sees("added in opset 17")
	replaceBy("SimplifiedLayerNormalization").sees("is not a standard ONNX operator")
}
