package endtoend_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/onnxpb"
)

type runValue struct {
	Name, Type, Source string
	Shape              []int
	Min, Max, Mean     float64
	NaN, Inf           int
}

type runReport struct {
	Inputs, Outputs, Values []runValue
	Seconds                 float64
	Profile                 []struct {
		Node, Op string
		Calls    int
	}
	Failure   *struct{ Node, Message string }
	NonFinite *struct{ Node, Value, Message string } `json:"non_finite"`
	Notes     []string
}

func ran(t *testing.T, path string, args ...string) runReport {
	t.Helper()
	return decode[runReport](t, Succeed(t, append([]string{"run", path, "--json"}, args...)...))
}

func namesOf(values []runValue) (names []string) {
	for _, v := range values {
		names = append(names, v.Name)
	}
	return names
}

func filesIn(folder string) (names []string) {
	for _, entry := range Must(os.ReadDir(folder)) {
		names = append(names, entry.Name())
	}
	return names
}

const (
	rectified = "input x f32[batch,2]; r = Relu x name=relu; y = Neg r; output y f32[batch,2]"
	misshapen = "input x f32[2,3]; weight s i64[1] 7; r = Relu x; y = Reshape r s name=bad; output r f32[2,3]; output y f32[?]"
	endless   = `input x f32[2]; weight n i64[] 1000000000000
		graph body {; input i i64[]; input c bool[]; input s f32[2]; d = Identity c; u = Neg s; output d bool[]; output u f32[2]; }
		y = Loop n _ x body=@body; output y f32[2]`
)

func TestRunHasTheFixedKeys(t *testing.T) {
	got := decode[map[string]any](t, Succeed(t, "run", sketched(t, rectified), "--input", "x=-1,0,2,2", "--json"))
	if seconds, _ := got["seconds"].(float64); seconds <= 0 {
		t.Errorf("the run took %v seconds", got["seconds"])
	}
	delete(got, "seconds")
	Equal(t, got, decode[map[string]any](t, `{"engine": "builtin",
		"inputs": [{"name": "x", "type": "float32", "shape": [2, 2], "source": "-1,0,2,2"}],
		"outputs": [{"name": "y", "type": "float32", "shape": [2, 2], "min": -2, "max": 0,
			"mean": -1, "std": 1, "zeros": 2, "nan": 0, "inf": 0}],
		"values": [], "profile": [], "failure": null, "non_finite": null, "notes": []}`))
}

func TestRunReportsEveryValueAndTimesEveryNode(t *testing.T) {
	report := ran(t, sketched(t, rectified), "--all", "--profile", "--repeat", "3")
	Equal(t, namesOf(report.Values), []string{"x", "r", "y"})
	Equal(t, fmt.Sprint(report.Profile), "[{relu Relu 1} {@1 Neg 1}]")
	looped := sketched(t, strings.Replace(endless, "1000000000000", "3", 1))
	Equal(t, fmt.Sprint(ran(t, looped, "--profile").Profile), "[{@0/body/@0 Identity 3} {@0/body/@1 Neg 3} {@0 Loop 1}]")
	Contains(t, Succeed(t, "run", looped, "--profile", "--repeat", "2"), "the median of 2 runs", "Slowest nodes", "3 calls")
}

func TestAFailedRunNamesTheNodeAndKeepsWhatCameBefore(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "values.npz")
	outcome := Execute(t, "run", sketched(t, misshapen), "--json", "--all", "--save", saved)
	report := decode[runReport](t, outcome.Stdout)
	Equal(t, outcome.Status, 1)
	Equal(t, report.Failure.Node, "bad")
	Equal(t, namesOf(report.Outputs), []string{"r"})
	Contains(t, outcome.Stderr, report.Failure.Message, "[7]")
	Equal(t, ran(t, sketched(t, "input r f32[2,3]; output r f32[2,3]"), "--inputs", saved).Outputs, report.Outputs)
}

func TestOnlyStrictFailsOnNaN(t *testing.T) {
	path := sketched(t, "input x f32[2]; y = Log x name=log; output y f32[2]")
	Contains(t, Succeed(t, "run", path, "--input", "x=-3,1"), "NaN in 1 output", `Log "log" gives NaN`, "down to -3")
	Equal(t, fmt.Sprint(*ran(t, path, "--input", "x=0,1").NonFinite), `{log y Log "log" gives -inf: its input has 1 zero}`)
	for values, status := range map[string]int{"-3,1": 1, "0,1": 1, "2,1": 0} {
		Equal(t, Execute(t, "run", path, "--strict", "--input", "x="+values).Status, status)
	}
}

