package kernel

import (
	"sync"
	"sync/atomic"
)

// chunkCost is about how many simple operations run between two looks at the context.
const chunkCost = 1 << 15

// poll ends the kernel if the run is cancelled.
func (c *call) poll() { c.check(c.host.Context().Err()) }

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
	threads := min(c.host.Threads(), n/chunk)
	if threads <= 1 {
		c.serial(n, cost, work)
		return
	}
	var next atomic.Int64
	var firstPanic atomic.Pointer[any]
	worker := func() {
		defer func() {
			if cause := recover(); cause != nil {
				firstPanic.CompareAndSwap(nil, &cause)
			}
		}()
		for firstPanic.Load() == nil {
			from := int(next.Add(int64(chunk))) - chunk
			if from >= n {
				return
			}
			c.poll()
			work(from, min(from+chunk, n))
		}
	}
	var group sync.WaitGroup
	for range threads - 1 {
		group.Go(worker)
	}
	worker()
	group.Wait()
	if cause := firstPanic.Load(); cause != nil {
		panic(*cause)
	}
}

// each is like [call.parallel] for work on one item at a time.
func (c *call) each(n, cost int, work func(i int)) {
	c.parallel(n, cost, func(from, to int) {
		for i := from; i < to; i++ {
			work(i)
		}
	})
}
