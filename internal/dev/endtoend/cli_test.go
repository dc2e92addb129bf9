package endtoend_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	OK(t, json.Unmarshal([]byte(text), &value))
	return value
}

func sketched(t *testing.T, sketch string) string {
	t.Helper()
	return Write(t, "model.onnx", Must(codec.Marshal(Sketch(sketch))))
}

const scaled = "input x f32[batch,3]; input w f32[3]; weight w f32[3]; y = Mul x w; z = Frobnicate y; output z f32[batch,?]"

func TestInfoHasTheFixedKeys(t *testing.T) {
	got := decode[map[string]any](t, Succeed(t, "info", sketched(t, scaled), "--json"))
	for key, want := range decode[map[string]any](t, `{"ir_version": 10, "producer_name": "", "opsets": {"ai.onnx": 20}, "nodes": 2,
		"initializers": 1, "parameters": 3, "ops": {"Mul": 1, "Frobnicate": 1}, "unsupported_ops": ["Frobnicate"], "metadata": [],
		"inputs": [{"name": "x", "type": "float32", "shape": ["batch", 3]}],
		"outputs": [{"name": "z", "type": "float32", "shape": ["batch", null]}]}`) {
		Equal(t, got[key], want)
	}
}

func TestShapesTakesSizes(t *testing.T) {
	path := sketched(t, scaled)
	Contains(t, Succeed(t, "shapes", path, "--json"), `"y":{"type":"float32","shape":["batch",3]}`)
	Contains(t, Succeed(t, "shapes", path, "--json", "--fresh", "--dim", "batch=8"), `"shape":[8,3]`, `"z":{"type":null,"shape":null}`)
	Contains(t, Execute(t, "shapes", path, "--dim", "btach=8").Stderr, `"batch"`)
}

func TestWithoutATerminalAFileIsDescribed(t *testing.T) {
	Equal(t, Succeed(t, Path("mlp_ts.onnx")), Succeed(t, "info", Path("mlp_ts.onnx")))
}

func TestBadInputGetsOneLineAndStatus2(t *testing.T) {
	whole := Read(Path("mlp_ts.onnx"))
	for mention, args := range map[string][]string{
		"absent.onnx": {"info", "absent.onnx"},
		"empty":       {"info", Write(t, "a.onnx", nil)},
		"truncated":   {Write(t, "a.onnx", whole[:len(whole)/2])},
		"folder":      {"info", t.TempDir()},
		"--in-place":  {"edit", Path("mlp_ts.onnx"), "-e", "meta set a b"},
		`"info"`:      {"inof", "a.onnx"},
		"--jsn":       {"info", "--jsn", "a.onnx"},
		"mono":        {"--theme", "pink"},
	} {
		got := Execute(t, args...)
		if got.Status != 2 || got.Stdout != "" || strings.Count(got.Stderr, "\n") != 1 || !strings.Contains(got.Stderr, mention) {
			t.Errorf("%q gave %+v, want a line with %q", args, got, mention)
		}
	}
}

func TestARefusedEditWritesNothing(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.onnx")
	for mention, commands := range map[string][]string{
		"optimizer add": {"scheduler add cosine"},
		"optimizer set": {"optimizer add sgd", "optimizer add adam"},
		"lr":            {"optimizer add adam lr=nan"},
		"weight_decay":  {"optimizer add adamw wieght_decay=0.1"},
		`"absent"`:      {"meta delete absent"},
	} {
		args := []string{"edit", Path("mlp_ts.onnx"), "-o", out, "-e", "meta set a b"}
		for _, c := range commands {
			args = append(args, "-e", c)
		}
		got := Execute(t, args...)
		if _, err := os.Stat(out); got.Status != 1 || err == nil || !strings.Contains(got.Stderr, mention) {
			t.Errorf("%q gave %+v, want a refusal with %q", commands, got, mention)
		}
	}
}

func TestScriptsAndCommandsRunInTheirOrder(t *testing.T) {
	path, script := Copy(t, "mlp_ts.onnx"), Write(t, "edits.txt",
		[]byte("\ufeff# notes\r\nmeta set k 'from script'\r\nheader set model_version 7\r\n"))
	Succeed(t, "edit", path, "--in-place", "-e", "meta set k first", "-f", script, "-e", "opset set com.example 2")
	Contains(t, Succeed(t, "info", path, "--json"), `"value":"from script"`, `"model_version":7`, `"com.example":2`)
}

func TestPrintedTextHoldsNoControlCodes(t *testing.T) {
	for _, args := range [][]string{{"info"}, {"info", "--json"}, {"shapes"}, {"shapes", "--json"},
		{"run", "--all", "--profile"}, {"run", "--all", "--profile", "--json"}} {
		out := Succeed(t, append(args, Path("awkward_names.onnx"))...)
		if i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && r < ' ' || r >= 0x7f && r < 0xa0 }); i >= 0 {
			t.Errorf("%s printed %q", args, out[i:i+1])
		}
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	Contains(t, Succeed(t, "--help"), "Examples:", "--demo")
	Contains(t, Succeed(t, "edit", "--help"), "scheduler add TYPE")
	Contains(t, Succeed(t, "--version"), "onnxtui")
	Contains(t, Succeed(t, "__complete", "--theme", ""), "high-contrast")
}

