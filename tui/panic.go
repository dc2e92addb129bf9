package tui

import (
	"fmt"

	"onnxtui/tui/internal/ui"
)

// panicError describes a recovered panic. Panics are recovered because a crash would lose any edits that have no journal.
func panicError(cause any) error {
	return fmt.Errorf("an internal error in onnxtui stopped this action, and the model is unchanged: %v", cause)
}

// recoverTask turns a panic in background work into an error message.
func (r *root) recoverTask(work func() func()) (finish func()) {
	defer func() {
		if cause := recover(); cause != nil {
			finish = func() {
				r.analysing = false
				r.ShowError(panicError(cause))
			}
		}
	}()
	return work()
}

// recoverUpdate turns a panic on the UI goroutine into an error message. It resets the panes and dialogs, because their state may be the
// cause.
func (r *root) recoverUpdate(work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			if len(r.panes) == 0 {
				panic(cause)
			}
			r.dialogs, r.queuedInput, r.state.Selected = nil, nil, ui.AtGraph(r.state.Model().Graph())
			r.resetPanes()
			r.ShowError(panicError(cause))
			r.draw()
		}
	}()
	work()
}
