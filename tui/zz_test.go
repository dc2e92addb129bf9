package tui

import (
	"os"
	"runtime"
	"runtime/pprof"
	"testing"
	"time"
)

func TestZZ(t *testing.T) {
	t0 := time.Now()
	note := func(s string) {
		d := time.Since(t0)
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		t.Log(s, d, "live", m.HeapAlloc>>20, "total", m.TotalAlloc>>20, "sys", m.Sys>>20)
		t0 = time.Now()
	}
	p := use(t, Options{Path: os.Getenv("M")}, 160, 48)
	note("open")
	for _, k := range []string{"2", "3", "4", "5", "6", "7", "1", "f"} {
		p.press(k)
		p.View()
		note(k)
	}
	p.write("lay4071 mix soft")
	note("typed")
	f, _ := os.Create("/tmp/mem.prof")
	pprof.WriteHeapProfile(f)
	f.Close()
	runtime.KeepAlive(p)
}