func TestMemoryIsRefusedWithTheNodeAndTheSize(t *testing.T) {
	path := sketched(t, "input x f32[n]; weight s i64[2] 1000000 16; y = Expand x s name=grow; output y f32[?,?]")
	for mention, args := range map[string][]string{
		`"grow"`:  {"--dim", "n=16", "--memory", "1MiB"},
		"3.6 TiB": {"--dim", "n=1000000000000"},
	} {
		outcome := Execute(t, append([]string{"run", path}, args...)...)
		Equal(t, outcome.Status, 1)
		Contains(t, outcome.Stderr, mention, "--memory")
	}
}

func TestRunRefusesBadInputsWithBothSides(t *testing.T) {
	path := sketched(t, "input x f32[batch,2]; input ids i64[batch]; output x f32[batch,2]")
	other := filepath.Join(t.TempDir(), "other.npz")
	Succeed(t, "run", sketched(t, "input x f32[2,5]; output x f32[2,5]"), "--save", other)
	for args, mentions := range map[string][]string{
		"--inputs " + other:                   {"float32[2,5]", "float32[batch,2]"},
		"--input id=1":                        {`no input "id"`, `"ids"`},
		"--input x=1,2,3":                     {"3 elements", "float32[batch,2]"},
		"--input ids=1.5":                     {"1.5", "int64"},
		"--input x=1e39":                      {"float32"},
		"--input x=absent.npy":                {"absent.npy"},
		"--input x=zero":                      {`"zeros"`},
		"--input x=ones --input x=ones":       {"twice"},
		"--inputs " + path:                    {"not a whole .npz"},
		"--inputs " + t.TempDir():             {"input_0.pb"},
		"--dim bacth=2":                       {`"batch"`},
		"--engine tensorrt":                   {"builtin and onnxruntime"},
		"--provider CUDA":                     {"--engine onnxruntime"},
		"--repeat 0":                          {"--repeat"},
		"--around @0":                         {"--reproducer"},
		"--reproducer absent --around nobody": {"--around", `"nobody"`},
		"--threads -1":                        {"--threads"},
		"--memory lots":                       {"512MiB"},
		"--save " + path:                      {"neither"},
	} {
		outcome := Execute(t, append([]string{"run", path}, strings.Fields(args)...)...)
		Contains(t, outcome.Stderr, mentions...)
		if outcome.Status != 2 || outcome.Stdout != "" || strings.Count(outcome.Stderr, "\n") != 1 {
			t.Errorf("%s: %+v", args, outcome)
		}
	}
}

func TestASavedFolderRunsAgainAndIsNeverItsOwnTarget(t *testing.T) {
	path, folder := Path("awkward_names.onnx"), filepath.Join(t.TempDir(), "case")
	OK(t, os.Mkdir(folder, 0o755))
	for _, name := range []string{"output_9.pb", "notes.txt"} {
		OK(t, os.WriteFile(filepath.Join(folder, name), nil, 0o644))
	}
	first := ran(t, path, "--seed", "5", "--save", folder)
	Equal(t, ran(t, path, "--inputs", folder).Outputs, first.Outputs)
	Equal(t, len(filesIn(folder)), 1+len(first.Inputs)+len(first.Outputs))
	Equal(t, slices.Contains(filesIn(folder), "notes.txt"), true)
	Contains(t, Execute(t, "run", path, "--inputs", folder, "--save", folder).Stderr, "would replace")
}

func TestTheSeedChoosesTheInputsAndTheThreadsChooseNothing(t *testing.T) {
	path := sketched(t, rectified)
	values := func(args ...string) []runValue {
		return ran(t, path, append(args, "--all", "--dim", "batch=100001")...).Values
	}
	Equal(t, values("--seed", "7", "--threads", "1"), values("--seed", "7", "--threads", "3"))
	if values("--seed", "7")[0].Mean == values("--seed", "8")[0].Mean {
		t.Error("two seeds gave the same input")
	}
}

func TestRepeatingAndWatchingChangeNoSavedOutput(t *testing.T) {
	path := sketched(t, "input x f32[64,512]; a = Relu x; y = Neg a; b = Exp y; z = Add b a; output y f32[64,512]; output z f32[64,512]")
	saved := func(args ...string) []string {
		folder := t.TempDir()
		ran(t, path, append(args, "--save", folder)...)
		return []string{string(Read(filepath.Join(folder, "output_0.pb"))), string(Read(filepath.Join(folder, "output_1.pb")))}
	}
	if plain := saved(); !slices.Equal(saved("--repeat", "3"), plain) || !slices.Equal(saved("--all", "--profile"), plain) {
		t.Error("the saved outputs differ")
	}
}

