//go:build linux

package endtoend_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "onnxtui/internal/dev/fixture"
)

// fakePython returns a program that prints replies of the helper script, and then runs a shell command.
func fakePython(t *testing.T, then string, replies ...string) string {
	t.Helper()
	script := "#!/bin/sh\n"
	if replies != nil {
		script += "cat <<'END'\na wrapper's banner\nonnxtui helper\n" + strings.Join(replies, "\n") + "\nEND\n"
	}
	path := Write(t, "python", []byte(script+then+"\n"))
	OK(t, os.Chmod(path, 0o755))
	return path
}

func ownTemporaryFolder(t *testing.T) string {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	return folder
}

func TestTroubleWithPythonSaysWhatToDo(t *testing.T) {
	const (
		hello = `{"Version": "1.0", "Providers": ["CUDAExecutionProvider", "CPUExecutionProvider"], ` +
			`"KnownProviders": ["DmlExecutionProvider"]}`
		cuda  = `{"Providers": ["CUDAExecutionProvider", "CPUExecutionProvider"]}`
		cpu   = `{"Providers": ["CPUExecutionProvider"]}`
		waits = "cat >/dev/null"
	)
	path, temporary := sketched(t, rectified), ownTemporaryFolder(t)
	for _, c := range []struct {
		python, provider string
		mentions         []string
	}{
		{"no-such-python", "", []string{`"no-such-python"`, "--python"}},
		{fakePython(t, "echo 'SyntaxError: \x1b[2J' >&2; exit 3"), "", []string{"exit status 3", "SyntaxError", "--python"}},
		{
			fakePython(t, "", `{"Error": "x", "Missing": "onnxruntime"}`), "",
			[]string{"no module onnxruntime", "-m pip install onnxruntime"},
		},
		{fakePython(t, "", `{"Error": "ImportError: libcudnn"}`), "", []string{"cannot import", "libcudnn"}},
		{fakePython(t, waits, hello), "warp", []string{`no provider "warp"`, "choose from CUDA, CPU"}},
		{fakePython(t, waits, hello), "dml", []string{"built without DmlExecutionProvider"}},
		{fakePython(t, waits, hello, cpu), "cuda", []string{"could not start CUDAExecutionProvider", "drivers"}},
		{fakePython(t, waits, hello, cuda, `{"Kernels": [{"Provider": "CPUExecutionProvider"}]}`), "CUDA", []string{"takes none of the"}},
		{
			fakePython(t, "echo 'bad pointer' >&2; kill -SEGV $$", hello), "",
			[]string{"segmentation fault", "bad pointer", "built-in engine"},
		},
		{fakePython(t, "kill -KILL $$", hello, cpu), "", []string{"killed", "if memory ran out"}},
		{fakePython(t, "", hello, cpu, "{}", `{"Kind": "tensor", "Elem": 1, "Shape": [1, 2], "Size": 8}`), "", []string{"ended with"}},
	} {
		outcome := Execute(t, "run", path, "--engine", "onnxruntime", "--python", c.python, "--provider", c.provider)
		Contains(t, outcome.Stderr, c.mentions...)
		if outcome.Status != 2 || outcome.Stdout != "" || strings.Count(outcome.Stderr, "\n") != 1 ||
			strings.Contains(outcome.Stderr, "\x1b") {
			t.Errorf("%+v", outcome)
		}
	}
	Equal(t, filesIn(temporary), nil)

	kernels := `{"Kernels": [{"Provider": "CPUExecutionProvider"}, {"Provider": "CUDAExecutionProvider"}]}`
	t.Setenv("ONNXTUI_PYTHON", fakePython(t, waits, hello, cuda, kernels, "{}", `{"Kind": "tensor", "Elem": 1, "Shape": [0, 2]}`))
	Contains(t, Succeed(t, "run", path, "--engine", "onnxruntime", "--provider", "cuda"), "The CPU ran 1 of onnxruntime's 2 kernels")
}

