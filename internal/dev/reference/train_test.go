package reference_test

import (
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/train"
)

func save(t *testing.T, m *model.Model) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	OK(t, codec.Save(m, path))
	return path
}

func runAll(m *model.Model, lines ...string) (*model.Model, error) {
	for _, text := range lines {
		result, err := Must(command.Edits().Parse(text)).Run(m)
		if err != nil {
			return nil, err
		}
		m = result.Model
	}
	return m, nil
}

func TestExportsTrainAndStripBack(t *testing.T) {
	Python(t)
	type job struct {
		Original, Trained, Stripped string
		state                       int
	}
	var jobs []job
	for _, path := range CorpusModels(t, "exports") {
		if name := filepath.Base(path); strings.Contains(name, "quant") || strings.HasPrefix(name, "sklearn") {
			continue
		}
		m := Must(train.AddOptimizer(Must(codec.Load(path)), Must(train.NewOptimizer("adamw")))).Model
		trained := save(t, Must(train.AddScheduler(m, Must(train.NewScheduler("cosine")))).Model)
		stripped := save(t, Must(train.Strip(Must(codec.Load(trained)))).Model)
		jobs = append(jobs, job{path, trained, stripped, len(Must(train.Read(m)).State())})
	}
	type answer struct {
		StateMoved int
		Finite     bool
	}
	for i, got := range Ask[answer](t, "train_and_strip.py", jobs) {
		if !got.Finite || got.StateMoved != jobs[i].state {
			t.Errorf("%s: got %+v, want all %d of the state to move", jobs[i].Original, got, jobs[i].state)
		}
	}
	t.Logf("%d exports", len(jobs))
}