func TestAClassifierShowsItsLabels(t *testing.T) {
	for _, labels := range []string{
		`{0: 'cat', 1: "dog's \x1b", 2: 'eel'}`, `["cat", "dog's \u001b", "eel"]`, `{"2": "eel", "1": "dog's \u001b", "0": "cat"}`,
		`{"cat": 0, "eel": 2, "dog's \u001b": 1}`, "cat, dog's \x1b, eel", "cat\r\ndog's \x1b\r\neel\r\n",
	} {
		root := SketchProto("input x f32[1,3]; y = Identity x; output y f32[1,3]")
		root.MetadataProps = []*onnxpb.StringStringEntryProto{{Key: new("labels"), Value: &labels}}
		out := Succeed(t, "run", Write(t, "model.onnx", Must(proto.Marshal(root))), "--input", "x=2,3,1")
		Contains(t, out, "Top classes in y\n  #1  3  dog's \\x1b\n  #0  2  cat\n  #2  1  eel\n")
	}
}

func TestCtrlCStopsARunAndKeepsTheOldFile(t *testing.T) {
	saved := Write(t, "values.npz", []byte("old"))
	terminal := Launch(t, 80, 24, "run", sketched(t, endless), "--all", "--save", saved).Shows("Running", "0%", "ctrl+c stops")
	Equal(t, terminal.Type("\x03").Shows("interrupted; nothing was saved").Ends(), 1)
	Equal(t, string(Read(saved)), "old")
	Equal(t, filesIn(filepath.Dir(saved)), []string{"values.npz"})
}

func TestCtrlCStopsAScriptAndKeepsTheModel(t *testing.T) {
	var chain strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&chain, "v%d = Relu v%d\n", i+1, i)
	}
	path := sketched(t, "input v0 f32[2]; output v20000 f32[2]\n"+chain.String())
	before, script := Read(path), Write(t, "edits.txt", []byte("meta set a b\n"+strings.Repeat("fix\n", 100_000)))
	terminal := Launch(t, 80, 24, "edit", path, "--in-place", "-f", script).Shows("Editing", "%")
	Equal(t, terminal.Type("\x03").Shows("interrupted; nothing was saved").Ends(), 1)
	Equal(t, Read(path), before)
}

func TestTheExamplesOfRunningRun(t *testing.T) {
	folder := t.TempDir()
	OK(t, os.WriteFile(filepath.Join(folder, "model.onnx"), Read(Path("mlp_ts.onnx")), 0o644))
	Contains(t, follow(t, "docs/running.md", folder), "generated", "Slowest nodes", "values.npz")
}

func realModels(t *testing.T) []string {
	t.Helper()
	return append(CorpusModels(t, "exports"), CorpusModels(t, "architectures")...)
}

func TestRealModelsRunWithNoArguments(t *testing.T) {
	for _, path := range realModels(t) {
		if outcome := Execute(t, "run", path, "--strict"); outcome.Status != 0 {
			t.Errorf("%s: %+v", filepath.Base(path), outcome)
		}
	}
}

func TestAReproducerIsSavedAroundTheNodeToBlame(t *testing.T) {
	path := sketched(t, "input x f32[2]; a = Abs x; n = Neg a name=neg; l = Log n name=log; y = Relu l; output y f32[2]")
	folder := filepath.Join(t.TempDir(), "bug")
	first := ran(t, path, "--reproducer", folder)
	Contains(t, strings.Join(first.Notes, " "), `Saved 3 nodes around Log "log"`)
	data := filepath.Join(folder, "test_data_set_0")
	Equal(t, filesIn(data), []string{"input_0.pb", "output_0.pb", "output_1.pb"})
	Equal(t, ran(t, filepath.Join(folder, "model.onnx"), "--inputs", data).NonFinite, first.NonFinite)
	Contains(t, Execute(t, "run", path, "--reproducer", folder).Stderr, "already exists")
	Contains(t, Succeed(t, "run", path, "--reproducer", folder+"2", "--around", "neg", "--levels", "0"),
		`1 node around Neg "neg"`, "are finite")

	late := Execute(t, "run", sketched(t, misshapen+"; z = Neg y name=late"), "--reproducer", folder+"3", "--around", "late")
	Equal(t, late.Status, 1)
	Contains(t, late.Stderr, `no reproducer was saved: Neg "late" did not run`)
	Equal(t, filesIn(filepath.Dir(folder)), []string{"bug", "bug2"})
}
