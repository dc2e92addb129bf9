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

func narrow(t *testing.T, sketch string) *person {
	t.Helper()
	return use(t, Options{Model: Sketch(sketch)}, 80, 24)
}

// inLoop has run a model, and is on a node in its Loop.
func inLoop(t *testing.T) *person { return sketched(t, countingDown).press("r") }

func saved(t *testing.T, name, sketch string) string {
	t.Helper()
	return Write(t, name, Must(codec.Marshal(Sketch(sketch))))
}

func TestOneKeyNamesTheSourceOfANaN(t *testing.T) {
	p := narrow(t, logOfNegatives).sees("9 Run", "r run").press("r")
	p.sees(`Log "/block/Log" gives NaN: it is given negative numbers`, "NaN in 1 output", "go there").isOn("✗", "block/Log", "NaN")
	p.press("home").sees("n cause").press("n").isOn("block/Log")
	p.press("right").sees("2 Nodes", "-9.", "✗ 16 NaN").isOn("Log ✗")
	p.press("8").isOn("✗", "/block/Log").sees("run-non-finite")
	p.press("f").write("is:nan").sees("/block/Log", "/head/Add", "1/2").misses("/block/Sub")
}

func TestARunFromAnotherPaneStaysThere(t *testing.T) {
	p := narrow(t, logOfNegatives).press("2 f").write("is:nan").sees("r to run the model").press("esc down r")
	p.sees(`"/block/Log" gives NaN`, "Press 9").isOn("Sigmoid")
	p.press("9").isOn("block/Log")
}

func TestAnEditOutdatesTheRunAndUndoBringsItBack(t *testing.T) {
	p := sketched(t, logOfNegatives).press("r").run("node bypass /block/Log").sees("run outdated", "edited since this run")
	p.press("n").sees("An edit has removed it")
	p.press("8").sees("No problems").press("2 end up").sees("the values are outdated")
	p.press("u 8").sees("/block/Log", "NaN in 1 output")
	p.press("ctrl+r 9 r").sees("no output holds NaN").misses("outdated")
}

func TestAFailedNodeKeepsTheValuesBeforeIt(t *testing.T) {
	p := narrow(t, `input x f32[2,3]; a = Relu x name=fine; weight s i64[1] 7; b = Reshape a s name=broken; y = Neg b name=later; output y`).press("r")
	p.sees(`Reshape "broken" failed`, "run failed", "fine").isOn("broken", "failed").misses("later")
	p.press("2 down").sees("it did not run")
}

func TestAMissingOperatorOffersOnnxruntime(t *testing.T) {
	t.Setenv("ONNXTUI_PYTHON", filepath.Join(t.TempDir(), "absent"))
	p := narrow(t, `opset ai.onnx 17; opset acme 1; input x f32[2]; y = acme.Spin x name=spin; output y`).run("meta set k v").press("r")
	p.sees("o onnxruntime").press("o").sees("did not run", "absent", "o built-in engine", "●")
	p.press("o").sees(`"spin" failed`).misses("did not run")
}

func TestOnnxruntimeRunsUnsavedEdits(t *testing.T) {
	Python(t)
	p := sketched(t, `input x f32[4]; weight k f32[] 2; y = Mul x k name=scale; output y f32[4]`).run("weight set k 5").press("9 e").write("1,2,3,4")
	p.press("tab tab tab right enter").sees("onnxruntime ─").press("end").isOn("scale", " 5 ", " 20")
	p.press("c down down enter").sees("agree with those of the built-in engine")
}

func TestOnnxruntimesFailureIsALink(t *testing.T) {
	Python(t)
	p := sketched(t, `input x f32[n,2]; a = Relu x name=fine; weight s i64[1] 777; y = Reshape a s name=broken; output y`).press("9 o")
	p.sees("onnxruntime ─", `"broken"`).isOn("broken", "failed").press("right").isOn("Reshape ✗")
}

func TestTheInputsFormFeedsEveryLaterRun(t *testing.T) {
	p := sketched(t, `input x f32[n]; input y f32[m]; a = Neg x name=negate; output a; b = Abs y name=size; output b`)
	p.press("9 e").write("1,2,4").press("tab tab tab").write("7").press("enter").sees("m=7", "f32[7]")
	p.press("home down down").isOn("negate", "f32[3]", "-4", "-1")
	p.run("meta set k v").press("r").isOn("negate", "-4")
	p.press("e").write("absent.npy").press("enter").sees("there is no absent.npy").press("ctrl+u").write("1,x").press("enter")
	p.sees("did not run", "Press e", "of the run before").misses("ran in")
	p.press("e tab tab tab tab tab").write("x").sees("the seed must be a whole number")
}

func TestTheIterationCanBeChosen(t *testing.T) {
	p := inLoop(t).sees("iteration 3 (0 to 4)").isOn("logarithm", "NaN")
	p.press("up").isOn("subtract", "-1").press(",").sees("iteration 2 (0 to 4)").isOn("subtract", " 0 ")
	p.press("I").write("9").sees("from 0 to 4").press("backspace").write("0").press("enter").isOn("subtract", " 2 ")
	p.press("right .").sees("iteration 1 (0 to 4)", "= 1").press("i enter 3").sees("left", "1")
}

