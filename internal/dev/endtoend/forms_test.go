package endtoend_test

import (
	"os"
	"path/filepath"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

// inFolder returns a function that gives paths in one new folder.
func inFolder(t *testing.T) func(name string) string {
	folder := t.TempDir()
	return func(name string) string { return filepath.Join(folder, name) }
}

func TestEverySubcommandTakesEveryForm(t *testing.T) {
	at, original := inFolder(t), Path("mlp_ts.onnx")
	for _, name := range []string{"m.json", "m.pbtxt", "m.onnxtext"} {
		Succeed(t, "convert", original, at(name))
		Succeed(t, "diff", original, at(name))
		Succeed(t, "check", at(name))
		Equal(t, Succeed(t, "weights", at(name)), Succeed(t, "weights", original))
		Succeed(t, "edit", at(name), "--in-place", "-e", "meta set form text")
		Contains(t, string(Read(at(name))), `"form"`, "ir_version")
	}
	Succeed(t, "convert", original, at("plain.txt"), "--to", "onnxtxt", "--elide", "4")
	Contains(t, Execute(t, "info", at("plain.txt"), "--format", "onnxtxt").Stderr, "were left out")
}

func TestWeightsGoOutAndBackIn(t *testing.T) {
	at, original := inFolder(t), Path("mlp_dynamo.onnx")
	Contains(t, Succeed(t, "convert", original, at("out.onnx"), "--external"), "out.onnx.data")
	if size := len(Read(at("out.onnx"))); size > len(Read(original))-len(Read(at("out.onnx.data")))/2 {
		t.Errorf("the model still has %d bytes", size)
	}
	Succeed(t, "convert", at("out.onnx"), at("back.onnx"), "--inline")
	OK(t, os.Remove(at("out.onnx.data")))
	Succeed(t, "diff", original, at("back.onnx"))
	Contains(t, Execute(t, "convert", at("out.onnx"), at("lost.onnx"), "--inline").Stderr, "cannot be moved")
}

func TestAModelPast2GiBIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	big := WithData(t, 8<<30)
	Contains(t, Succeed(t, "info", big), "8.0 GiB")
	got := Execute(t, "convert", big, big+".whole.onnx", "--inline")
	Contains(t, got.Stderr, "2 GiB", "external")
	Equal(t, []int{got.Status, len(Must(os.ReadDir(filepath.Dir(big))))}, []int{1, 2})
}

func TestANewMLPIsSeededAndItsMistakesAreNamed(t *testing.T) {
	at := inFolder(t)
	for name, seed := range map[string]string{"a.onnx": "1", "b.onnx": "1", "c.onnx": "2"} {
		Succeed(t, "new", "mlp", "sizes=4,3,2", "seed="+seed, "producer=lab", "-o", at(name))
	}
	Equal(t, []int{
		Execute(t, "diff", at("a.onnx"), at("b.onnx")).Status, Execute(t, "diff", at("a.onnx"), at("c.onnx")).Status,
	}, []int{0, 1})
	Contains(t, Succeed(t, "info", "--json", at("a.onnx")), `"producer_name":"lab"`,
		`"ai.onnx":18`, `"name":"input","type":"float32","shape":["batch",4]`)
	const first = `{"activation": "tanh", "layers": [{"weights": [[1, 2]], "biases": [0]}, `
	for second, mention := range map[string]string{
		`{"weights": [[1], [2, 3]], "biases": [0, 0]}]}`: "layer 2 is ragged", `{"weights": [[1, 2]], "biases": [0]}]}`: "layer 2 takes 2",
		`{"weights": [[1]], "biases": []}]}`:     "layer 2 has 0 biases",
		`{"weights": [[null]], "biases": [0]}]}`: "layer 2 has null",
		"\n}":                                    "line 2",
		`{"weights": [[1], 2], "biases": [0]}]}`: "layer 2 needs",
		`{"weights": [[1]], "biases": [0], "activation": "relu"}]}`: "layer 2 has an activation",
	} {
		Contains(t, Execute(t, "new", "mlp", "weights="+Write(t, "net.json", []byte(first+second)), "-o", at("bad.onnx")).Stderr, mention)
	}
}

func TestAConfigurationGoesOutAndBackIn(t *testing.T) {
	at := inFolder(t)
	Succeed(t, "new", "optimizer", "sgd", "lr=0.5", "momentum=0.9", "nesterov=true", "-o", at("step.onnx"))
	Succeed(t, "edit", at("step.onnx"), "--in-place", "-e", "scheduler add multistep milestones=5,12")
	Contains(t, Succeed(t, "check", at("step.onnx")), "no problems")
	config := Succeed(t, "config", at("step.onnx"))
	Contains(t, config, `"optimizer_type": "sgd"`, `"learning_rate": 0.5`, `"nesterov": true`, `"scheduler_type": "multistep"`)
	file := "config=" + Write(t, "sgd.json", []byte("\ufeff"+config))
	Succeed(t, "edit", Path("mlp_ts.onnx"), "-o", at("mlp.onnx"), "-e", "optimizer add "+file)
	Succeed(t, "new", "optimizer", file, "-o", at("again.onnx"))
	Equal(t, []string{Succeed(t, "config", at("mlp.onnx")), Succeed(t, "config", at("again.onnx"))}, []string{config, config})
}

func TestAPointerIsNamedInPlaceOfATextOrOfData(t *testing.T) {
	pointer := []byte("version https://git-lfs.github.com/spec/v1\n")
	_, err := codec.Load(Write(t, "model.json", pointer))
	Refused(t, err, "git lfs pull")

	path := WithData(t, 4096)
	OK(t, os.WriteFile(filepath.Join(filepath.Dir(path), codec.DataFiles(Must(codec.Load(path)))[0].Location), pointer, 0o600))
	Contains(t, checker.Check(Must(codec.Load(path)))[0].Message, "git lfs pull")
}
