package tui

import (
	"context"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/tui/internal/ui"
)

const progressEvery = 100 * time.Millisecond

// A task is background work that shows progress and can be cancelled. A job is the one task that input has to wait for.
type task struct {
	ui.Task
	format  func(amount int64) string // of a job's progress
	slow    bool                      // it has taken long enough to be shown
	cancel  context.CancelFunc
	events  chan taskDoneMsg
	watched bool // a command is waiting for the next event

	reporting sync.Mutex
	reported  time.Time
	latest    ui.Task
}

// launch starts a task. When the work is done, ended is given what that returned, on the UI goroutine.
func (r *root) launch(what string, work func(context.Context, ui.Progress) func(), ended func(finish func())) *task {
	ctx, cancel := context.WithCancel(r.ctx)
	t := &task{Task: ui.Task{What: what, Stage: what}, cancel: cancel, events: make(chan taskDoneMsg, 2), reported: time.Now()}
	t.latest = t.Task
	r.working.Go(func() {
		defer cancel()
		defer time.AfterFunc(5*progressEvery, func() { t.report(nil) }).Stop() // for work that is silent for long
		finish := r.contained(func() func() {
			return work(ctx, func(stage string, done, total int64) {
				t.report(&ui.Task{What: what, Stage: stage, Done: done, Total: total})
			})
		})
		t.events <- func() { ended(finish) }
	})
	return t
}

// report passes the latest progress on to the UI goroutine, unless it has had some lately.
func (t *task) report(progress *ui.Task) {
	t.reporting.Lock()
	defer t.reporting.Unlock()
	if progress != nil {
		t.latest = *progress
	}
	if latest := t.latest; time.Since(t.reported) >= progressEvery && len(t.events) == 0 {
		t.reported = time.Now()
		t.events <- func() { t.Task, t.slow, t.watched = latest, true, false }
	}
}

func (t *task) watch() tea.Cmd {
	t.watched = true
	return func() tea.Msg { return <-t.events }
}

func (r *root) Wait(what string, work func(context.Context, codec.Progress) func()) {
	r.startJob(what, display.Bytes, work)
}

func (r *root) WaitForSteps(what string, work func(context.Context, codec.Progress) func()) {
	r.startJob(what, display.Count[int64], work)
}

func (r *root) startJob(what string, format func(int64) string, work func(context.Context, codec.Progress) func()) {
	r.jobs++
	r.job = r.launch(what, func(ctx context.Context, progress ui.Progress) func() {
		return work(ctx, func(done, total int64) { progress(what, done, total) })
	}, func(finish func()) {
		r.job = nil
		finish()
	})
	r.job.format = format
}

// interrupts reports whether a key cancels a job. An esc that was typed ahead,
// before any progress was shown, is meant for what comes after.
func (t *task) interrupts(key string) bool { return key == "ctrl+c" || key == "esc" && t.slow }

func (r *root) Start(what string, work func(context.Context, ui.Progress) func()) {
	r.Stop(what)
	var t *task
	t = r.launch(what, work, func(finish func()) {
		if slices.Contains(r.tasks, t) {
			r.Stop(what)
			finish()
		}
	})
	r.tasks = append(r.tasks, t)
}

func (r *root) Stop(what string) {
	r.tasks = slices.DeleteFunc(r.tasks, func(t *task) bool {
		if t.What == what {
			t.cancel()
		}
		return t.What == what
	})
}

func (r *root) Task(what string) (ui.Task, bool) {
	if i := slices.IndexFunc(r.tasks, func(t *task) bool { return t.What == what }); i >= 0 {
		return r.tasks[i].Task, true
	}
	return ui.Task{}, false
}

func (r *root) stopTasks() {
	for len(r.tasks) > 0 {
		r.Stop(r.tasks[0].What)
	}
}
