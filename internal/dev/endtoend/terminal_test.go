package endtoend_test

import (
	"encoding/base64"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/train"
)

func TestMain(m *testing.M) { WithBinary(m) }

const (
	enter = "\r"
	ctrlS = "\x13"
	ctrlZ = "\x1a"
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
	term.Type("5").Shows("schema version")
	term.Type("6alicense\tMIT"+enter).Shows("license", "MIT", "●")
	term.Type("7o").Shows("● AdamW", "must then also feed")
	term.Type("\t0.01" + enter).Shows("Each run")
	term.Type("s\t500").Shows("CosineAnnealingLR", "step 500")
	term.Type(enter).Shows("Added the scheduler")
	term.Type(ctrlS).Shows("Use a new name")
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
	Contains(t, term.Written(), "]52;c;"+base64.StdEncoding.EncodeToString([]byte("/stem/Constant")))
}

func TestSuspendingGoesToTheShellAndBack(t *testing.T) {
	shell := exec.CommandContext(t.Context(), "sh", "-mc", `"$0" --demo; echo stopped; read line; fg`, Command(t).Path)
	term := Start(t, 80, 24, shell).Shows("tiny-vit").Type(":meta set kept yes\r").Shows("●").Type(ctrlZ).Shows("stopped")
	_, alternate := term.Screen()
	Equal(t, alternate, false)
	Equal(t, term.Type("\n").Shows("tiny-vit ●").Type("6").Shows("kept").Type("qd").Ends(), 0)
}

func TestSuspendingWithoutAShellIsRefused(t *testing.T) {
	Launch(t, 80, 24, "--demo").Shows("tiny-vit").Type(ctrlZ).Shows("no shell").Type("q").Ends()
}

func TestPlainTerminalsGetOnlyWhatTheyCanShow(t *testing.T) {
	const colour = `\x1b\[(\d+;)*[349][0-8]\b[\d;]*m`
	for setting, unwanted := range map[string]string{
		"NO_COLOR=1":   colour,
		"NO_COLOR=yes": colour,
		"NO_COLOR=0":   colour,
		"TERM=linux":   `[34]8;[25];`,
		"TERM=screen":  `[34]8;2;`,
	} {
		cmd := Command(t, "--demo")
		cmd.Env = []string{"COLORTERM=", setting}
		term := Start(t, 80, 24, cmd).Shows("tiny-vit").Type("3").Shows("conv1 496")
		Equal(t, term.Type("q").Ends(), 0)
		Equal(t, setting+regexp.MustCompile(unwanted).FindString(term.Written()), setting)
	}
}

func TestADumbTerminalGetsTheDescription(t *testing.T) {
	cmd := Command(t, "--demo")
	cmd.Env = []string{"TERM=dumb"}
	term := Start(t, 100, 60, cmd)
	Equal(t, term.Ends(), 0)
	Contains(t, term.Written(), "Conv")
	Equal(t, strings.Contains(term.Written(), "\x1b"), false)
}

func TestAClosedPipeEndsTheProgramQuietly(t *testing.T) {
	reader, writer, err := os.Pipe()
	OK(t, errors.Join(err, reader.Close()))
	defer writer.Close()
	var stderr strings.Builder
	cmd := Command(t, "shapes", Path("mlp_ts.onnx"))
	cmd.Stdout, cmd.Stderr = writer, &stderr
	Refused(t, cmd.Run(), "broken pipe")
	Equal(t, stderr.String(), "")
}
