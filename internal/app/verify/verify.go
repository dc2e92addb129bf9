// Package verify runs a model before and after an edit, to check that the outputs are unchanged.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// Options configures a verification. The zero value works.
type Options struct {
	compare.Options
	Inputs feed.Options
	Engine runner.Engine
}

// An Outcome is the answer of a verification.
type Outcome int

// The outcomes.
const (
	Unverified Outcome = iota // a model did not run, or no output could be compared
	Agrees
	Differs
)

// A Verdict is an outcome with a message that explains it.
type Verdict struct {
	Outcome Outcome

	// Message has no final period.
	Message string
}

// Run compares two models. If all inputs are generated and have dynamic dimensions, Run also compares at twice the sizes, since a batch of
// 1 hides many faults. It fails only if the context is canceled.
func (o Options) Run(ctx context.Context, before, after *model.Model) (Verdict, error) {
	inputs := o.Inputs
	inputs.Dims = compare.Dims(before, after)
	maps.Copy(inputs.Dims, o.Inputs.Dims)
	first := o.try(ctx, before, after, inputs)
	trials := []trial{first}
	if larger := first.doubledSizes(inputs); first.agrees() && larger != nil {
		inputs.Dims = larger
		// The user did not choose these sizes, so the trial counts only if the original runs, and the engine can run the edited model.
		if second := o.try(ctx, before, after, inputs); second.err == nil && second.FailureA == nil && !isEngineLimit(second.FailureB) {
			trials = append(trials, second)
		}
	}
	return verdictOf(before, trials), ctx.Err()
}

// A trial is a comparison on one set of inputs.
type trial struct {
	*compare.Report
	set feed.Set
	err error
}

func (o Options) try(ctx context.Context, before, after *model.Model, inputs feed.Options) (t trial) {
	if t.set, t.err = inputs.Build(ctx, after); t.err != nil {
		return t
	}
	a := compare.Side{Model: before, Engine: o.Engine, Name: "the original"}
	t.Report, t.err = o.Options.Run(ctx, a, compare.Side{Model: after, Engine: o.Engine, Name: "the edited model"}, t.set.Values())
	return t
}

func (t trial) agrees() bool {
	return t.err == nil && t.FailureA == nil && t.FailureB == nil && len(t.Outputs) > 0 &&
		!slices.ContainsFunc(t.Outputs, func(p compare.Pair) bool { return !p.Agree })
}

// doubledSizes doubles the sizes that the user has not fixed. It returns nil if there are none, or if the user gave any input.
func (t trial) doubledSizes(inputs feed.Options) map[string]int64 {
	sizes := map[string]int64{}
	for name, size := range t.set.Sizes {
		sizes[name] = cmp.Or(inputs.Dims[name], 2*size)
	}
	if inputs.From != "" || len(inputs.Sources) > 0 || maps.Equal(sizes, t.set.Sizes) {
		return nil
	}
	return sizes
}

func (t trial) describeSizes() string {
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(t.set.Sizes)) {
		sizes = append(sizes, fmt.Sprint(name, "=", t.set.Sizes[name]))
	}
	return display.List(sizes, 4)
}

func verdictOf(before *model.Model, trials []trial) Verdict {
	last := trials[len(trials)-1]
	at := ""
	if last.describeSizes() != "" {
		at = " at " + last.describeSizes()
	}
	switch {
	case last.err != nil:
		return Verdict{Unverified, "The models could not be run: " + last.err.Error()}
	case last.FailureA != nil:
		return Verdict{Unverified, "The original does not run: " + runner.FailureMessage(last.FailureA)}
	case last.FailureB != nil:
		return Verdict{outcomeOf(last.FailureB), "The edited model does not run" + at + ": " + runner.FailureMessage(last.FailureB)}
	case len(last.Outputs) == 0:
		return Verdict{Unverified, "The models have no output in common"}
	case !slices.ContainsFunc(trials, func(t trial) bool { return t.EmptyOutputs < len(t.Outputs) }):
		return Verdict{Unverified, "Every output is empty on these inputs"}
	case !last.agrees() && hasRandomNode(before):
		return Verdict{Unverified, "The outputs differ, but the model has random nodes, so that proves nothing"}
	case !last.agrees():
		message := fmt.Sprintf("The outputs differ%s: %s", at, largestDifference(trials[len(trials)-1:]))
		if last.Cause != nil {
			message += ". " + last.Cause.Message
		}
		return Verdict{Differs, message}
	}
	return Verdict{Agrees, agreement(trials)}
}

// isEngineLimit reports whether a run failed for lack of memory or of a kernel, which says nothing about the model's results.
func isEngineLimit(f *eval.Failure) bool {
	return f != nil && (errors.Is(f, eval.ErrMemory) || errors.Is(f, eval.ErrUnsupported))
}

// outcomeOf returns the outcome if the original runs and the edited model fails.
func outcomeOf(f *eval.Failure) Outcome {
	if isEngineLimit(f) {
		return Unverified
	}
	return Differs
}

func agreement(trials []trial) string {
	first, inputs := trials[0], "on the given inputs"
	if slices.ContainsFunc(first.set.Inputs, func(in feed.Input) bool { return in.IsGenerated }) {
		inputs = "on generated inputs"
	}
	if len(trials) > 1 {
		inputs += " of two sizes"
	}
	message := fmt.Sprintf("The outputs agree %s: %s.", inputs, largestDifference(trials))
	return strings.TrimSuffix(strings.Join(append([]string{message}, first.Notes...), " "), ".")
}

// largestDifference describes the output with the largest difference. It prefers an output that disagrees.
func largestDifference(trials []trial) string {
	worst := trials[0].Outputs[0]
	for _, t := range trials {
		for _, p := range t.Outputs {
			if worst.Agree && !p.Agree || worst.Agree == p.Agree && p.MaxAbs > worst.MaxAbs {
				worst = p
			}
		}
	}
	switch {
	case worst.Mismatch != "":
		return fmt.Sprintf("%q has %s", worst.B.Name(), worst.Mismatch)
	case worst.MaxAbs == 0 && worst.Agree:
		return "the largest difference is 0"
	}
	return fmt.Sprintf("the largest difference is %s, in %q, whose relative error is %s",
		display.Approx(worst.MaxAbs), worst.B.Name(), compare.Percent(worst.Error))
}

func hasRandomNode(m *model.Model) bool {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if op.IsRandom(n) && (n.OpType() != "Dropout" || n.NumInputs() > 2) {
				return true
			}
		}
	}
	return false
}
