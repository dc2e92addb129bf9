//go:build unix

package bench_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "onnxtui/internal/dev/fixture"
)

const load = "onnx.load(argv[1])"

func BenchmarkInfo(b *testing.B) {
	for _, name := range []string{"heavy", "deep", "deep1m", "constants", "typed"} {
		b.Run(name, func(b *testing.B) {
			path := Workload(b, name)
			compare(b, ours(b, "info", path), python(b, load, path))
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, name := range []string{"heavy", "deep"} {
		b.Run(name, func(b *testing.B) {
			path := Workload(b, name)
			compare(b, ours(b, "check", path), python(b, "onnx.checker.check_model(argv[1], full_check=True)", path))
		})
	}
}

func BenchmarkWeights(b *testing.B) {
	const withNumpy = `for t in onnx.load(argv[1]).graph.initializer:
    a = onnx.numpy_helper.to_array(t)
    a.min(), a.max(), a.mean(), a.std(), numpy.isnan(a).sum()`
	path := Workload(b, "heavy")
	b.Run("numpy", func(b *testing.B) { compare(b, ours(b, "weights", path), python(b, withNumpy, path)) })
	b.Run("reading", func(b *testing.B) {
		compare(b, ours(b, "weights", path), process(b, func() *exec.Cmd { return exec.CommandContext(b.Context(), "cat", path) }))
	})
}

func BenchmarkFirstFrame(b *testing.B) {
	path := Workload(b, "heavy")
	compare(b, func() (time.Duration, float64) {
		start := time.Now()
		term := Launch(b, 160, 48, path).Shows("Largest weights", "LayerNormalization", "quit")
		took := time.Since(start)
		term.Shows("Cost per run").Type("q").Ends()
		return took, peakMemory(term.ProcessState)
	}, python(b, load, path))
}

func BenchmarkEditAndSave(b *testing.B) {
	path, out := Workload(b, "heavy"), filepath.Join(b.TempDir(), "out.onnx")
	removing := func(j job) job {
		return func() (time.Duration, float64) {
			defer os.Remove(out)
			return j()
		}
	}
	compare(b, removing(ours(b, "edit", path, "-o", out, "-e", "meta set a b")), removing(func() (time.Duration, float64) {
		start, from, to := time.Now(), Must(os.Open(path)), Must(os.Create(out))
		defer from.Close()
		Must(io.Copy(to, from))
		OK(b, to.Sync())
		OK(b, to.Close())
		return time.Since(start), 0
	}))
}

// BenchmarkRehousing has for its peer the way back in, and fails unless that gives an equal model.
func BenchmarkRehousing(b *testing.B) {
	path, folder := Workload(b, "heavy"), b.TempDir()
	out, back := filepath.Join(folder, "out.onnx"), filepath.Join(folder, "back.onnx")
	moveIn := ours(b, "convert", out, back, "--inline")
	compare(b, ours(b, "convert", path, out, "--external"), func() (time.Duration, float64) {
		defer os.Remove(out + ".data")
		return moveIn()
	})
	Succeed(b, "diff", path, back)
}

// BenchmarkLargeData has for its peer a small model.
func BenchmarkLargeData(b *testing.B) {
	compare(b, ours(b, "info", WithData(b, 8<<30)), ours(b, "info", WithData(b, 4)))
}

// BenchmarkGrowth has for its peer the same job at a tenth of the size.
func BenchmarkGrowth(b *testing.B) {
	for _, job := range []string{"info", "check", "shapes", "run"} {
		b.Run(job, func(b *testing.B) {
			compare(b, ours(b, job, Workload(b, "deep")), ours(b, job, Workload(b, "deep10k")))
		})
	}
}

// BenchmarkSchemas has for its peer a start that reads no model and no schema.
func BenchmarkSchemas(b *testing.B) {
	compare(b, ours(b, "info", Path("mlp_ts.onnx")), ours(b, "--version"))
}

// BenchmarkLargeInterface opens a million nodes, visits the panes that cost most, and searches. It has no peer.
func BenchmarkLargeInterface(b *testing.B) {
	path := Workload(b, "deep1m")
	for b.Loop() {
		start := time.Now()
		term := Launch(b, 160, 48, path).Shows("Largest weights")
		b.ReportMetric(time.Since(start).Seconds(), "open-s")
		term.Shows("Cost per run")
		b.ReportMetric(time.Since(start).Seconds(), "analysed-s")
		term.Type("4").Shows("layers.1.norm.weight").Type("3").Shows("layers")
		start = time.Now()
		term.Type("flayers.70123/act/sig").Shows("layers.70123/act/Sigmoid")
		b.ReportMetric(time.Since(start).Seconds(), "first-search-s")
		term.Type("\r").Shows("Outputs").Type("q").Ends()
		b.ReportMetric(peakMemory(term.ProcessState), "MiB")
	}
	b.ReportMetric(0, "ns/op")
}
