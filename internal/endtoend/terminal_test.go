package endtoend_test

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/fixture"
	"onnxtui/model/train"
)

func TestMain(m *testing.M) { WithBinary(m) }

const (
	enter = "\r"
	ctrlS = "\x13"
)

// trainByHand browses a model, gives it a licence, AdamW and a cosine schedule
// through the forms, and saves it under the name that is offered.
func trainByHand(t *testing.T) (original, saved string) {
	t.Helper()
	original = Copy(t, "mlp_ts.onnx")
	term := Launch(t, 80, 24, original).Shows("mlp_ts.onnx", "Inputs", "Gemm")
	term.Type("2j").Shows("Gemm", "A ◆ input")
	term.Type("l").Shows("X ← Gemm")
	term.Type("3").Shows("┃ Relu")
	term.Type("4").Shows("First values")
	term.Type("5").Shows("version in force")
	term.Type("6alicense\tMIT"+enter).Shows("license", "MIT", "●")
	term.Type("7o").Shows("● AdamW", "must then also feed")
	term.Type("\t0.01" + enter).Shows("Each run")
	term.Type("s\t500").Shows("CosineAnnealingLR", "step 500")
	term.Type(enter).Shows("Added the scheduler")
	term.Type(ctrlS).Shows("keeps the original")
	term.Type(enter).Shows("Saved")
	Equal(t, term.Type("q").Ends(), 0)
	return original, filepath.Join(filepath.Dir(original), "mlp_ts.train.onnx")
}

func TestTheMainStory(t *testing.T) {
	original, saved := trainByHand(t)
	Equal(t, Read(original), Read(Path("mlp_ts.onnx")))

	setup := Must(train.Read(Must(codec.Load(saved))))
	Contains(t, setup.Optimizer.String()+setup.Scheduler.String(), "adamw lr=0.01 ", "cosine t_max=500")
	Launch(t, 160, 48, saved).Type("7").Shows("AdamW", "CosineAnnealingLR", "step 500")

	// Taking the edits back shows that nothing else moved.
	Succeed(t, "edit", saved, "--in-place", "-e", "training strip", "-e", "meta delete license")
	Equal(t, Read(saved), Read(original))
}

func TestTheStorysModelTrainsInTheRuntime(t *testing.T) {
	Python(t)
	_, saved := trainByHand(t)
	weight := train.Candidates(Must(codec.Load(saved)))[0]
	gradient := make([]float64, weight.Data.Len())
	gradient[0] = 1
	type trace struct{ Weights [][]float64 }
	got := Ask[trace](t, "train_steps.py", []map[string]any{{"Path": saved, "Weight": weight.Name, "Gradients": [][]float64{gradient}}})[0]
	before := Must(weight.Data.Floats(1))[0]
	if want := before*(1-0.01*0.01) - 0.01; got.Weights[0][0] < want-1e-6 || got.Weights[0][0] > want+1e-6 {
		t.Errorf("one step took the weight from %g to %g, want %g", before, got.Weights[0][0], want)
	}
}

func TestAFileThatIsNoModelLeavesTheTerminalAlone(t *testing.T) {
	term := Launch(t, 200, 24, Write(t, "half.onnx", []byte("<html></html>")))
	Equal(t, term.Ends(), 2)
	if _, alternate := term.Screen(); alternate || strings.Count(term.Written(), "\n") != 1 {
		t.Errorf("the program wrote %q", term.Written())
	}
}

func TestASignalGivesTheTerminalBack(t *testing.T) {
	term := Launch(t, 80, 24, "--demo").Shows("tiny-vit")
	OK(t, term.Process.Signal(syscall.SIGTERM))
	term.Ends()
	_, alternate := term.Screen()
	Equal(t, alternate, false)
}

func TestCopyingReachesTheTerminalsClipboard(t *testing.T) {
	term := Launch(t, 80, 24, "--demo").Shows("tiny-vit").Type("2jy").Shows("Copied")
	term.Type("q").Ends()
	Contains(t, term.Written(), "]52;c;"+base64.StdEncoding.EncodeToString([]byte("/stem/conv1/Conv")))
}
