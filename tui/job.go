package tui

import (
	"context"
	"fmt"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	"onnxtui/internal/display"
)

const progressEvery = 100 * time.Millisecond

// A job is work that input has to wait for. There is one at a time.
type job struct {
	what        string
	started     time.Time
	done, total int64
	cancel      context.CancelFunc
	events      chan then
	watched     bool // a command is waiting for the next event
}

func (r *root) Wait(what string, work func(context.Context, codec.Progress) func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	j := &job{what: what, started: time.Now(), cancel: cancel, events: make(chan then, 2)}
	var mutex sync.Mutex
	reported := j.started
	progress := func(done, total int64) {
		mutex.Lock()
		defer mutex.Unlock()
		if time.Since(reported) >= progressEvery && len(j.events) == 0 {
			reported = time.Now()
			j.events <- func() { j.done, j.total, j.watched = done, total, false }
		}
	}
	r.job, r.jobs = j, r.jobs+1
	r.working.Go(func() {
		defer cancel()
		finish := r.contained(func() func() { return work(ctx, progress) })
		j.events <- func() {
			r.job = nil
			finish()
		}
	})
}

func (j *job) watch() tea.Cmd {
	j.watched = true
	return func() tea.Msg { return <-j.events }
}

// interrupts reports whether a key cancels the job. An esc that was typed ahead,
// before any progress was shown, is meant for what comes after.
func (j *job) interrupts(key string) bool { return key == "ctrl+c" || key == "esc" && j.total > 0 }

func (j *job) progress() string {
	return fmt.Sprintf("%s of %s", display.Bytes(j.done), display.Bytes(j.total))
}
