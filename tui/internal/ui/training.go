package ui

import (
	"onnxtui/internal/app/trainer"
	"onnxtui/model"
	"onnxtui/model/train"
)

// TrainingPane is the title of the pane that shows the [Training].
const TrainingPane = "Training"

// Training holds the training data, the options and the runs so far.
type Training struct {
	// Data is nil until it is chosen. Path is "" for data that has no file.
	Data *trainer.Data
	Path string

	// Options is for the next run, and Sizes is how those options split the Data into batches and steps.
	Options trainer.Options
	Sizes   trainer.Sizes

	// Runs holds the most recent runs, the oldest first.
	Runs []*TrainingRun
}

// A TrainingStatus is the state of a training run.
type TrainingStatus int

// The statuses. A run is Committing while its weights are being written to the document.
const (
	Running TrainingStatus = iota
	Committing
	Paused
	Finished
	Failed
)

// A TrainingRun is one run of the training loop. It has one curve in each chart.
type TrainingRun struct {
	Number int
	Setup  train.Setup
	Sizes  trainer.Sizes
	Notes  []string
	Status TrainingStatus
	Err    error // why the run failed

	// Trainer is nil once the run cannot be resumed. FinalHistory then holds the run's history.
	Trainer      *trainer.Trainer
	FinalHistory trainer.History

	// Done receives the result of the Trainer's goroutine while the run is Running.
	Done <-chan error

	// Initial is the snapshot with the initial weights. A run that continues an earlier run shares that run's Initial.
	Initial *model.Model

	// Committed is the snapshot that the run last committed to the document, after CommittedSteps steps. OwnsUndoStep is set if this run
	// created that snapshot's undo step, which the next commit may then replace.
	Committed      *model.Model
	CommittedSteps int
	OwnsUndoStep   bool
}

// History returns what the run has measured up to now.
func (r *TrainingRun) History() trainer.History {
	if r.Trainer != nil {
		return r.Trainer.History()
	}
	return r.FinalHistory
}

// Last returns the latest run, or nil.
func (t *Training) Last() *TrainingRun {
	if len(t.Runs) == 0 {
		return nil
	}
	return t.Runs[len(t.Runs)-1]
}

// IsRunning reports whether a run is in progress, or has just ended and is not yet committed to the document.
func (t *Training) IsRunning() bool { return t.Last() != nil && t.Last().Status == Running }
