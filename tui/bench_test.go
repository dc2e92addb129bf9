package tui

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/tui/internal/ui"
)

// timeKeys reports how long keys take to the finished view, background work included.
func timeKeys(b *testing.B, p *user, next func(i int)) { timePacedKeys(b, p, 0, next) }

func timePacedKeys(b *testing.B, p *user, pause time.Duration, next func(i int)) {
	var times []time.Duration
	for i := 0; b.Loop(); i++ {
		time.Sleep(pause)
		start := time.Now()
		next(i)
		p.View()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

func BenchmarkKey(b *testing.B) {
	p := openDeepModel(b).press("r")
	down := func(b *testing.B) { timeKeys(b, p, func(int) { p.press("down") }) }
	for _, kind := range paneKinds() {
		p.goToPane(kind.title)
		b.Run(kind.title, down)
	}
	p.goToPane("Graph").press("z")
	b.Run("UnfoldedGraph", down)
}

// BenchmarkHeldKey presses 50 keys a second, as a key that is held down does. Its ns/op includes the pauses.
func BenchmarkHeldKey(b *testing.B) {
	p := openDeepModel(b).press("r")
	for _, title := range []string{"Nodes", "Graph", "Initializers", ui.RunPane} {
		p.goToPane(title)
		b.Run(title, func(b *testing.B) { timePacedKeys(b, p, 20*time.Millisecond, func(int) { p.press("down") }) })
	}
}

// BenchmarkKeyDuringARun runs the model over and over beside the keys, and leaves its results unread.
func BenchmarkKeyDuringARun(b *testing.B) {
	for _, name := range []string{"heavy", "deep"} {
		b.Setenv("XDG_STATE_HOME", b.TempDir())
		p := newUser(b, Options{Path: Workload(b, name)}, 160, 48).press("r")
		for _, title := range []string{"Nodes", ui.RunPane} {
			b.Run(name+"/"+title, func(b *testing.B) {
				p.goToPane(title).pressWithoutWaiting("r")
				timeKeys(b, p, func(i int) {
					p.pressWithoutWaiting([]string{"down", "up"}[i/50%2])
					if len(p.tasks[0].events) == cap(p.tasks[0].events) {
						p.pressWithoutWaiting("r")
					}
				})
				p.stopTasks()
			})
		}
	}
}

func BenchmarkFinderKey(b *testing.B) {
	p := openDeepModel(b).press("f")
	const typed = "lay4071 mix soft"
	timeKeys(b, p, func(i int) {
		if i%len(typed) == 0 {
			p.press("ctrl+u")
		}
		p.write(typed[i%len(typed):][:1])
	})
}

// runJobOnly runs an edit's job, and leaves out the analysis that follows it.
func (p *user) runJobOnly(start func()) {
	start()
	for p.job != nil {
		p.route(<-p.job.events)
	}
	p.stopAnalysis()
	p.pendingCmds = nil
	p.draw()
}

func (p *user) edit(text string) {
	p.runJobOnly(func() { p.Apply(nil, Must(command.Edits().Parse(text))) })
}

// openDeepModel opens the deep model, with no journal from an earlier run to be asked about.
func openDeepModel(b *testing.B) *user {
	b.Setenv("XDG_STATE_HOME", b.TempDir())
	return newUser(b, Options{Path: Workload(b, "deep")}, 160, 48)
}

func BenchmarkEdit(b *testing.B) {
	formats := map[string]string{
		"attribute": "node set @%d6 axis=1", "metadata": "meta set k %d", "rename": "value rename v%d v%d",
		"bypass": "node bypass @%d3", "insert": "node add Relu after=v0 name=n%d",
	}
	for name, format := range formats {
		b.Run(name, func(b *testing.B) {
			p := openDeepModel(b).goToPane("Nodes").run("value rename input v0")
			timeKeys(b, p, func(i int) { p.edit(fmt.Sprintf(format, []any{i, i + 1}[:strings.Count(format, "%")]...)) })
		})
	}
}

func BenchmarkUndo(b *testing.B) {
	p, next, after := openDeepModel(b).run("value rename input v0"), "u", "ctrl+r"
	for _, kind := range paneKinds() {
		b.Run(kind.title, func(b *testing.B) {
			p.goToPane(kind.title)
			timeKeys(b, p, func(int) {
				action, _ := ui.FindAction(p.actions(), next)
				next, after = after, next
				p.runJobOnly(action.Run)
			})
		})
	}
}

// BenchmarkHistoryMemory reports the live heap after 100 attribute edits, against that before.
func BenchmarkHistoryMemory(b *testing.B) {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		p := openDeepModel(b)
		before := live()
		for i := range 100 {
			p.edit(fmt.Sprintf("node set @%d6 axis=1", i))
		}
		p.run("meta set k v")
		b.ReportMetric(live()/before, "ratio")
		runtime.KeepAlive(p)
	}
}
