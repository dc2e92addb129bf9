package tui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/tui/internal/running"
)

// logOfNegatives gives NaN in /block/Log, between healthy nodes.
const logOfNegatives = `input x f32[n,16]; weight ten f32[] 10; a = Sigmoid x name=/stem/Sigmoid; b = Sub a ten name=/block/Sub
	c = Log b name=/block/Log; y = Add c a name=/head/Add; output y f32[n,16]`

// countingDown takes the Log of 2, 1, 0, -1 and -2, and sums them.
const countingDown = `weight trips i64[] 5; weight zero f32[] 0; weight two f32[] 2
	graph body {; input i i64[]; input go bool[]; input total f32[]; f = Cast i to=1; left = Sub two f name=subtract
	l = Log left name=logarithm; next = Add total l; on = Identity go; output on; output next; }
	y = Loop trips _ zero body=@body name=loop; output y`

const calledTwice = `opset ai.onnx 17; opset local 1; function Twice {; input v; w = Add v v name=double; output w; }
	weight x f32[] 3; a = local.Twice x name=first; y = local.Twice a name=second; output y f32[]`

const quantized = `input x f32[256]; weight fine f32[] 0.03; weight coarse f32[] 1.2; weight z i8[] 0
	q = QuantizeLinear x fine z name=/in/Q; d = DequantizeLinear q fine z name=/in/DQ; n = Neg d name=/neg/Neg
	r = QuantizeLinear n coarse z name=/out/Q; y = DequantizeLinear r coarse z name=/out/DQ; output y f32[256]`

func openNarrow(t *testing.T, sketch string) *user {
	t.Helper()
	return newUser(t, Options{Model: Sketch(sketch)}, 80, 24)
}

// inLoop has run a model, and is on a node in its Loop.
func inLoop(t *testing.T) *user { return openSketch(t, countingDown).press("r") }

func saved(t *testing.T, name, sketch string) string {
	t.Helper()
	return Write(t, name, Must(codec.Marshal(Sketch(sketch))))
}

func TestOneKeyNamesTheSourceOfANaN(t *testing.T) {
	p := openNarrow(t, logOfNegatives).sees("9 Run", "r run").press("r")
	p.sees(`Log "/block/Log" gives NaN: it is given negative numbers`, "NaN in 1 output", "go there").cursorIsOn("✗", "block/Log", "NaN")
	p.press("home").sees("n cause").press("n").cursorIsOn("block/Log")
	p.press("right").sees("2 Nodes", "-9.", "✗ 16 NaN").cursorIsOn("Log ✗")
	p.press("8").cursorIsOn("✗", "/block/Log").sees("run-non-finite")
	p.press("f").write("is:nan").sees("/block/Log", "/head/Add", "1/2").doesNotSee("/block/Sub")
}

func TestARunFromAnotherPaneStaysThere(t *testing.T) {
	p := openNarrow(t, logOfNegatives).press("2 f").write("is:nan").sees("r to run the model").press("esc down r")
	p.sees(`"/block/Log" gives NaN`, "Press 9").cursorIsOn("Sigmoid")
	p.press("9").cursorIsOn("block/Log")
}

func TestAnEditOutdatesTheRunAndUndoBringsItBack(t *testing.T) {
	p := openSketch(t, logOfNegatives).press("r").run("node bypass /block/Log").sees("run outdated", "edited since this run")
	p.press("n").sees("An edit removed this")
	p.press("8").sees("No problems").press("2 end up").sees("outdated; press r to run again")
	p.press("u 8").sees("/block/Log", "NaN in 1 output")
	p.press("ctrl+r 9 r").sees("no output holds NaN").doesNotSee("outdated")
}

func TestAFailedNodeKeepsTheValuesBeforeIt(t *testing.T) {
	p := openNarrow(t, `input x f32[2,3]; a = Relu x name=fine; weight s i64[1] 7; b = Reshape a s name=broken
		y = Neg b name=later; output y`).press("r")
	p.sees(`Reshape "broken" failed`, "run failed", "fine").cursorIsOn("broken", "failed").doesNotSee("later")
	p.press("2 down").sees("this node did not run")
}

