package reference_test

import (
	"encoding/json"
	"math"
	"path/filepath"
	"regexp"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

type lossJob struct {
	Path, Batches string
	Steps         int
	name          string
	want          []float64
}

func TestTrainingFollowsPyTorch(t *testing.T) {
	Python(t)
	var recorded struct {
		Curves map[string]struct {
			Commands []string
			Losses   []float64
		}
	}
	OK(t, json.Unmarshal(Read(Path("curves/curves.json")), &recorded))
	var jobs []lossJob
	for name, curve := range recorded.Curves {
		m := Must(runAll(Must(codec.Load(Path("curves/"+name+".onnx"))), curve.Commands...))
		jobs = append(jobs, lossJob{save(t, m), Path("curves/" + name + ".npz"), len(curve.Losses), name, curve.Losses})
	}
	for i, losses := range Ask[[]float64](t, "losses.py", jobs) {
		worst := 0.0
		for step, want := range jobs[i].want {
			worst = max(worst, math.Abs(losses[step]-want)/want)
		}
		if t.Logf("%s goes from %.3g to %.3g, off by at most %.2g", jobs[i].name, losses[0], losses[len(losses)-1], worst); worst > 1e-3 {
			t.Errorf("%s: got %v, want %v", jobs[i].name, losses, jobs[i].want)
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
