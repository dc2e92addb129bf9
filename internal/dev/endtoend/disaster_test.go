package endtoend_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func keysOf(path string) (keys []string) {
	for _, e := range Must(codec.Load(path)).Metadata() {
		keys = append(keys, e.Key)
	}
	return keys
}

func TestEditsOutliveAKillAndAHangUp(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGHUP} {
		path := Copy(t, "mlp_ts.onnx")
		term := Launch(t, 100, 30, path).Shows("Gemm").Type(":meta set kept 1" + enter + ":meta set undone 2" + enter + "u").Shows("Undid")
		OK(t, term.Process.Signal(signal))
		term.Ends()
		Equal(t, Read(path), Read(Path("mlp_ts.onnx")))

		term = Launch(t, 100, 30, path).Shows("Recover edits?", `"kept"`).Type(enter).Shows("Recovered 1 edit").Type("\x12").Shows("Redid")
		Equal(t, term.Type(ctrlS).Shows("Saved").Type("q").Ends(), 0)
		Equal(t, keysOf(path), []string{"kept", "undone"})
		Equal(t, Launch(t, 100, 30, path).Shows("Gemm").Type("q").Ends(), 0)
	}
}

const large = "input x f32[1]; weight w f32[32000000]; y = Add x w; output y f32[32000000]"

func TestAKillDuringASaveLeavesAWholeModelAndTheEdits(t *testing.T) {
	path := sketched(t, large)
	before := Read(path)
	term := Launch(t, 100, 30, path).Shows("Inputs").Type(":meta set a b" + enter).Shows("●").Type(ctrlS)
	for started := false; !started; {
		screen, _ := term.Screen()
		started = len(Must(os.ReadDir(filepath.Dir(path)))) > 1 || bytes.Contains([]byte(screen), []byte("aving")) || len(keysOf(path)) > 0
	}
	OK(t, term.Process.Kill())
	term.Ends()
	if bytes.Equal(Read(path), before) {
		Launch(t, 100, 30, path).Shows("Recover edits?").Type(enter + ctrlS).Shows("Saved").Type("q").Ends()
	}
	Equal(t, keysOf(path), []string{"a"})
	Equal(t, bytes.HasPrefix(Read(path), before), true)
}

func TestAFullDiskLeavesTheOldModel(t *testing.T) {
	path := sketched(t, "weight w f32[100000]; output w f32[100000]")
	before := Read(path)
	// A limit on the size of files fails a write as a full disk does, and needs no privilege.
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -f 100; exec "$@"`, "sh"},
		Command(t, "edit", path, "--in-place", "-e", "meta set a b").Args...)...)
	out, _ := cmd.CombinedOutput()
	Equal(t, cmd.ProcessState.ExitCode(), 1)
	Contains(t, string(out), "file too large")
	Equal(t, Read(path), before)
	Equal(t, len(Must(os.ReadDir(filepath.Dir(path)))), 1)
}

func TestAFileThatIsExportedAgainIsNoticedAndReplayedOn(t *testing.T) {
	path := Copy(t, "mlp_ts.onnx")
	term := Launch(t, 120, 30, path).Shows("Gemm").Type(":meta set a b" + enter).Shows("●")
	OK(t, os.WriteFile(path, Read(Path("cnn_ts_fp16.onnx")), 0o644))
	term.Shows("changed on disk", "R reload").Type("R").Shows("replayed 1 edit", "Conv")
	Equal(t, term.Type(ctrlS).Shows("Saved").Type("q").Ends(), 0)
	Equal(t, Must(codec.Load(path)).Metadata(), []model.Entry{{Key: "a", Value: "b"}})
}

func TestTheSecondOfTwoCopiesCannotOverwriteTheFirst(t *testing.T) {
	path := Copy(t, "mlp_ts.onnx")
	first := Launch(t, 120, 30, path).Shows("Gemm").Type(":meta set first 1" + enter).Shows("●")
	second := Launch(t, 120, 30, path).Shows("Gemm").Type(":meta set second 2" + enter).Shows("●")
	first.Type(ctrlS).Shows("Saved").Type("q").Ends()
	second.Type(ctrlS).Shows("Changed on disk").Type("r" + ctrlS).Shows("Saved").Type("q").Ends()
	Equal(t, keysOf(path), []string{"first", "second"})
}

func TestDiffHasAStatusAndJSON(t *testing.T) {
	Contains(t, Succeed(t, "diff", Path("mlp_ts.onnx"), Copy(t, "mlp_ts.onnx")), "no differences")
	got := Execute(t, "diff", "--json", sketched(t, "weight w f32[1] 1"), sketched(t, "weight w f32[1] 3"))
	Equal(t, got.Status, 1)
	Contains(t, got.Stdout, `"kind":"changed","part":"weight","name":"w"`, `"largest_difference":2`)
}

func TestEditsInPlaceAtTheSameMomentAreNeverLost(t *testing.T) {
	for range 200 {
		path, editors := Copy(t, "mlp_ts.onnx"), map[string]*exec.Cmd{}
		for _, key := range []string{"first", "second"} {
			editors[key] = Command(t, "edit", path, "--in-place", "-e", "meta set "+key+" 1")
			OK(t, editors[key].Start())
		}
		var saved []string
		for key, cmd := range editors {
			if cmd.Wait() == nil {
				saved = append(saved, key)
			}
		}
		if kept := keysOf(path); len(saved) == 0 || !slices.Equal(slices.Sorted(slices.Values(kept)), slices.Sorted(slices.Values(saved))) {
			t.Fatalf("the edits %q exited with 0, and the file has %q", saved, kept)
		}
		Equal(t, len(Must(os.ReadDir(filepath.Dir(path)))), 1)
	}
}

func TestTheInterfaceAndAnEditTakeTurnsToSave(t *testing.T) {
	path := Copy(t, "mlp_ts.onnx")
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	OK(t, lock.Lock())
	term := Launch(t, 120, 30, path).Shows("Gemm").Type(":meta set interface 1" + enter).Shows("●").Type(ctrlS)
	edit := Command(t, "edit", path, "--in-place", "-e", "meta set edit 1")
	OK(t, edit.Start())
	for len(Must(os.ReadDir(filepath.Dir(path)))) < 3 { // until both have written their temporary files
		if len(keysOf(path)) > 0 {
			t.Fatal("a save did not wait for the lock")
		}
	}
	OK(t, lock.Close())
	if edit.Wait() == nil {
		term.Shows("Changed on disk").Type("r" + ctrlS)
	} else {
		Equal(t, edit.ProcessState.ExitCode(), 1)
	}
	Equal(t, term.Shows("Saved").Type("q").Ends(), 0)
	Equal(t, keysOf(path), map[bool][]string{true: {"edit", "interface"}, false: {"interface"}}[edit.ProcessState.Success()])
}