func TestAnOperatorThatTheBuiltinEngineLacksOffersOnnxruntime(t *testing.T) {
	Contains(t, Execute(t, "run", sketched(t, scaled)).Stderr, "Frobnicate", "--engine onnxruntime")
}

func TestOnnxruntimeReportsLikeTheBuiltinEngine(t *testing.T) {
	engine := []string{"--engine", "onnxruntime", "--python", Python(t)}
	path, flags := sketched(t, rectified), []string{"--all", "--profile", "--repeat", "2"}
	ours, theirs := ran(t, path, flags...), ran(t, path, append(flags, engine...)...)
	Equal(t, []any{theirs.Inputs, theirs.Values, theirs.Outputs, theirs.Profile},
		[]any{ours.Inputs, ours.Values, ours.Outputs, ours.Profile})

	refused := Execute(t, append([]string{"run", sketched(t, "ir 99; "+rectified), "--reproducer", t.TempDir()}, engine...)...)
	Equal(t, refused.Status, 1)
	Contains(t, refused.Stdout+refused.Stderr, "was not run", "No reproducer was saved", "refuses the model", "IR version")

	folder := t.TempDir()
	failed := Execute(t, append([]string{"run", sketched(t, misshapen), "--json", "--reproducer", folder}, engine...)...)
	Equal(t, decode[runReport](t, failed.Stdout).Failure.Node, "bad")
	again := Execute(t, append([]string{
		"run", filepath.Join(folder, "model.onnx"), "--inputs", filepath.Join(folder, "test_data_set_0"),
	}, engine...)...)
	Equal(t, again.Stderr, failed.Stderr)
}

func TestPythonImportsNothingFromTheCurrentFolder(t *testing.T) {
	python, path := Python(t), sketched(t, rectified)
	for _, name := range []string{"numpy.py", "json.py", "onnxruntime.py", "sitecustomize.py"} {
		OK(t, os.WriteFile(filepath.Join(filepath.Dir(path), name), []byte("import os; os._exit(9)"), 0o644))
	}
	t.Chdir(filepath.Dir(path))
	t.Setenv("PYTHONPATH", ":.")
	Succeed(t, "run", "model.onnx", "--engine", "onnxruntime", "--python", python)
}

// helpersIn returns the processes that run a script in a folder.
func helpersIn(folder string) (pids []int) {
	for _, path := range Must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if words, _ := os.ReadFile(path); bytes.Contains(words, []byte(folder+"/")) {
			pids = append(pids, Must(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return pids
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that", what)
		}
	}
}

func TestKillingEitherProcessLosesNothingAndLeavesNothing(t *testing.T) {
	python, path, saved := Python(t), sketched(t, endless), Write(t, "values.npz", []byte("old"))
	for _, c := range []struct {
		isChild bool
		signal  syscall.Signal
		mention string
	}{
		{true, syscall.SIGKILL, "signal: killed"},
		{true, syscall.SIGSEGV, "segmentation fault"},
		{false, syscall.SIGINT, "interrupted"},
		{false, syscall.SIGKILL, ""},
	} {
		temporary := ownTemporaryFolder(t)
		var stderr bytes.Buffer
		cmd := Command(t, "run", path, "--engine", "onnxruntime", "--python", python, "--save", saved)
		cmd.Stderr = &stderr
		OK(t, cmd.Start())
		var worker int
		eventually(t, "onnxruntime started", func() bool {
			for _, worker = range helpersIn(temporary) {
				// Only the worker loads the library, and not the process that watches for our end.
				if mapped, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", worker)); bytes.Contains(mapped, []byte("onnxruntime_pybind")) {
					return true
				}
			}
			return false
		})
		if !c.isChild {
			worker = cmd.Process.Pid
		}
		OK(t, syscall.Kill(worker, c.signal))
		Equal(t, cmd.Wait() != nil, true)
		Contains(t, stderr.String(), c.mention)
		eventually(t, "the child and its files were gone", func() bool { return helpersIn(temporary) == nil && filesIn(temporary) == nil })
		Equal(t, string(Read(saved)), "old")
		Equal(t, filesIn(filepath.Dir(path)), []string{"model.onnx"})
	}
}