func TestAMissingOperatorOffersOnnxruntime(t *testing.T) {
	t.Setenv("ONNXTUI_PYTHON", filepath.Join(t.TempDir(), "absent"))
	p := openNarrow(t, `opset ai.onnx 17; opset acme 1; input x f32[2]; y = acme.Spin x name=spin; output y`).run("meta set k v").press("r")
	p.sees("o onnxruntime").press("o").sees("did not run", "absent", "o built-in engine", "●")
	p.press("o").sees(`"spin" failed`).doesNotSee("did not run")
}

func TestOnnxruntimeRunsUnsavedEdits(t *testing.T) {
	Python(t)
	p := openSketch(t, `input x f32[4]; weight k f32[] 2; y = Mul x k name=scale; output y f32[4]`).run("weight set k 5").
		press("9 e").write("1,2,3,4")
	p.press("tab tab tab right enter").sees("onnxruntime ─").press("end").cursorIsOn("scale", " 5 ", " 20")
	p.press("c down down enter").sees("agree with those of the built-in engine")
}

func TestOnnxruntimesFailureIsALink(t *testing.T) {
	Python(t)
	p := openSketch(t, `input x f32[n,2]; a = Relu x name=fine; weight s i64[1] 777; y = Reshape a s name=broken; output y`).press("9 o")
	p.sees("onnxruntime ─", `"broken"`).cursorIsOn("broken", "failed").press("right").cursorIsOn("Reshape ✗")
}

func TestTheInputsFormFeedsEveryLaterRun(t *testing.T) {
	p := openSketch(t, `input x f32[n]; input y f32[m]; a = Neg x name=negate; output a; b = Abs y name=size; output b`)
	p.press("9 e").write("1,2,4").press("tab tab tab").write("7").press("enter").sees("m=7", "f32[7]")
	p.press("home down down").cursorIsOn("negate", "f32[3]", "-4", "-1")
	p.run("meta set k v").press("r").cursorIsOn("negate", "-4")
	p.press("e").write("absent.npy").press("enter").sees("absent.npy does not exist").press("ctrl+u").write("1,x").press("enter")
	p.sees("did not run", "Press e", "from the previous run").doesNotSee("ran in")
	p.press("e tab tab tab tab tab").write("x").sees("the seed must be an integer")
}

func TestTheIterationCanBeChosen(t *testing.T) {
	p := inLoop(t).sees("iteration 3 (0 to 4)").cursorIsOn("logarithm", "NaN")
	p.press("up").cursorIsOn("subtract", "-1").press(",").sees("iteration 2 (0 to 4)").cursorIsOn("subtract", " 0 ")
	p.press("I").write("9").sees("from 0 to 4").press("backspace").write("0").press("enter").cursorIsOn("subtract", " 2 ")
	p.press("right .").sees("iteration 1 (0 to 4)", "= 1").press("i enter 3").sees("left", "1")
}

func TestTheCallCanBeChosen(t *testing.T) {
	p := openSketch(t, calledTwice).press("r home").cursorIsOn("double", "12").sees("called by second")
	p.press("F enter").cursorIsOn("double", " 6 ").sees("called by first")
}

func TestTheProfileNeedsNoRunForItsCosts(t *testing.T) {
	p := openNarrow(t, `input x f32[8,64]; weight a f32[64,4]; weight b f32[4,1024]; h = MatMul x a name=/net/small/MatMul
		g = MatMul h b name=/net/large/MatMul; y = Relu g name=/net/large/Relu; output y`).press("9")
	p.sees("Press r", "34.8K MACs", "17 KiB of weights", `activation memory is 64 KiB, at Relu "/net/large/Relu"`)
	p.cursorIsOn("net/large", "32.8K", "94%").press("z").cursorIsOn("2 nodes", "MatMul").press("z").cursorIsOn("large", "32.8K")
	p.press("s").write("MACs").press("enter").sees("MACs↑").cursorIsOn("Relu")
	p.press("r p s").write("time").press("enter").sees("time↓", "ms in nodes (median of 9 runs)")
	p.press("2 t").sees("time", " ms").press("t").sees("memory", "64 KiB").press("3 t").sees("coloured by time")
}

