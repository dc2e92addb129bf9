package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/display"
	"onnxtui/model/eval"
)

func printTrainingStart(cmd *cobra.Command, path string, t *trainer.Trainer) {
	out, s := newPrinter(cmd), t.Sizes
	length := s.Length()
	if first := t.History().FirstStep; first > 0 {
		length += ", from step " + display.Count(first)
	}
	rows := [][]string{{"loss", t.Setup.Objective.Type()}, {"optimizer", t.Setup.Optimizer.String()}}
	if t.Setup.Scheduler != nil {
		rows = append(rows, []string{"scheduler", t.Setup.Scheduler.String()})
	}
	out.line("Training %s of %s", display.Plural(len(t.Setup.Parameters), "weight"), path)
	out.table("  ", append(rows, []string{"data", s.DescribeSplit()}, []string{"run", length}))
	out.notes(t.Notes)
	out.line("")
	_ = out.Flush() // a closed stdout must not stop the training
}

// A trainingLog is a table with a row for each tenth of a run. Without a progress bar, each row is printed as soon as it is known.
type trainingLog struct {
	printer
	sizes        trainer.Sizes
	isLive       bool
	printedSteps int // the number of steps in the rows printed so far
	hasRows      bool
}

func newTrainingLog(cmd *cobra.Command, t *trainer.Trainer, isLive bool) *trainingLog {
	return &trainingLog{printer: newPrinter(cmd), sizes: t.Sizes, isLive: isLive}
}

// add prints the rows that are complete, if the log is live. It omits the last step, which a divergence would roll back.
func (l *trainingLog) add(h trainer.History) {
	if l.isLive {
		l.printRows(h, h.Steps()-1)
	}
}

func (l *trainingLog) printRows(h trainer.History, upTo int) {
	const rows = 10
	for stride := (l.sizes.Steps + rows - 1) / rows; l.printedSteps+stride <= upTo; {
		end := l.printedSteps + stride
		// A row ends at a nearby evaluation, so that its training loss and held-out loss belong to the same step.
		if i := slices.IndexFunc(h.Evaluations, func(e trainer.Evaluation) bool { return e.Steps >= end }); i >= 0 {
			end = h.Evaluations[i].Steps
		} else if l.sizes.HeldOut > 0 {
			return
		}
		if end > upTo {
			return
		}
		l.printRow(h, end)
	}
}

// printRow gives the mean loss of the steps since the row before.
func (l *trainingLog) printRow(h trainer.History, end int) {
	const format = "%9s  %10s  %10s  %13s  %8s"
	mean, heldOut, accuracy := 0.0, "", ""
	for _, loss := range h.Losses[l.printedSteps:end] {
		mean += loss / float64(end-l.printedSteps)
	}
	if i := slices.IndexFunc(h.Evaluations, func(e trainer.Evaluation) bool { return e.Steps == end }); i >= 0 {
		if heldOut = display.Approx(h.Evaluations[i].Loss); !math.IsNaN(h.Evaluations[i].Accuracy) {
			accuracy = fmt.Sprintf("%.1f%%", 100*h.Evaluations[i].Accuracy)
		}
	}
	if !l.hasRows {
		header := []any{"step", "rate", "loss", "", ""}
		if len(h.Evaluations) > 0 {
			if header[3] = "held-out loss"; !math.IsNaN(h.Evaluations[0].Accuracy) {
				header[4] = "accuracy"
			}
		}
		l.line(format, header...)
	}
	l.line(format, display.Count(h.FirstStep+int64(end)), fmt.Sprintf("%.3g", h.Rates[end-1]), display.Approx(mean), heldOut, accuracy)
	l.printedSteps, l.hasRows = end, true
	_ = l.Flush() // a closed stdout must not stop the training
}

func (l *trainingLog) finish(h trainer.History) {
	if h.Steps() == 0 {
		return
	}
	if l.printRows(h, h.Steps()); l.printedSteps < h.Steps() {
		l.printRow(h, h.Steps())
	}
	l.line("")
	l.line("Took %s in %s, at %s each", display.Plural(h.Steps(), "step"), display.Duration(h.StepTime+h.EvaluationTime),
		display.Duration(h.StepTime/time.Duration(h.Steps())))
	_ = l.Flush() // a closed stdout must not prevent the save
}

type trainJSON struct {
	Steps             int        `json:"steps"`
	FirstStep         int64      `json:"first_step"`
	Losses            []float64  `json:"losses"`
	Rates             []*float64 `json:"learning_rates"`
	HoldoutSteps      []int      `json:"holdout_steps"`
	HoldoutLosses     []*float64 `json:"holdout_losses"`
	HoldoutAccuracies []*float64 `json:"holdout_accuracies"`
	Samples           int        `json:"samples"`
	HoldoutSamples    int        `json:"holdout_samples"`
	Batch             int        `json:"batch"`
	Seconds           float64    `json:"seconds"`
	Stopped           *stopJSON  `json:"stopped"`
	Notes             []string   `json:"notes"`
}

type stopJSON struct {
	Reason  string `json:"reason"`
	Node    string `json:"node"`
	Message string `json:"message"`
}

func newTrainJSON(t *trainer.Trainer, stopped error) trainJSON {
	h, s := t.History(), t.Sizes
	j := trainJSON{
		Steps: h.Steps(), FirstStep: h.FirstStep, Losses: append([]float64{}, h.Losses...), Rates: mapSlice(h.Rates, finiteOrNull),
		HoldoutSteps:      mapSlice(h.Evaluations, func(e trainer.Evaluation) int { return e.Steps }),
		HoldoutLosses:     mapSlice(h.Evaluations, func(e trainer.Evaluation) *float64 { return finiteOrNull(e.Loss) }),
		HoldoutAccuracies: mapSlice(h.Evaluations, func(e trainer.Evaluation) *float64 { return finiteOrNull(e.Accuracy) }),
		Samples:           s.Samples, HoldoutSamples: s.HeldOut, Batch: s.BatchSize,
		Seconds: h.StepTime.Seconds(), Notes: mapSlice(t.Notes, jsonText),
	}
	if stopped == nil {
		return j
	}
	j.Stopped = &stopJSON{Reason: "interrupted", Message: jsonText(trainer.Explain(stopped))}
	if d, diverged := errors.AsType[*trainer.Divergence](stopped); diverged {
		if j.Stopped.Reason = "non_finite"; d.Cause != nil {
			j.Stopped.Node = jsonText(runner.Reference(d.Cause.Node))
		}
	} else if failure, failed := errors.AsType[*eval.Failure](stopped); failed {
		j.Stopped.Reason, j.Stopped.Node = "failure", jsonText(runner.Reference(failure.Node))
	}
	return j
}
