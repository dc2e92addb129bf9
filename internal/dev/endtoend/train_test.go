package endtoend_test

import (
	"bufio"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/train"
)

type trainReport struct {
	Steps         int
	FirstStep     int `json:"first_step"`
	Losses        []float64
	HoldoutLosses []float64 `json:"holdout_losses"`
	Stopped       *struct{ Reason, Node string }
}

func parseTraining(t *testing.T, printed string) (report trainReport) {
	t.Helper()
	OK(t, json.Unmarshal([]byte(printed), &report))
	return report
}

// toTrain makes the working folder one with train.onnx, which is a small regression with an optimizer, and data.npz for it.
func toTrain(t *testing.T, optimizer string) {
	t.Helper()
	t.Chdir(t.TempDir())
	m := Sketch("input x f32[n,2]; weight w f32[2,1] 0 0; y = MatMul x w; output y f32[n,1]")
	OK(t, os.WriteFile("model.onnx", Must(codec.Marshal(m)), 0o644))
	Succeed(t, "edit", "model.onnx", "-o", "train.onnx", "-e", "loss add mse", "-e", "optimizer add "+optimizer)
	var x, y []float64
	for i := range 40 {
		a, b := math.Sin(float64(i)), math.Cos(3*float64(i))
		x, y = append(x, a, b), append(y, 2*a-3*b)
	}
	OK(t, os.WriteFile("data.npz", Must(trainer.State{"x": array.Of(x, 40, 2), "target": array.Of(y, 40, 1)}.Archive(t.Context())), 0o644))
}

func trainArgs(more string) []string { return strings.Fields("train --data data.npz " + more) }

func storedNumbers(path, name string) []float64 {
	v, _ := Must(codec.Load(path)).Graph().Value(name)
	stored, _ := v.Initializer()
	return Must(stored.Floats(10))
}

func TestTrainLearnsGoesOnAndStrips(t *testing.T) {
	toTrain(t, "adam lr=0.1")
	Contains(t, Succeed(t, trainArgs("train.onnx -o half.onnx --epochs 25 --batch 8 --holdout 0.2")...),
		"32 samples, and 8 held out", `"x" was converted from float64`, "held-out loss", "Took 100 steps", "Saved half.onnx")
	report := parseTraining(t, Succeed(t, trainArgs("half.onnx -o done.onnx --steps 150 --batch 8 --holdout 0.2 --strip --json")...))
	Equal(t, []int{report.Steps, len(report.Losses), report.FirstStep}, []int{150, 150, 100})
	if w := storedNumbers("done.onnx", "w"); math.Hypot(w[0]-2, w[1]+3) > 0.01 || report.HoldoutLosses[len(report.HoldoutLosses)-1] > 1e-4 {
		t.Error("the weights are", w, "and the held-out losses", report.HoldoutLosses)
	}
	Equal(t, Must(train.Read(Must(codec.Load("done.onnx")))), train.Setup{})
	Contains(t, Succeed(t, "check", "half.onnx", "done.onnx"), "half.onnx: no problems", "done.onnx: no problems")
}

func TestTrainRefusesBeforeTheFirstStep(t *testing.T) {
	toTrain(t, "sgd")
	for args, mention := range map[string]string{
		"model.onnx -o out.onnx":                      "no loss and no optimizer",
		"train.onnx":                                  "-o OUT",
		"train.onnx -o data.npz":                      "holds the data",
		"train.onnx -o nowhere/out.onnx":              "cannot be written to",
		"train.onnx -o out.onnx --steps 1 --epochs 1": "not both",
		"train.onnx -o out.onnx --steps 0":            "1 or more",
		"train.onnx -o out.onnx --holdout NaN":        "a fraction",
		"train.onnx -o out.onnx --data model.onnx":    "not a whole .npz file",
	} {
		outcome := Execute(t, trainArgs(args)...)
		Equal(t, outcome.Status, 2)
		Contains(t, outcome.Stderr, mention)
	}
	Equal(t, Must(filepath.Glob("*")), []string{"data.npz", "model.onnx", "train.onnx"})
}

