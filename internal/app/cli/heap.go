package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Nearly all memory that a report allocates lives until exit, so reports collect garbage rarely. Edits turn whole snapshots into garbage,
// so edits collect more often.
const reportGCPercent, editGCPercent = 400, 150

var firstLargeFile sync.Once

// prepareHeap sets the garbage collector up for loading a file, and returns a function to call after the load.
//
// A collection while a large graph is parsed or checked frees almost nothing, and takes a fifth of the time. The next collection starts at
// a multiple of the live heap that the last one found, so a ballast (a large unused block) that survives one collection delays the next.
func prepareHeap(path string) (loaded func()) {
	const largeFile, largeGraph = 4 << 20, 32 << 20
	debug.SetGCPercent(reportGCPercent)
	loaded = func() {}
	if info, err := os.Stat(path); err == nil && info.Size() > largeFile {
		firstLargeFile.Do(func() {
			size := min(16*info.Size(), 256<<20)
			ballast := make([]byte, size*100/reportGCPercent)
			useHugePages(size)
			runtime.GC()
			runtime.KeepAlive(ballast)
			before := allocated()
			loaded = func() {
				if allocated()-before < largeGraph { // the file is mostly weights, and garbage must not pile up while they stream
					runtime.GC()
				}
			}
		})
	}
	return loaded
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

// setGarbageLimit makes the next collection start after about the given number of bytes of garbage, within a range of GC percentages.
func setGarbageLimit(bytes, leastPercent, mostPercent uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*bytes/(live[0].Value.Uint64()+1), leastPercent), mostPercent)))
}

// limitTrainingGarbage keeps a training run from growing to twice the memory that it needs, as it would by default.
func limitTrainingGarbage() {
	runtime.GC()
	setGarbageLimit(16<<20, 2, 400)
}

// limitTUIGarbage keeps the TUI from doubling its memory on a huge graph. It adjusts the limit after every collection.
func limitTUIGarbage() {
	setGarbageLimit(256<<20, 15, 100)
	runtime.AddCleanup(new(*byte), func(struct{}) { limitTUIGarbage() }, struct{}{})
}
