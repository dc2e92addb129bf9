package trainer

import (
	"slices"
	"time"
)

// A History is what a run has measured. Later steps do not change a copy.
type History struct {
	// FirstStep is the model's step counter when the run began.
	FirstStep int64

	// Losses holds each step's loss before its update, and Rates its learning rate.
	Losses, Rates []float64

	Evaluations []Evaluation

	// Gradients is nil unless [Options.WatchesGradients] is set.
	Gradients *Gradients

	// StepTime is the time of all steps, and EvaluationTime that of all evaluations.
	StepTime, EvaluationTime time.Duration
}

// An Evaluation is how the model did on the held-out samples after some of the run's steps.
type Evaluation struct {
	Steps int
	Loss  float64

	// Accuracy is the fraction of the targets that are the top class. It is NaN if the loss is not over classes.
	Accuracy float64
}

// Steps counts the run's updates.
func (h History) Steps() int { return len(h.Losses) }

// Next returns the model's step counter after the run's updates so far.
func (h History) Next() int64 { return h.FirstStep + int64(h.Steps()) }

// LastEvaluation returns the latest evaluation, and reports whether there is one.
func (h History) LastEvaluation() (Evaluation, bool) {
	if len(h.Evaluations) == 0 {
		return Evaluation{}, false
	}
	return h.Evaluations[len(h.Evaluations)-1], true
}

// RecentLoss returns the mean over the last few steps, which is steadier than one batch's loss. There must be a step.
func (h History) RecentLoss() (mean float64) {
	recent := h.Losses[h.Steps()-min(max(h.Steps()/20, 1), 20):]
	for _, loss := range recent {
		mean += loss / float64(len(recent))
	}
	return mean
}

// Remaining estimates the time until the run reaches a number of steps.
func (h History) Remaining(steps int) time.Duration {
	return time.Duration(min(float64(h.StepTime+h.EvaluationTime)/float64(max(h.Steps(), 1))*float64(steps-h.Steps()), 1e18))
}

// EvaluationIsQuick reports whether an evaluation takes less than half a second on average.
func (h History) EvaluationIsQuick() bool {
	return h.EvaluationTime < time.Duration(len(h.Evaluations))*time.Second/2
}

// dropLastStep keeps the gradient norms of that step, because they often show why the next one diverged.
func (h *History) dropLastStep() {
	steps := h.Steps() - 1
	h.Losses, h.Rates = slices.Clip(h.Losses[:steps]), slices.Clip(h.Rates[:steps])
	if last, isEvaluated := h.LastEvaluation(); isEvaluated && last.Steps > steps {
		h.Evaluations = slices.Clip(h.Evaluations[:len(h.Evaluations)-1])
	}
}
