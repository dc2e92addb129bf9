package tui

import (
	"fmt"

	"onnxtui/tui/internal/ui"
)

// A panic would take the program with it, and any edits that have no journal.

func faultError(cause any) error {
	return fmt.Errorf("a fault in onnxtui stopped this, and the model is as it was: %v", cause)
}

// contained turns a panic in background work into a message.
func (r *root) contained(work func() func()) (finish func()) {
	defer func() {
		if cause := recover(); cause != nil {
			finish = func() {
				r.analysing = false
				r.Fail(faultError(cause))
			}
		}
	}()
	return work()
}

// guarded is contained for the UI goroutine. It starts the panes and dialogs
// anew, since their state may be the cause.
func (r *root) guarded(work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			if len(r.panes) == 0 {
				panic(cause)
			}
			r.dialogs, r.held, r.state.Selected = nil, nil, ui.AtGraph(r.state.Model().Graph())
			r.resetPanes()
			r.Fail(faultError(cause))
			r.draw()
		}
	}()
	work()
}
