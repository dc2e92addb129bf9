package workers

import "sync/atomic"

// A Job is some numbered tasks that do not depend on one another.
type Job struct {
	task       func(i int)
	ranges     []taskRange
	allClaimed atomic.Bool
	unfinished atomic.Int64
	finished   chan struct{}
	panicked   atomic.Pointer[any]
	next       atomic.Pointer[Job] // the next background job
}

// A taskRange is a range of tasks, padded to fill a cache line.
type taskRange struct {
	next atomic.Int64
	end  int64
	_    [48]byte
}

func newJob(n, ranges int, task func(i int)) *Job {
	j := &Job{task: task, ranges: make([]taskRange, ranges), finished: make(chan struct{})}
	j.unfinished.Store(int64(n))
	for i := range j.ranges {
		j.ranges[i].next.Store(int64(i * n / ranges))
		j.ranges[i].end = int64((i + 1) * n / ranges)
	}
	return j
}

// Wait runs tasks until all are done. If a task panicked, Wait panics with the same value.
func (j *Job) Wait() {
	j.runAll(0)
	if !spinUntil(func() bool { return j.unfinished.Load() == 0 }) {
		<-j.finished
	}
	if cause := j.panicked.Load(); cause != nil {
		panic(*cause)
	}
}

func (j *Job) hasTasks() bool { return j != nil && !j.allClaimed.Load() }

// runAll runs the thread's own range of tasks, and then steals from the other ranges.
func (j *Job) runAll(thread int) (didAny bool) {
	for i := range j.ranges {
		for j.runOne(&j.ranges[(thread+i)%len(j.ranges)]) {
			didAny = true
		}
	}
	j.allClaimed.Store(true)
	return didAny
}

func (j *Job) runOne(r *taskRange) (found bool) {
	i := r.next.Add(1) - 1
	if found = i < r.end; !found {
		if len(j.ranges) == 1 {
			j.allClaimed.Store(true)
		}
		return false
	}
	defer func() {
		if cause := recover(); cause != nil {
			j.panicked.CompareAndSwap(nil, new(cause))
		}
		if j.unfinished.Add(-1) == 0 {
			close(j.finished)
		}
	}()
	if j.panicked.Load() == nil {
		j.task(int(i))
	}
	return true
}
