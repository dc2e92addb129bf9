package reference_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/base/npy"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/eval"
)

type lossJob struct {
	Path, Batches string
	Steps         int
	name          string
	want          []float64
}

// recordedCurves returns the models that PyTorch has trained, each with the same training.
func recordedCurves(t *testing.T) (jobs []lossJob) {
	var recorded struct {
		Curves map[string]struct {
			Commands []string
			Losses   []float64
		}
	}
	OK(t, json.Unmarshal(Read(Path("curves/curves.json")), &recorded))
	for name, curve := range recorded.Curves {
		m := Must(runAll(Must(codec.Load(Path("curves/"+name+".onnx"))), curve.Commands...))
		jobs = append(jobs, lossJob{save(t, m), Path("curves/" + name + ".npz"), len(curve.Losses), name, curve.Losses})
	}
	return jobs
}

func (j lossJob) compare(t *testing.T, losses []float64) {
	worst := 0.0
	for step, want := range j.want {
		worst = max(worst, math.Abs(losses[step]-want)/want)
	}
	if t.Logf("%s goes from %.3g to %.3g, off by at most %.2g", j.name, losses[0], losses[len(losses)-1], worst); !(worst <= 1e-3) {
		t.Errorf("%s: got %v, want %v", j.name, losses, j.want)
	}
}

func (j lossJob) runBuiltIn(t *testing.T) (losses []float64) {
	archive, batches := Read(j.Batches), []map[string]eval.Value{{}, {}}
	for _, member := range Must(npy.Members(bytes.NewReader(archive), int64(len(archive)))) {
		name, digit := member.Key[:len(member.Key)-1], member.Key[len(member.Key)-1]
		batches[digit-'0'][name] = eval.ValueOf(Must(Must(member.Open()).Read(t.Context())))
	}
	plan, inputs := eval.NewPlan(Must(codec.Load(j.Path))), map[string]eval.Value{}
	for step := range j.Steps {
		maps.Copy(inputs, batches[step%len(batches)])
		outputs := Must(plan.Run(t.Context(), inputs, eval.Options{}))
		for name, v := range outputs {
			if state, isNext := strings.CutSuffix(name, ".next"); isNext {
				inputs[state] = v
			}
		}
		loss, _ := outputs["loss"].Tensor()
		losses = append(losses, Must(loss.Floats(1))...)
	}
	return losses
}

func TestTrainingFollowsPyTorch(t *testing.T) {
	for _, job := range recordedCurves(t) {
		job.compare(t, job.runBuiltIn(t))
	}
}

func TestTrainingFollowsPyTorchInOnnxruntime(t *testing.T) {
	Python(t)
	jobs := recordedCurves(t)
	for i, losses := range Ask[[]float64](t, "losses.py", jobs) {
		jobs[i].compare(t, losses)
	}
}

// The norm that max_grad_norm exposes tells how far a small step must lower the loss.
func TestTheGradientsOfEveryFloatModelPredictItsLoss(t *testing.T) {
	Python(t)
	type job struct{ Path, Original, Inputs string }
	var jobs []job
	for _, path := range slices.Concat(CorpusModels(t, "exports"), CorpusModels(t, "architectures")) {
		if regexp.MustCompile("quant|sklearn|fp16").MatchString(filepath.Base(path)) {
			continue
		}
		original := Must(codec.Load(path))
		m, err := runAll(original, "loss add mse", "optimizer add sgd max_grad_norm=1e30")
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if before, after := checker.Check(original), checker.Check(m); len(after) > len(before) {
			t.Errorf("%s: got the problems %v", path, after)
		}
		Equal(t, Must(codec.Marshal(Must(runAll(m, "training strip")))), Must(codec.Marshal(original)))
		inputs := strings.TrimSuffix(path, ".onnx") + ".npz"
		if _, err := os.Stat(inputs); err != nil {
			inputs = ""
		}
		jobs = append(jobs, job{save(t, m), path, inputs})
	}
	for i, share := range Ask[float64](t, "slopes.py", jobs) {
		if t.Logf("%s: %.4f", filepath.Base(jobs[i].Original), share); !(math.Abs(share-1) <= 0.01) {
			t.Errorf("%s: the loss falls by %.3g times what the gradients predict", jobs[i].Original, share)
		}
	}
}

func TestExportsLowerTheirLoss(t *testing.T) {
	Python(t)
	var jobs []lossJob
	for _, path := range CorpusModels(t, "exports") {
		name := filepath.Base(path)
		if regexp.MustCompile("quant|sklearn|_ort_").MatchString(name) {
			continue
		}
		original := Must(codec.Load(path))
		m, err := runAll(original, "loss add cross-entropy", "optimizer add adamw")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if before, after := checker.Check(original), checker.Check(m); len(after) > len(before) {
			t.Errorf("%s: got the problems %v", name, after)
		}
		Equal(t, Must(codec.Marshal(Must(runAll(m, "training strip")))), Must(codec.Marshal(original)))
		jobs = append(jobs, lossJob{Path: save(t, m), Steps: 10, name: name})
	}
	for i, losses := range Ask[[]float64](t, "losses.py", jobs) {
		first, last := losses[0], losses[len(losses)-1]
		if t.Logf("%s goes from %.3g to %.3g", jobs[i].name, first, last); last > 0.98*first {
			t.Errorf("%s: got %v", jobs[i].name, losses)
		}
	}
}
