package workers

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func TestEveryTaskRunsOnce(t *testing.T) {
	for threads := 1; threads < 6; threads++ {
		p := New(threads)
		for n := range 60 {
			ahead, now := make([]int, n), make([]int, 3*n)
			j := p.Start(n, func(i int) { ahead[i]++ })
			p.Run(n, func(i int) { p.Run(3, func(inner int) { now[3*i+inner]++ }) })
			if j.Wait(); slices.ContainsFunc(slices.Concat(ahead, now), func(runs int) bool { return runs != 1 }) {
				t.Fatalf("%d threads ran the tasks %v and %v times", threads, ahead, now)
			}
		}
		p.Close()
	}
}

// Each task waits for all the others, so the test ends only if every worker wakes.
func TestSleepingWorkersWakeForAJob(_ *testing.T) {
	p := New(4)
	defer p.Close()
	for round := range 40 {
		var arrived atomic.Int32
		p.Run(4, func(int) {
			for arrived.Add(1); arrived.Load() < 4; {
				time.Sleep(time.Microsecond)
			}
		})
		time.Sleep(time.Duration(round) * spinTime / 10)
		done := make(chan struct{})
		p.Start(1, func(int) { close(done) })
		<-done
	}
}

func TestAPanicReachesTheOwnerAndThePoolGoesOn(t *testing.T) {
	p := New(3)
	defer p.Close()
	for bad := range 9 {
		func() {
			defer func() {
				if cause := recover(); cause != bad {
					t.Errorf("recovered %v, want %d", cause, bad)
				}
			}()
			p.Run(9, func(i int) {
				if i == bad {
					panic(i)
				}
			})
		}()
	}
}
