// Package workers spreads tasks over goroutines that stay ready between jobs. Many nodes take
// less time than waking a thread does, so an idle worker spins for a moment before it sleeps.
package workers

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// spinTime is how long a goroutine spins while it waits.
const spinTime = 2 * time.Millisecond

// A Pool runs tasks on its owner's goroutine and on workers. The workers start with the first job that needs them.
type Pool struct {
	threads    int
	foreground atomic.Pointer[Job]
	background atomic.Pointer[Job] // the oldest that may have tasks left
	newest     *Job

	start    sync.Once
	running  sync.WaitGroup
	sleeping atomic.Int32
	wake     chan struct{}
	closed   atomic.Bool
}

// New returns a pool with the given number of threads, counting the caller's. The pool must be closed.
func New(threads int) *Pool { return &Pool{threads: threads, wake: make(chan struct{}, threads)} }

// Threads returns how many threads a job would have. Inside a task of [Pool.Run], that is 1.
func (p *Pool) Threads() int {
	if p.foreground.Load() != nil {
		return 1
	}
	return p.threads
}

// Run runs n tasks, and re-panics if a task panics. Each thread starts with its own range of the tasks, so that it reuses the
// data that the previous job left in its cache.
func (p *Pool) Run(n int, task func(i int)) {
	if n <= 1 || p.Threads() == 1 {
		for i := range n {
			task(i)
		}
		return
	}
	j := newJob(n, min(n, p.threads), task)
	p.foreground.Store(j)
	defer p.foreground.Store(nil)
	p.wakeWorkers(n - 1)
	j.Wait()
}

// Start runs n tasks in the background, with priority over [Pool.Run], and returns at once.
func (p *Pool) Start(n int, task func(i int)) *Job {
	j := newJob(n, 1, task)
	if p.newest != nil {
		p.newest.next.Store(j)
	} else {
		p.background.Store(j)
	}
	p.newest = j
	p.wakeWorkers(n)
	return j
}

// Close waits for the tasks that have begun, and drops the others.
func (p *Pool) Close() {
	p.closed.Store(true)
	close(p.wake)
	p.running.Wait()
}

func (p *Pool) wakeWorkers(workers int) {
	p.start.Do(func() {
		for thread := 1; thread < p.threads; thread++ {
			p.running.Go(func() { p.work(thread) })
		}
	})
	for range min(workers, int(p.sleeping.Load())-len(p.wake)) {
		p.wake <- struct{}{}
	}
}

func (p *Pool) work(thread int) {
	for !p.closed.Load() {
		if spinUntil(func() bool { return p.closed.Load() || p.runAvailable(thread) }) {
			continue
		}
		// Check again: a job that arrived before sleeping was incremented did not wake this worker.
		if p.sleeping.Add(1); !p.hasTasks() {
			<-p.wake
		}
		p.sleeping.Add(-1)
	}
}

func (p *Pool) hasTasks() bool {
	return p.oldestInBackground().hasTasks() || p.foreground.Load().hasTasks()
}

func (p *Pool) runAvailable(thread int) bool {
	if j := p.oldestInBackground(); j.hasTasks() {
		return j.runOne(&j.ranges[0])
	}
	j := p.foreground.Load()
	return j.hasTasks() && j.runAll(thread)
}

func (p *Pool) oldestInBackground() *Job {
	j := p.background.Load()
	for j != nil && !j.hasTasks() && j.next.Load() != nil {
		p.background.CompareAndSwap(j, j.next.Load())
		j = p.background.Load()
	}
	return j
}

// spinUntil reports whether a condition became true within spinTime.
func spinUntil(condition func() bool) bool {
	var start time.Time
	for {
		for range 256 {
			if condition() {
				return true
			}
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > spinTime {
			return false
		}
		runtime.Gosched()
	}
}
