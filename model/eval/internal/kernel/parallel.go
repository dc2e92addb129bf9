package kernel

import "onnxtui/model/eval/internal/gemm"

// chunkCost is about how many simple operations run between two looks at the context.
const chunkCost = 1 << 15

// poll ends the kernel if the run is cancelled.
func (c *call) poll() { c.check(c.host.Context().Err()) }

func (c *call) threads() int { return c.host.Workers().Threads() }

// serial works through n items of some cost each in order, a chunk at a time, and stops if the run is cancelled.
func (c *call) serial(n, cost int, work func(from, to int)) {
	chunk := max(chunkCost/max(cost, 1), 1)
	for from := 0; from < n; from += chunk {
		c.poll()
		work(from, min(from+chunk, n))
	}
}

// parallel is like [call.serial] for items that do not depend on one another. The chunks are
// the same for any number of threads, and so is the result. The work may fail, but not allocate from the call.
func (c *call) parallel(n, cost int, work func(from, to int)) {
	chunk := max(chunkCost/max(cost, 1), 1)
	if n < 2*chunk {
		c.serial(n, cost, work)
		return
	}
	c.host.Workers().Run((n-1)/chunk+1, func(i int) {
		c.poll()
		work(i*chunk, i*chunk+min(chunk, n-i*chunk))
	})
}

// each is like [call.parallel] for work on one item at a time.
func (c *call) each(n, cost int, work func(i int)) { c.parallel(n, cost, oneByOne(work)) }

// eachInOrder is like [call.serial] for work on one item at a time.
func (c *call) eachInOrder(n, cost int, work func(i int)) { c.serial(n, cost, oneByOne(work)) }

func oneByOne(work func(i int)) func(from, to int) {
	return func(from, to int) {
		for i := from; i < to; i++ {
			work(i)
		}
	}
}

func (c *call) scheduler() gemm.Scheduler {
	return gemm.Scheduler{Threads: c.threads(), Each: c.each, Poll: c.poll}
}
