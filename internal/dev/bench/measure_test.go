//go:build unix

package bench_test

import (
	"flag"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	. "onnxtui/internal/dev/fixture"
)

// TestMain builds nothing for a plain `go test`, since there are only benchmarks here.
func TestMain(m *testing.M) {
	if flag.Parse(); flag.Lookup("test.bench").Value.String() != "" {
		WithBinary(m)
	}
}

// A job runs once, and returns how long it took and its peak memory in MiB.
type job func() (time.Duration, float64)

func peakMemory(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		return peak / 1024 // it counts bytes
	}
	return peak
}

func process(b *testing.B, command func() *exec.Cmd) job {
	return func() (time.Duration, float64) {
		cmd, start := command(), time.Now()
		OK(b, cmd.Run())
		return time.Since(start), peakMemory(cmd.ProcessState)
	}
}

func ours(b *testing.B, args ...string) job {
	return process(b, func() *exec.Cmd { return Command(b, args...) })
}

// python runs code with onnx and numpy imported, and the arguments in argv.
func python(b *testing.B, code string, args ...string) job {
	return process(b, func() *exec.Cmd {
		return exec.CommandContext(b.Context(), Python(b),
			append([]string{"-c", "import onnx, numpy; from sys import argv\n" + code}, args...)...)
	})
}

// compare alternates two jobs, and reports their medians and the ratio of those.
func compare(b *testing.B, own, peer job) {
	var ownTimes, peerTimes []time.Duration
	var memory, peerMemory float64
	for b.Loop() {
		took, peak := own()
		peerTook, peerPeak := peer()
		peerMemory = max(peerMemory, peerPeak)
		ownTimes, peerTimes, memory = append(ownTimes, took), append(peerTimes, peerTook), max(memory, peak)
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ownTimes), "s")
	b.ReportMetric(median(peerTimes), "peer-s")
	b.ReportMetric(median(ownTimes)/median(peerTimes), "ratio")
	b.ReportMetric(memory, "MiB")
	b.ReportMetric(peerMemory, "peer-MiB")
}
