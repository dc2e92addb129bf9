//go:build unix

package bench_test

import (
	"slices"
	"testing"
	"time"

	. "onnxtui/internal/dev/fixture"
)

// sentUntilQuiet returns how many bytes the program has sent once it stops for so long.
func sentUntilQuiet(term *Terminal, quiet time.Duration) int {
	for sent := len(term.Written()); ; sent = len(term.Written()) {
		if time.Sleep(quiet); sent == len(term.Written()) {
			return sent
		}
	}
}

// BenchmarkTerminalTraffic counts the bytes that reach the terminal for a cursor move, scrolling included, and when idle.
func BenchmarkTerminalTraffic(b *testing.B) {
	const moves = 80
	for pane, key := range map[string]string{"Nodes": "2", "Initializers": "4"} {
		b.Run(pane, func(b *testing.B) {
			term := Launch(b, 160, 48, Workload(b, "deep")).Shows("Cost per run").Type(key)
			var sizes []int
			for b.Loop() {
				for sent, i := sentUntilQuiet(term, time.Second), 0; i < moves; i++ {
					now := sentUntilQuiet(term.Type("j"), 60*time.Millisecond)
					sizes, sent = append(sizes, now-sent), now
				}
			}
			sent := len(term.Written())
			time.Sleep(3 * time.Second)
			slices.Sort(sizes)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(sizes[len(sizes)/2]), "median-B")
			b.ReportMetric(float64(slices.Max(sizes)), "most-B")
			b.ReportMetric(float64(len(term.Written())-sent), "idle-B")
		})
	}
}
