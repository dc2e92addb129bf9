package ui

import (
	"onnxtui/internal/app/trainer"
	"onnxtui/model"
	"onnxtui/model/train"
)

// TrainingPane is the title of the pane that shows the [Training].
const TrainingPane = "Training"

// Training is what the model is trained on, and the runs so far.
type Training struct {
	// Data is nil until it is chosen. Path is "" for data that has no file.
	Data *trainer.Data
	Path string

	// Options is for the next run, and Planned is how they divide the Data.
	Options trainer.Options
	Planned trainer.Schedule

	// Runs holds the latest few, the oldest first.
	Runs []*TrainingRun
}

// A TrainingStatus is where a run stands.
type TrainingStatus int

// The statuses. A run is Keeping while what it has learnt is put into the document.
const (
	Running TrainingStatus = iota
	Keeping
	Paused
	Finished
	Failed
)

// A TrainingRun is one curve.
type TrainingRun struct {
	Number   int
	Setup    train.Setup
	Schedule trainer.Schedule
	Notes    []string
	Status   TrainingStatus
	Err      error // why it has Failed

	// Trainer is nil once the run cannot go on, and Final is then its history.
	Trainer *trainer.Trainer
	Final   trainer.History

	// Ended gives the result of the Trainer's goroutine while the run is Running.
	Ended <-chan error

	// Origin has the weights from which this run, and those that it continues, began.
	Origin *model.Model

	// Result is the snapshot that the run last left in the document, with so many of its steps Kept.
	// If OwnsStep is set, the step of the history that made the snapshot is the run's own.
	Result   *model.Model
	Kept     int
	OwnsStep bool
}

// History returns what the run has measured up to now.
func (r *TrainingRun) History() trainer.History {
	if r.Trainer != nil {
		return r.Trainer.History()
	}
	return r.Final
}

// Last returns the latest run, or nil.
func (t *Training) Last() *TrainingRun {
	if len(t.Runs) == 0 {
		return nil
	}
	return t.Runs[len(t.Runs)-1]
}

// IsRunning reports whether a run is taking steps, or has just ended with some that the document lacks.
func (t *Training) IsRunning() bool { return t.Last() != nil && t.Last().Status == Running }
