// Package recording runs a model and keeps what the TUI shows of the run: statistics of every value, in subgraphs
// and functions too, and the tensors themselves within a budget.
package recording

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/onnxpb"
)

// Options says how to run. The zero value works.
type Options struct {
	// Engine, Threads and Seed are as in [runner.Options].
	Engine  runner.Engine
	Threads int
	Seed    uint64

	// Focus selects the iteration or call in which an inner value is recorded: the last one whose scopes match the longest prefix of
	// Focus. By default, the focus is where the run failed or gave NaN, or else the last iteration or call.
	Focus []eval.Scope
}

// Progress is as in [runner.Options].
type Progress = func(stage string, done, total int64)

// A Recording is one run of one snapshot. It never changes.
type Recording struct {
	Options
	Model  *model.Model
	Inputs feed.Set

	// The Outputs of Report have no Data.
	*runner.Report

	// Nodes lists the nodes whose results were recorded, in the order in which they first finished.
	Nodes []model.Node

	// InternalNonFinite is the first value with NaN or an unintended infinity. It is set only if the outputs are finite, for example
	// because an ArgMax follows.
	InternalNonFinite *runner.Cause

	// Predictions holds the top classes of each classifier output.
	Predictions []Prediction

	// Overflows lists the float32 values that float16 could not hold, in order. A model that is mostly float16 has none.
	Overflows []Overflow

	values     map[model.Value]*Value
	iterations map[model.Node]iterationCount
}

// A Prediction is the top classes of one output.
type Prediction struct {
	Output  string
	Classes []runner.Class
}

// An Overflow is a value with the number that is furthest from zero in any iteration.
type Overflow struct {
	Value   model.Value
	Extreme float64
}

const topClasses = 5

// Record runs a model. A node that fails is part of the recording, and is not an error.
func (o Options) Record(ctx context.Context, m *model.Model, inputs feed.Set, progress Progress) (*Recording, error) {
	r := newRecorder(ctx, &Recording{Options: o, Model: m, Inputs: inputs})
	options := runner.Options{Engine: o.Engine, Threads: o.Threads, Seed: o.Seed, Profile: true, Observer: r.observe, Progress: progress}
	report, err := options.Run(ctx, m, inputs.Values())
	if err != nil {
		return nil, err
	}
	cause := cmp.Or(report.NonFinite, r.firstNonFinite)
	if o.Focus == nil && report.Failure == nil && cause != nil && len(cause.Within) > 0 {
		o.Focus = cause.Within
		return o.Record(ctx, m, inputs, progress)
	}
	if report.NonFinite != nil && r.values[cause.Value] != nil {
		r.values[cause.Value].IsFromConstants = false
	} else if report.NonFinite == nil && cause != nil {
		if r.InternalNonFinite, err = r.explain(ctx, *cause, progress); err != nil {
			return nil, err
		}
	}
	for i, output := range report.Outputs {
		if classes := runner.TopClasses(m, output, topClasses); classes != nil {
			r.Predictions = append(r.Predictions, Prediction{output.Name, classes})
		}
		if v, defined := m.Graph().Value(output.Name); defined && r.values[v] == nil {
			r.record(v, output.Data, nil)
		}
		report.Outputs[i].Data = nil
	}
	if r.Report = report; r.isMostlyFloat16() {
		r.Overflows = nil // such values were deliberately kept in float32
	}
	return r.Recording, nil
}

func (r *Recording) isMostlyFloat16() bool {
	counts := map[model.Elem]int{}
	for _, v := range r.values {
		counts[v.Type.Elem]++
	}
	return counts[model.Float16] > counts[model.Float32]
}

// explain finds out why a value is not finite. A value of the main graph is traced as if it were the model's output.
func (r *Recording) explain(ctx context.Context, cause runner.Cause, progress Progress) (*runner.Cause, error) {
	cause.Message = runner.Label(cause.Node, cause.Within) + " gives NaN or an infinity"
	if len(cause.Within) > 0 {
		cause.IsOverflow = r.values[cause.Value] != nil && r.values[cause.Value].Inf > 0 // an infinity most often comes from an overflow
		return &cause, nil
	}
	g := raw.Shallow(raw.Of(r.Model.Graph()))
	g.Output = []*onnxpb.ValueInfoProto{{Name: new(cause.Value.Name())}}
	options := runner.Options{Engine: r.Engine, Threads: r.Threads, Seed: r.Seed, Progress: progress}
	// If tracing fails, the message still names the node.
	if report, err := options.Run(ctx, r.Model.Graph().Rewrite(raw.NewRef(g)), r.Inputs.Values()); err == nil && report.NonFinite != nil {
		cause.Message, cause.IsOverflow = report.NonFinite.Message, report.NonFinite.IsOverflow
	}
	return &cause, ctx.Err()
}

// Value returns what was recorded of a value, or nil. In another snapshot, a value is found by its name.
func (r *Recording) Value(v model.Value) *Value {
	if r == nil {
		return nil
	}
	own, _ := r.Own(v)
	return r.values[own]
}

// Own returns the recorded model's value that corresponds to a value of any snapshot.
func (r *Recording) Own(v model.Value) (model.Value, bool) {
	if v.Graph().Model() == r.Model {
		return v, true
	}
	if g := v.Graph().In(r.Model); g != nil {
		return g.Value(v.Name())
	}
	return model.Value{}, false
}

// Iterations returns how often a Loop, a Scan or a SequenceMap of the recorded model ran its body.
func (r *Recording) Iterations(n model.Node) int { return r.iterations[n].count }

var errFound = errors.New("the value was found")

// Compute runs the model again, up to a recorded value, and returns its tensors.
func (r *Recording) Compute(ctx context.Context, v model.Value, progress Progress) (tensors []*array.Array, err error) {
	wanted := r.Value(v)
	own, _ := r.Own(v)
	find := func(step eval.Step) error {
		if !slices.Equal(step.Within, wanted.Within) {
			return nil
		}
		for value, data := range valuesOf(step) {
			if value == own {
				tensors = copyTensors(data)
				return errFound
			}
		}
		return nil
	}
	options := runner.Options{Engine: r.Engine, Threads: r.Threads, Seed: r.Seed, Observer: find, Progress: progress}
	switch _, err = options.Run(ctx, r.Model, r.Inputs.Values()); {
	case errors.Is(err, errFound):
		return tensors, nil
	case err == nil:
		err = fmt.Errorf("a second run did not reach %q; press r to run the model again", v.Name())
	}
	return nil, err
}

// valuesOf yields a step's inputs, and then its outputs.
func valuesOf(step eval.Step) iter.Seq2[model.Value, array.Value] {
	return func(yield func(model.Value, array.Value) bool) {
		for slot, data := range step.Inputs {
			if v, given := step.Node.Input(slot); given && !data.IsZero() && !yield(v, raw.Of(data)) {
				return
			}
		}
		for slot, data := range step.Outputs {
			if v, named := step.Node.Output(slot); named && !data.IsZero() && !yield(v, raw.Of(data)) {
				return
			}
		}
	}
}