func TestTheCallCanBeChosen(t *testing.T) {
	p := sketched(t, calledTwice).press("r home").isOn("double", "12").sees("called by second")
	p.press("F enter").isOn("double", " 6 ").sees("called by first")
}

func TestTheProfileNeedsNoRunForItsCosts(t *testing.T) {
	p := narrow(t, `input x f32[8,64]; weight a f32[64,4]; weight b f32[4,1024]; h = MatMul x a name=/net/small/MatMul
		g = MatMul h b name=/net/large/MatMul; y = Relu g name=/net/large/Relu; output y`).press("9")
	p.sees("Press r", "34.8K MACs", "17 KiB of weights", `memory of values is 64 KiB, in Relu "/net/large/Relu"`)
	p.isOn("net/large", "32.8K", "94%").press("z").isOn("2 nodes", "MatMul").press("z").isOn("large", "32.8K")
	p.press("s").write("MACs").press("enter").sees("MACs↑").isOn("Relu")
	p.press("r p s").write("time").press("enter").sees("time↓", "ms in nodes (median of 9 runs)")
	p.press("2 t").sees("time", " ms").press("t").sees("memory", "64 KiB").press("3 t").sees("tinted by time")
}

func TestOverflowsOfFloat16AreWarningsButMasksAreNot(t *testing.T) {
	p := sketched(t, `input x f32[64]; weight k f32[] 1e6; weight mask f32[2,1] 0 -3e38
		big = Mul x k name=grow; back = Div big k; masked = Add back mask name=hide; y = Softmax masked axis=0; output y`).press("r")
	p.sees("no output holds NaN", "▲ 1").isOn("▲", "grow").press("8").sees(`Mul "grow" reaches`, "65,504").misses("hide")
	p.press("f").write("is:overflow").sees("grow", "1/1")
}

func TestComparingWithAFileNamesTheChangedWeight(t *testing.T) {
	const sketch = `input x f32[64]; weight j f32[] 2; weight k f32[] 3; a = Mul x j name=one; b = Mul a k name=two; y = Neg b name=three; output y f32[64]`
	options := Options{Baseline: saved(t, "old.onnx", sketch), Path: saved(t, "new.onnx", strings.Replace(sketch, "[] 3", "[] 3.3", 1))}
	p := use(t, options, 80, 24).sees("r compare values").press("r")
	p.sees("differ from those of old.onnx", "10%").isOn("✗", "two", "10%")
	p.press("2 t t t t").sees("error", "10%")
	p.run("weight set k 3").press("9 r").sees("agree with those of old.onnx")
}

func TestComparingWithTheModelBeforeAnEdit(t *testing.T) {
	p := sketched(t, `input x f32[64]; weight k f32[] 2; y = Mul x k name=scale; output y f32[64]`).run("weight set k 3").run("meta set a b")
	p.press("C r").sees("agree with those of the model before")
	p.press("C up r").sees("differ from those of the model before", "50%").isOn("scale")
	p.press("c").write("nothing").press("enter").misses("differ")
}

func TestTheWorstQuantizedTensorIsOnTop(t *testing.T) {
	float := saved(t, "float.onnx", `input x f32[256]; y = Neg x name=/neg/Neg; output y f32[256]`)
	narrow(t, logOfNegatives).press("9").misses("Quantization")
	narrow(t, quantized).press("9 b").sees("most suspect", "float model").isOn("▲", "out/", "1.2")
	for _, paths := range [][2]string{{float, saved(t, "q.onnx", quantized)}, {saved(t, "q.onnx", quantized), float}} {
		use(t, Options{Baseline: paths[0], Path: paths[1]}, 80, 24).press("r b").isOn("▲", "out/", "1.2", "dB")
	}
}

func TestAReproducerIsSavedAroundTheNode(t *testing.T) {
	t.Chdir(t.TempDir())
	narrow(t, logOfNegatives).press("r P").sees(`Around Log "/block/Log"`).press("enter").sees("reproducer")
	Equal(t, Must(codec.Load("reproducer/model.onnx")).Graph().NumNodes(), 2)
	Must(os.Stat("reproducer/test_data_set_0/input_0.pb"))
}

const endless = `weight trips i64[] 1000000000000; weight zero f32[] 0
	graph body {; input i i64[]; input go bool[]; input total f32[]; next = Neg total; on = Identity go; output on; output next; }
	y = Loop trips _ zero body=@body name=loop; output y`

func TestTheInterfaceIsLiveDuringARunAndEscStopsIt(t *testing.T) {
	p := narrow(t, endless)
	wait := p.hurry("r")
	p.sees("Running…", "esc stop")
	p.hurry("2")
	p.sees("2 Nodes", "Loop").hurry("esc")
	wait()
	p.working.Wait()
	_, isRunning := p.Task(running.RunTask)
	Equal(t, isRunning, false)
	p.sees("Stopped running").misses("ran in")
}

func TestTheFinderTakesKeysWhileItIndexesAndCanBeLeft(t *testing.T) {
	p := narrow(t, logOfNegatives)
	wait := p.hurry("f L o")
	p.sees("› Lo", "Indexing…").hurry("esc")
	wait()
	p.misses("Indexing").press("f").write("head").press("enter").isOn("Add")
}
