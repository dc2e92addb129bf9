//go:build unix

package bench_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "onnxtui/internal/dev/fixture"
)

var networks = []string{"resnet50", "bert_base", "mobilenet_v2"}

// session makes an onnxruntime session of argv[1] on two threads, with the inputs in argv[2].
const session = `import numpy, onnxruntime, time
from sys import argv
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 2
session, inputs = onnxruntime.InferenceSession(argv[1], options), dict(numpy.load(argv[2]))
session.run(None, inputs)
`

const repeats = "20"

const repeating = session + `times = []
for _ in range(` + repeats + `):
    start = time.perf_counter()
    session.run(None, inputs)
    times.append(time.perf_counter() - start)
print('{"seconds": %f}' % numpy.median(times))`

func inputsOf(model string) string { return strings.TrimSuffix(model, ".onnx") + ".npz" }

func running(b *testing.B, name string, flags ...string) func() *exec.Cmd {
	path := Workload(b, name)
	return func() *exec.Cmd {
		return Command(b, append([]string{"run", path, "--inputs", inputsOf(path), "--threads", "2", "--json"}, flags...)...)
	}
}

func onnxruntime(b *testing.B, name, code string) func() *exec.Cmd {
	path := Workload(b, name)
	return func() *exec.Cmd { return exec.CommandContext(b.Context(), Python(b), "-c", code, path, inputsOf(path)) }
}

// selfTimed is like [process] for a command that prints the time of its runs.
func selfTimed(b *testing.B, command func() *exec.Cmd) job {
	return func() (time.Duration, float64) {
		var report struct{ Seconds float64 }
		cmd := command()
		OK(b, json.Unmarshal(Must(cmd.Output()), &report))
		return time.Duration(report.Seconds * float64(time.Second)), peakMemory(cmd.ProcessState)
	}
}

func BenchmarkColdRun(b *testing.B) {
	for _, name := range append(networks, "heavy") {
		b.Run(name, func(b *testing.B) {
			compare(b, process(b, running(b, name)), process(b, onnxruntime(b, name, session)))
		})
	}
}

func BenchmarkWarmRun(b *testing.B) {
	for _, name := range networks {
		b.Run(name, func(b *testing.B) {
			compare(b, selfTimed(b, running(b, name, "--repeat", repeats)), selfTimed(b, onnxruntime(b, name, repeating)))
		})
	}
}

// BenchmarkRunWithAll has for its peer a plain run.
func BenchmarkRunWithAll(b *testing.B) {
	for _, name := range append(networks, "heavy") {
		b.Run(name, func(b *testing.B) { compare(b, process(b, running(b, name, "--all")), process(b, running(b, name))) })
	}
}

// BenchmarkRunInTheInterface is from the start to the end of a run, and has for its peer the subcommand with every value's statistics.
func BenchmarkRunInTheInterface(b *testing.B) {
	for _, name := range []string{"heavy", "deep"} {
		b.Run(name, func(b *testing.B) {
			path := Workload(b, name)
			compare(b, func() (time.Duration, float64) {
				start := time.Now()
				term := Launch(b, 160, 48, path).Shows("quit").Type("r").Shows("ran in", "largest |value|")
				took := time.Since(start)
				term.Type("q").Ends()
				return took, peakMemory(term.ProcessState)
			}, ours(b, "run", path, "--all"))
		})
	}
}
