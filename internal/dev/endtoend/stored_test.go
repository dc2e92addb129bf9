package endtoend_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/train"
)

// inStoredData moves the test to a copy of a folder of stored files.
func inStoredData(t *testing.T, name string) {
	t.Helper()
	folder := Must(filepath.EvalSymlinks(t.TempDir()))
	OK(t, os.CopyFS(folder, os.DirFS(Path("stored/"+name))))
	t.Chdir(folder)
}

// wantSameTraining compares the settings and the inference models. The training nodes themselves may improve.
func wantSameTraining(t *testing.T, got, want string) {
	t.Helper()
	describe := func(path string) (settings string, stripped []byte) {
		m := Must(codec.Load(path))
		setup := Must(train.Read(m))
		settings = fmt.Sprint(Succeed(t, "config", path), setup.Objective.Type(), m.Graph().Inputs(), m.Graph().Outputs())
		return settings, Must(codec.Marshal(Must(train.Strip(m)).Model))
	}
	gotSettings, gotModel := describe(got)
	wantSettings, wantModel := describe(want)
	Equal(t, gotSettings, wantSettings)
	Equal(t, gotModel, wantModel)
}

func TestAStoredTrainingModelOpensWhole(t *testing.T) {
	for folder, settings := range map[string][]string{
		"0.1.0":      {"adamw lr=0.002 beta1=0.8 beta2=0.95 eps=1e-08 weight_decay=0.05, on 4 weights", "cosine t_max=500 eta_min=1e-05"},
		"training-2": {"amsgrad=true maximize=true max_grad_norm=1.5, on 4 weights", "cosine-restarts t_0=20 t_mult=2 eta_min=0"},
	} {
		t.Run(folder, func(t *testing.T) {
			inStoredData(t, folder)
			Contains(t, Succeed(t, "info", "train.onnx"), append(settings, "cross-entropy, of output and target")...)
			Succeed(t, "check", "train.onnx")
			Equal(t, Succeed(t, "config", "train.onnx"), string(Read("optimizer.json")))
			Succeed(t, "convert", "train.onnx", "copy.onnx")
			Equal(t, Read("copy.onnx"), Read("train.onnx"))
			Succeed(t, "edit", "train.onnx", "-o", "stripped.onnx", "-e", "training strip")
			Equal(t, Read("stripped.onnx"), Read("model.onnx"))
			Succeed(t, "edit", "train.onnx", "-o", "again.onnx", "-e", "optimizer set lr=1", "-e", "optimizer set lr=0.002")
			wantSameTraining(t, "again.onnx", "train.onnx")
		})
	}
}

func TestAStoredConfigurationGivesTheSameOptimizer(t *testing.T) {
	for _, folder := range []string{"0.1.0", "training-2"} {
		t.Run(folder, func(t *testing.T) {
			inStoredData(t, folder)
			Succeed(t, "edit", "model.onnx", "-o", "out.onnx", "-e", "loss add cross-entropy", "-e", "optimizer add config=optimizer.json")
			wantSameTraining(t, "out.onnx", "train.onnx")
		})
	}
}

func TestAStoredScriptGivesTheSameModel(t *testing.T) {
	inStoredData(t, "0.1.0")
	Succeed(t, "edit", "model.onnx", "-o", "out.onnx", "-f", "edits.txt")
	wantSameTraining(t, "out.onnx", "edited.onnx")
}

func TestAStoredJournalGivesTheSameModel(t *testing.T) {
	inStoredData(t, "0.1.0")
	state, stamped := t.TempDir(), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	t.Setenv("XDG_STATE_HOME", state)
	sum := sha256.Sum256([]byte(Must(filepath.Abs("model.onnx"))))
	OK(t, os.CopyFS(filepath.Join(state, "onnxtui", "recovery", fmt.Sprintf("%x-1", sum[:12])), os.DirFS("journal")))
	OK(t, os.Chtimes("model.onnx", stamped, stamped))
	for _, copied := range []string{"bias.npy", "optimizer.json"} {
		OK(t, os.Remove(copied))
	}
	term := Launch(t, 120, 40, "model.onnx").Shows("Recover edits?").Type(enter).Shows("Recovered 10 edits").Type("\x12").Shows("Redid")
	Equal(t, term.Type(":save out.onnx"+enter).Shows("Saved").Type("q").Ends(), 0)
	wantSameTraining(t, "out.onnx", "edited.onnx")
}