func TestCheckHasALineAFileAndTheWorstStatus(t *testing.T) {
	sound, empty := Path("mlp_ts.onnx"), Write(t, "e.onnx", nil)
	broken := sketched(t, "input x f32[2]; y = Neg a; a = Abs x; output y f32[2]")
	Equal(t, Succeed(t, "check", sound, "--json"), `{"file":"`+sound+`","problems":[]}`+"\n")
	got := Execute(t, "check", sound, broken)
	Equal(t, got.Status, 1)
	Contains(t, got.Stdout, "no problems", "1 error", "node @0", "graph sort", "-e fix")
	got = Execute(t, "check", "--json", empty, broken)
	Equal(t, got.Status, 2)
	Contains(t, got.Stdout, `"unreadable":"the file is empty`,
		`{"severity":"error","rule":"node-order","where":"node @0"`, `"fix":"graph sort"`)

	Succeed(t, "edit", broken, "--in-place", "-e", "meta set old errors")
	got = Execute(t, "edit", broken, "--in-place", "-e", "header set ir_version 2")
	Equal(t, got.Status, 1)
	Contains(t, got.Stderr, "--force")
	Succeed(t, "edit", broken, "--in-place", "-e", "header set ir_version 2", "--force")
	Succeed(t, "edit", broken, "--in-place", "-e", "fix")
	Succeed(t, "check", broken)
}

func TestWeightsHasTheFixedKeys(t *testing.T) {
	Contains(t, Succeed(t, "weights", "--json", sketched(t, "weight w f32[4] 0 4 NaN Inf")),
		`{"weights":[{"name":"w","type":"float32","shape":[4],"min":0,"max":4,"mean":2,"std":2,"zeros":1,"nan":1,"inf":1,`)
}

func TestWeightsHasEveryDigitOfAnInteger(t *testing.T) {
	b := model.NewBuilder("extremes", 18)
	b.Initializer("signed", model.NewTensor([]int64{math.MaxInt64 - 1, math.MinInt64 + 1, math.MaxInt64 - 2}, 3))
	b.Initializer("unsigned", model.NewTensor([]uint64{math.MaxUint64, 1<<53 + 1}, 2))
	b.Initializer("tokens", model.NewTensor([]int32{50257, -100}, 2))
	b.Initializer("none", model.NewTensor([]int64{}, 0))
	b.Input("x", model.TensorOf(model.Float32)).Relu().As("y")
	path := Write(t, "m.onnx", Must(codec.Marshal(Must(b.Output("y", model.TensorOf(model.Float32)).Build()))))
	Contains(t, Succeed(t, "weights", "--json", path), `"min":-9223372036854775807,"max":9223372036854775806,`,
		`"min":9007199254740993,"max":18446744073709551615,`, `"min":-100,"max":50257,`, `"min":null,"max":null,`)
	Contains(t, Succeed(t, "weights", path), " -9223372036854775807 ", " 18446744073709551615 ", " 50257 ")
	Launch(t, 80, 24, path).Shows("Inputs").Type("4w").Shows("50257").
		Type("i").Shows("min   -9223372036854775807", "max   9223372036854775806")

	other := filepath.Join(t.TempDir(), "other.onnx")
	Succeed(t, "edit", path, "-o", other, "-e", "weight set unsigned 18446744073709551612,9007199254740992")
	Contains(t, Execute(t, "diff", "--json", path, other).Stdout, `"largest_difference":3`)
}

func TestEditPrintsNoNoteThatALaterCommandSettles(t *testing.T) {
	path := sketched(t, "input a f32[1]; input b f32[1]; input c f32[1]; y = Sum a b c; output y f32[1]")
	out := Succeed(t, "edit", path, "--in-place", "-e", "dim set a 0 N", "-e", "dim set b 0 N")
	Contains(t, out, "still have 1 on that axis: c.")
	Equal(t, strings.Contains(out, "b, c"), false)
}

func TestAFileAsPeopleSaveItGetsAMessageWithTheCause(t *testing.T) {
	edit := func(args ...string) string {
		return Execute(t, append([]string{"edit", Copy(t, "mlp_ts.onnx"), "--in-place"}, args...)...).Stderr
	}
	for mention, script := range map[string]string{"has no commands": "", "no-break space": "meta\u00a0set a b"} {
		Contains(t, edit("-f", Write(t, "edits.txt", []byte(script))), mention)
	}
	for mention, config := range map[string]string{"is empty": "\n", `line 2 is not JSON at "NaN}"`: "{\r\n\"learning_rate\": NaN}\r\n"} {
		Contains(t, edit("-e", "optimizer add config="+Write(t, "c.json", []byte(config))), mention)
	}
}
