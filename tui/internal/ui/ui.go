// Package ui is the contract between the program's root and its panes and dialogs.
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

// An App is what a pane or dialog can ask of the root. Nothing blocks.
type App interface {
	State() *State

	// Apply runs commands as one undoable step, and then tells done how it went.
	// Without done, a refusal is shown as a message.
	Apply(done func(error), lines ...command.Line)

	// Record is like Apply for a step that takes work to make, which is a job. It does not pause the training first.
	Record(what string, change Change, done func(error))

	// Preview is like Apply, but first shows what the commands would do, and applies them only if the person agrees.
	Preview(done func(error), lines ...command.Line)

	// Analyse starts again, after Sizes or Checking in the State has changed.
	Analyse()

	// Go shows a place, and remembers the way back.
	Go(Place)
	GoToPane(title string)
	Shows(title string) bool

	Open(Dialog)
	Close(Dialog)
	TopDialog() Dialog // nil if none is open
	Say(message string)
	Confirm(message string)
	Fail(error)
	Copy(text string)

	// Background runs work off the UI goroutine, and what it returns on it.
	Background(work func(context.Context) (then func()))

	// Wait is like Background, and holds back input until the work is done.
	Wait(what string, work func(context.Context, codec.Progress) (then func()))

	// WaitForSteps is like Wait for work whose progress counts steps, and not bytes.
	WaitForSteps(what string, work func(context.Context, codec.Progress) (then func()))

	// Start is like Background for a task, which shows its progress and which esc stops. It takes the place of any task of
	// that name. What a stopped task returns is dropped.
	Start(what string, work func(context.Context, Progress) (then func()))
	Stop(what string)

	// Task returns the progress of a task that is going on.
	Task(what string) (Task, bool)

	// RunChanged has the panes and the problems follow Run and Training in the State.
	RunChanged()

	// Peek returns a tensor's first values. If they are not at hand, it has
	// them read, and the pane is refreshed when they are.
	Peek(model.Tensor) (Peek, bool)
}

// A Change returns a document with one more step, or as it is.
type Change = func(context.Context, document.Document) (document.Document, command.Result, error)

// Progress is told how far a stage of a task has come. A total of 0 is not known.
type Progress = func(stage string, done, total int64)

// A Task is work in the background, and its progress.
type Task struct {
	What, Stage string
	Done, Total int64
}

// A Peek is the start of a tensor's data.
type Peek struct {
	Values []string
	Sample []float64 // of a numeric tensor; longer than Values
	Err    error
}

// A Pane is one of the screens that the digits choose.
type Pane interface {
	// Refresh is called before any other method if the State has changed.
	Refresh()

	// Actions returns what applies now, the most useful first.
	Actions() []Action

	// View returns exactly height lines of exactly width cells.
	View(width, height int) []text.Line
}

// A Guide is a pane that can show places.
type Guide interface {
	// Show moves to a place, if it is of a kind that the pane has.
	Show(Place) bool
}

// A Draggable is a pane whose content the mouse can pull.
type Draggable interface {
	Drag(columns, rows int)
}

// A Dialog lies over the panes and takes all input.
type Dialog interface {
	Actions() []Action

	// Type gets pastes, and the keys that no action has.
	Type(tea.Msg)

	// View is given the screen above the footer.
	View(width, height int) Layer
}

// A Waypoint is a dialog that going back from a jump out of it opens again.
type Waypoint interface {
	Dialog
	IsReturnedTo()
}

// A Layer is a block of lines and its place on the screen.
type Layer struct {
	Lines []text.Line
	X, Y  int

	// Light leaves what lies behind in its colours.
	Light bool
}

// Centred returns a block in the middle of the screen.
func Centred(lines []text.Line, width, height int) Layer {
	if len(lines) == 0 {
		return Layer{}
	}
	return Layer{Lines: lines, X: (width - lines[0].Width()) / 2, Y: (height - len(lines) + 1) / 2}
}
