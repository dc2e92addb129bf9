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

const progressInterval = 100 * time.Millisecond

// A task is background work that shows progress and can be cancelled. A job is a task that blocks input; at most one runs at a time.
type task struct {
	ui.Task
	format  func(amount int64) string // formats a job's progress
	visible bool                      // the task has run long enough to show its progress
	cancel  context.CancelFunc
	events  chan taskDoneMsg
	watched bool // a command is waiting for the next event

	mu         sync.Mutex
	lastReport time.Time
	latest     ui.Task
}

// launch starts a task. When work returns, onEnd is called with its result on the UI goroutine.
func (r *root) launch(name string, work func(context.Context, ui.Progress) func(), onEnd func(finish func())) *task {
	ctx, cancel := context.WithCancel(r.ctx)
	t := &task{Task: ui.Task{Name: name, Stage: name}, cancel: cancel, events: make(chan taskDoneMsg, 2), lastReport: time.Now()}
	t.latest = t.Task
	r.goroutines.Go(func() {
		defer cancel()
		defer time.AfterFunc(5*progressInterval, func() { t.report(nil) }).Stop() // show work that reports no progress
		finish := r.recoverTask(func() func() {
			return work(ctx, func(stage string, done, total int64) {
				t.report(&ui.Task{Name: name, Stage: stage, Done: done, Total: total})
			})
		})
		t.events <- func() { onEnd(finish) }
	})
	return t
}

// report sends the progress to the UI goroutine, at most once per progressInterval. If progress is nil, it sends the last one.
func (t *task) report(progress *ui.Task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if progress != nil {
		t.latest = *progress
	}
	if latest := t.latest; time.Since(t.lastReport) >= progressInterval && len(t.events) == 0 {
		t.lastReport = time.Now()
		t.events <- func() { t.Task, t.visible, t.watched = latest, true, false }
	}
}

func (t *task) watch() tea.Cmd {
	t.watched = true
	return func() tea.Msg { return <-t.events }
}

func (r *root) RunJob(name string, work func(context.Context, codec.Progress) func()) {
	r.startJob(name, display.Bytes, work)
}

func (r *root) RunJobInSteps(name string, work func(context.Context, codec.Progress) func()) {
	r.startJob(name, display.Count[int64], work)
}

func (r *root) startJob(name string, format func(int64) string, work func(context.Context, codec.Progress) func()) {
	r.jobCount++
	r.job = r.launch(name, func(ctx context.Context, progress ui.Progress) func() {
		return work(ctx, func(done, total int64) { progress(name, done, total) })
	}, func(finish func()) {
		r.job = nil
		finish()
	})
	r.job.format = format
}

// isCancelKey reports whether a key cancels a job. An esc that arrives before any progress is visible was typed ahead for the next screen.
func (t *task) isCancelKey(key string) bool { return key == "ctrl+c" || key == "esc" && t.visible }

func (r *root) StartTask(name string, work func(context.Context, ui.Progress) func()) {
	r.CancelTask(name)
	var t *task
	t = r.launch(name, work, func(finish func()) {
		if slices.Contains(r.tasks, t) {
			r.CancelTask(name)
			finish()
		}
	})
	r.tasks = append(r.tasks, t)
}

func (r *root) CancelTask(name string) {
	r.tasks = slices.DeleteFunc(r.tasks, func(t *task) bool {
		if t.Name == name {
			t.cancel()
		}
		return t.Name == name
	})
}

func (r *root) Task(name string) (ui.Task, bool) {
	if i := slices.IndexFunc(r.tasks, func(t *task) bool { return t.Name == name }); i >= 0 {
		return r.tasks[i].Task, true
	}
	return ui.Task{}, false
}

func (r *root) stopTasks() {
	for len(r.tasks) > 0 {
		r.CancelTask(r.tasks[0].Name)
	}
}