func TestOverflowsOfFloat16AreWarningsButMasksAreNot(t *testing.T) {
	p := openSketch(t, `input x f32[64]; weight k f32[] 1e6; weight mask f32[2,1] 0 -3e38
		big = Mul x k name=grow; back = Div big k; masked = Add back mask name=hide; y = Softmax masked axis=0; output y`).press("r")
	p.sees("no output holds NaN", "▲ 1").cursorIsOn("▲", "grow").press("8").sees(`Mul "grow" reaches`, "65,504").doesNotSee("hide")
	p.press("f").write("is:overflow").sees("grow", "1/1")
}

func TestComparingWithAFileNamesTheChangedWeight(t *testing.T) {
	const sketch = `input x f32[64]; weight j f32[] 2; weight k f32[] 3
		a = Mul x j name=one; b = Mul a k name=two; y = Neg b name=three; output y f32[64]`
	options := Options{Baseline: saved(t, "old.onnx", sketch), Path: saved(t, "new.onnx", strings.Replace(sketch, "[] 3", "[] 3.3", 1))}
	p := newUser(t, options, 80, 24).sees("r compare values").press("r")
	p.sees("differ from those of old.onnx", "10%").cursorIsOn("✗", "two", "10%")
	p.press("2 t t t t").sees("error", "10%")
	p.run("weight set k 3").press("9 r").sees("agree with those of old.onnx")
}

func TestComparingWithTheModelBeforeAnEdit(t *testing.T) {
	p := openSketch(t, `input x f32[64]; weight k f32[] 2; y = Mul x k name=scale; output y f32[64]`).run("weight set k 3").
		run("meta set a b")
	p.press("C r").sees("agree with those of the model before")
	p.press("C up r").sees("differ from those of the model before", "50%").cursorIsOn("scale")
	p.press("c").write("nothing").press("enter").doesNotSee("differ")
}

func TestTheWorstQuantizedTensorIsOnTop(t *testing.T) {
	float := saved(t, "float.onnx", `input x f32[256]; y = Neg x name=/neg/Neg; output y f32[256]`)
	openNarrow(t, logOfNegatives).press("9").doesNotSee("Quantization")
	openNarrow(t, quantized).press("9 b").sees("most suspicious", "float model").cursorIsOn("▲", "out/", "1.2")
	for _, paths := range [][2]string{{float, saved(t, "q.onnx", quantized)}, {saved(t, "q.onnx", quantized), float}} {
		newUser(t, Options{Baseline: paths[0], Path: paths[1]}, 80, 24).press("r b").cursorIsOn("▲", "out/", "1.2", "dB")
	}
}

func TestAReproducerIsSavedAroundTheNode(t *testing.T) {
	t.Chdir(t.TempDir())
	openNarrow(t, logOfNegatives).press("r P").sees(`Around Log "/block/Log"`).press("enter").sees("reproducer")
	Equal(t, Must(codec.Load("reproducer/model.onnx")).Graph().NumNodes(), 2)
	Must(os.Stat("reproducer/test_data_set_0/input_0.pb"))
}

const endless = `weight trips i64[] 1000000000000; weight zero f32[] 0
	graph body {; input i i64[]; input go bool[]; input total f32[]; next = Neg total; on = Identity go; output on; output next; }
	y = Loop trips _ zero body=@body name=loop; output y`

func TestTheInterfaceIsLiveDuringARunAndEscStopsIt(t *testing.T) {
	p := openNarrow(t, endless)
	wait := p.pressWithoutWaiting("r")
	p.sees("Running…", "esc stop")
	p.pressWithoutWaiting("2")
	p.sees("2 Nodes", "Loop").pressWithoutWaiting("esc")
	wait()
	p.goroutines.Wait()
	_, isRunning := p.Task(running.RunTask)
	Equal(t, isRunning, false)
	p.sees("Stopped running").doesNotSee("ran in")
}

func TestTheFinderTakesKeysWhileItIndexesAndCanBeLeft(t *testing.T) {
	p := openNarrow(t, logOfNegatives)
	wait := p.pressWithoutWaiting("f L o")
	p.sees("› Lo", "Indexing…").pressWithoutWaiting("esc")
	wait()
	p.doesNotSee("Indexing").press("f").write("head").press("enter").cursorIsOn("Add")
}
