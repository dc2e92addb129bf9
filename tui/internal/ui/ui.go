// Package ui defines the interfaces and the state that the root model shares with its panes and dialogs.
package ui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	"onnxtui/model"
	"onnxtui/tui/internal/text"
)

// An App is the root model as panes and dialogs see it. No method blocks.
type App interface {
	State() *State

	// Apply runs commands as one undo step, and then calls done with the result. If done is nil, an error is shown as a message.
	Apply(done func(error), lines ...command.Line)

	// ApplyChange is like Apply for a change that is not a list of commands. It runs as a job, and does not pause the training first.
	ApplyChange(name string, change Change, done func(error))

	// Preview is like Apply, but first shows what the commands would do, and asks the user to confirm.
	Preview(done func(error), lines ...command.Line)

	// Analyse restarts the analysis. Call it after changing DimSizes or CheckOptions in the State.
	Analyse()

	// JumpTo jumps to a place, and adds the current place to the jump list.
	JumpTo(Place)
	GoToPane(title string)
	IsActivePane(title string) bool

	Open(Dialog)
	Close(Dialog)
	TopDialog() Dialog // nil if none is open
	ShowInfo(message string)
	ShowSuccess(message string)
	ShowError(error)
	Copy(text string)

	// Background runs work in another goroutine, and then calls the function that work returns on the UI goroutine.
	Background(work func(context.Context) (onDone func()))

	// RunJob is like Background for a job: input is queued until the work is done.
	RunJob(name string, work func(context.Context, codec.Progress) (onDone func()))

	// RunJobInSteps is like RunJob for work whose progress counts steps, and not bytes.
	RunJobInSteps(name string, work func(context.Context, codec.Progress) (onDone func()))

	// StartTask is like Background for a task, which shows progress and which esc cancels. It replaces any task of the same name.
	// The result of a cancelled task is discarded.
	StartTask(name string, work func(context.Context, Progress) (onDone func()))
	CancelTask(name string)

	// Task returns the progress of a running task.
	Task(name string) (Task, bool)

	// RunChanged refreshes the panes and the problems. Call it after changing Run or Training in the State.
	RunChanged()

	// TensorPreview returns a tensor's first values. If they are not cached, it reports false, reads them in the background, and then
	// refreshes the pane.
	TensorPreview(model.Tensor) (TensorPreview, bool)
}

// A Change returns the document with one more undo step, or unchanged.
type Change = func(context.Context, document.Document) (document.Document, command.Result, error)

// Progress receives the progress of one stage of a task. A total of 0 means unknown.
type Progress = func(stage string, done, total int64)

// A Task is work in the background, and its progress.
type Task struct {
	Name, Stage string
	Done, Total int64
}

// A TensorPreview holds the first values of a tensor.
type TensorPreview struct {
	Values []string
	Sample []float64 // more of the first values, for a histogram; nil for strings
	Err    error
}

// A Pane is one of the screens in the tab bar.
type Pane interface {
	// Refresh is called before any other method if the State has changed.
	Refresh()

	// Actions returns the key bindings that apply now, the most useful first.
	Actions() []Action

	// View returns exactly height lines of exactly width cells.
	View(width, height int) []text.Line
}

// A Navigator is a pane that can move its cursor to a place.
type Navigator interface {
	// Show moves to a place. It reports false if the pane does not list that kind of place.
	Show(Place) bool
}

// A Draggable is a pane whose content can be dragged with the mouse.
type Draggable interface {
	Drag(columns, rows int)
}

// A Dialog is drawn over the panes and receives all input.
type Dialog interface {
	Actions() []Action

	// HandleInput receives pastes, and keys that are not bound to an action.
	HandleInput(tea.Msg)

	// View receives the size of the screen above the footer.
	View(width, height int) Layer
}

// A ReopenableDialog is reopened when the user jumps out of it and then goes back.
type ReopenableDialog interface {
	Dialog
	ReopensOnBack()
}

// A Layer is a block of lines and its position on the screen.
type Layer struct {
	Lines []text.Line
	X, Y  int

	// NoDim keeps the colours of the screen behind the layer, which is otherwise dimmed.
	NoDim bool
}

// Centred returns a block in the middle of the screen.
func Centred(lines []text.Line, width, height int) Layer {
	if len(lines) == 0 {
		return Layer{}
	}
	return Layer{Lines: lines, X: (width - lines[0].Width()) / 2, Y: (height - len(lines) + 1) / 2}
}
