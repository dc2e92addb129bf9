package kernel

import "onnxtui/model/eval/internal/gemm"

// chunkCost is about how many simple operations run between two checks for cancellation.
const chunkCost = 1 << 15

// checkCancelled ends the kernel if the run is cancelled.
func (c *call) checkCancelled() { c.check(c.host.Context().Err()) }

func (c *call) threads() int { return c.host.Workers().Threads() }

// serialChunks processes n items in order, a chunk at a time, and stops if the run is cancelled. Cost is the rough number of
// operations per item.
func (c *call) serialChunks(n, cost int, work func(from, to int)) {
	chunk := max(chunkCost/max(cost, 1), 1)
	for from := 0; from < n; from += chunk {
		c.checkCancelled()
		work(from, min(from+chunk, n))
	}
}

// parallelChunks is like [call.serialChunks] for independent items. The chunks, and so the results, do not depend on the number
// of threads. The work function may fail, but must not allocate from the call.
func (c *call) parallelChunks(n, cost int, work func(from, to int)) {
	chunk := max(chunkCost/max(cost, 1), 1)
	if n < 2*chunk {
		c.serialChunks(n, cost, work)
		return
	}
	c.host.Workers().Run((n-1)/chunk+1, func(i int) {
		c.checkCancelled()
		work(i*chunk, i*chunk+min(chunk, n-i*chunk))
	})
}

// parallelFor is like [call.parallelChunks] for work on one item at a time.
func (c *call) parallelFor(n, cost int, work func(i int)) { c.parallelChunks(n, cost, perItem(work)) }

// serialFor is like [call.serialChunks] for work on one item at a time.
func (c *call) serialFor(n, cost int, work func(i int)) { c.serialChunks(n, cost, perItem(work)) }

func perItem(work func(i int)) func(from, to int) {
	return func(from, to int) {
		for i := from; i < to; i++ {
			work(i)
		}
	}
}

func (c *call) scheduler() gemm.Scheduler {
	return gemm.Scheduler{Threads: c.threads(), Each: c.parallelFor, Poll: c.checkCancelled}
}
