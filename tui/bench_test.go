package tui

import (
	"slices"
	"testing"
	"time"

	. "onnxtui/internal/fixture"
)

// timeKeys reports how long keys take to the finished view, background work included.
func timeKeys(b *testing.B, p *person, next func(i int)) {
	var times []time.Duration
	for i := 0; b.Loop(); i++ {
		start := time.Now()
		next(i)
		p.View()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

func BenchmarkKey(b *testing.B) {
	p := use(b, Options{Path: Workload(b, "deep")}, 160, 48)
	down := func(b *testing.B) { timeKeys(b, p, func(int) { p.press("down") }) }
	for _, kind := range paneKinds() {
		p.turnTo(kind.title)
		b.Run(kind.title, down)
	}
	p.turnTo("Graph").press("z")
	b.Run("UnfoldedGraph", down)
}

func BenchmarkFinderKey(b *testing.B) {
	p := use(b, Options{Path: Workload(b, "deep")}, 160, 48).press("f")
	const typed = "lay4071 mix soft"
	timeKeys(b, p, func(i int) {
		if i%len(typed) == 0 {
			p.press("ctrl+u")
		}
		p.write(typed[i%len(typed):][:1])
	})
}
