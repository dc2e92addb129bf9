package tui

import (
	"context"
	"fmt"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
)

const progressEvery = 100 * time.Millisecond

// A job is work that input has to wait for. There is one at a time.
type job struct {
	what        string
	slow        bool // it has taken long enough to be shown
	done, total int64
	cancel      context.CancelFunc
	events      chan then
	watched     bool // a command is waiting for the next event

	reporting sync.Mutex
	reported  time.Time
}

func (r *root) Wait(what string, work func(context.Context, codec.Progress) func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	j := &job{what: what, cancel: cancel, events: make(chan then, 2), reported: time.Now()}
	r.job, r.jobs = j, r.jobs+1
	r.working.Go(func() {
		defer cancel()
		defer time.AfterFunc(5*progressEvery, func() { j.report(0, 0) }).Stop() // for work that cannot measure itself
		finish := r.contained(func() func() { return work(ctx, j.report) })
		j.events <- func() {
			r.job = nil
			finish()
		}
	})
}

// report passes progress on to the UI goroutine, unless it has had some lately.
func (j *job) report(done, total int64) {
	j.reporting.Lock()
	defer j.reporting.Unlock()
	if time.Since(j.reported) >= progressEvery && len(j.events) == 0 {
		j.reported = time.Now()
		j.events <- func() { j.done, j.total, j.slow, j.watched = done, total, true, false }
	}
}

func (j *job) watch() tea.Cmd {
	j.watched = true
	return func() tea.Msg { return <-j.events }
}

// interrupts reports whether a key cancels the job. An esc that was typed ahead,
// before any progress was shown, is meant for what comes after.
func (j *job) interrupts(key string) bool { return key == "ctrl+c" || key == "esc" && j.slow }

func (j *job) progress() string {
	return fmt.Sprintf("%s of %s", display.Bytes(j.done), display.Bytes(j.total))
}
