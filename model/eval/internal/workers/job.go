package workers

import "sync/atomic"

// A Job is some numbered tasks that do not depend on one another.
type Job struct {
	task       func(i int)
	stretches  []stretch
	allTaken   atomic.Bool
	unfinished atomic.Int64
	finished   chan struct{}
	panicked   atomic.Pointer[any]
	next       atomic.Pointer[Job] // in the background
}

// A stretch is a range of tasks, with a cache line to itself.
type stretch struct {
	next atomic.Int64
	end  int64
	_    [48]byte
}

func newJob(n, stretches int, task func(i int)) *Job {
	j := &Job{task: task, stretches: make([]stretch, stretches), finished: make(chan struct{})}
	j.unfinished.Store(int64(n))
	for i := range j.stretches {
		j.stretches[i].next.Store(int64(i * n / stretches))
		j.stretches[i].end = int64((i + 1) * n / stretches)
	}
	return j
}

// Wait helps with the tasks until all are done, and passes on a panic in one of them.
func (j *Job) Wait() {
	j.doAll(0)
	if !spinUntil(func() bool { return j.unfinished.Load() == 0 }) {
		<-j.finished
	}
	if cause := j.panicked.Load(); cause != nil {
		panic(*cause)
	}
}

func (j *Job) hasTasks() bool { return j != nil && !j.allTaken.Load() }

// doAll does a thread's own stretch, and then what is left of the others.
func (j *Job) doAll(thread int) (didAny bool) {
	for i := range j.stretches {
		for j.doOne(&j.stretches[(thread+i)%len(j.stretches)]) {
			didAny = true
		}
	}
	j.allTaken.Store(true)
	return didAny
}

func (j *Job) doOne(s *stretch) (found bool) {
	i := s.next.Add(1) - 1
	if found = i < s.end; !found {
		if len(j.stretches) == 1 {
			j.allTaken.Store(true)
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