func TestTrainKeepsTheLastGoodStateOfARunThatDiverges(t *testing.T) {
	toTrain(t, "sgd lr=1e6")
	outcome := Execute(t, trainArgs("train.onnx -o out.onnx --steps 50 --json")...)
	report := parseTraining(t, outcome.Stdout)
	Equal(t, []any{outcome.Status, report.Stopped.Reason, storedNumbers("out.onnx", "step")},
		[]any{1, "non_finite", []float64{float64(report.Steps)}})
	Contains(t, outcome.Stderr, "the loss is infinite", report.Stopped.Node, "out.onnx holds the state after")
	Succeed(t, "check", "--weights", "--strict", "out.onnx")
}

func TestTrainKeepsTheStateOfAModelThatCannotBeSaved(t *testing.T) {
	toTrain(t, "adam lr=0.1")
	outcome := Execute(t, trainArgs("train.onnx -o out.onnxtxt --steps 5")...)
	state := Must(filepath.Glob("*.state-*.npz"))[0]
	Equal(t, outcome.Status, 1)
	Contains(t, outcome.Stderr, "was not saved", state)
	Succeed(t, "edit", "train.onnx", "-o", "loaded.onnx", "-e", "training load "+state)
	Succeed(t, trainArgs("train.onnx -o direct.onnx --steps 5")...)
	Succeed(t, "diff", "loaded.onnx", "direct.onnx")
}

func TestCtrlCKeepsWhatWasLearnt(t *testing.T) {
	toTrain(t, "adam lr=0.1")
	term := Launch(t, 80, 24, trainArgs("train.onnx -o out.onnx --steps 1000000000 --holdout 0.2")...).Shows("loss", "held out", "left").
		Type("\x03")
	Equal(t, term.Ends(), 1)
	term.Shows("Saved out.onnx", "interrupted")
	if step, w := storedNumbers("out.onnx", "step"), storedNumbers("out.onnx", "w"); step[0] == 0 || w[0] == 0 {
		t.Error("the step is", step, "and the weights are", w)
	}
}

func TestTrainSavesThoughItsOutputIsGone(t *testing.T) {
	toTrain(t, "adam lr=0.1")
	cmd := Command(t, trainArgs("train.onnx -o out.onnx --steps 2000")...)
	pipe := Must(cmd.StdoutPipe())
	OK(t, cmd.Start())
	Must(bufio.NewReader(pipe).ReadString('\n'))
	OK(t, pipe.Close())
	_ = cmd.Wait() // it may report that it could not print
	Equal(t, storedNumbers("out.onnx", "step"), []float64{2000})
}

func TestTrainGivesTheLossesOfTheSameLoopInOnnxruntime(t *testing.T) {
	type job struct {
		Path, Data string
		Steps      int
	}
	Python(t)
	var jobs []job
	for _, name := range []string{
		"exports/cnn_ts", "architectures/swin_ts", "exports/gpt2_ts", "exports/llama_dynamo", "exports/lstm_dynamo",
		"exports/resnet18_ts_functions",
	} {
		path := filepath.Join(t.TempDir(), filepath.Base(name)+".onnx")
		Succeed(t, "edit", Corpus(t, name+".onnx"), "-o", path,
			"-e", "loss add cross-entropy", "-e", "optimizer add adamw", "-e", "scheduler add cosine t_max=10")
		jobs = append(jobs, job{path, path + ".npz", 8})
	}
	for i, want := range Ask[[]float64](t, "full_batches.py", jobs) {
		path, worst := jobs[i].Path, 0.0
		got := parseTraining(t, Succeed(t, "train", path, "--data", jobs[i].Data, "-o", path, "--steps", "8", "--json")).Losses
		for step := range want {
			worst = max(worst, math.Abs(got[step]-want[step])/min(want[step], 1))
		}
		if t.Logf("%s goes from %.3g to %.3g, off by at most %.2g", filepath.Base(path), got[0], got[7], worst); !(worst <= 5e-3) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}
