package onnxruntime

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// An outputStream reads the outputs of one run from the process, each when it is needed.
type outputStream struct {
	*run
	runResult
	pending []string
	skipped []string

	// live holds the values that a later step reads.
	live map[string]eval.Value
}

// execute runs the loaded variant. With an observer, the variant must output all values.
func (r *run) execute(observer func(eval.Step) error) (runResult, error) {
	answer, err := r.send(request{Do: "run"})
	if err != nil {
		return runResult{}, err
	}
	s := &outputStream{run: r, pending: r.outputNames, live: map[string]eval.Value{}}
	s.runResult = runResult{map[string]eval.Value{}, seconds(answer.Seconds)}
	if observer != nil {
		err = s.replay(observer)
	}
	for len(s.pending) > 0 && err == nil {
		err = s.next()
	}
	if err != nil {
		r.Close() // the process is still sending values
	}
	if len(s.skipped) > 0 {
		r.note("onnxruntime's Python API cannot return %s. The built-in engine can.", display.List(s.skipped, 3))
	}
	return s.runResult, err
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (s *outputStream) next() error {
	name := s.pending[0]
	s.pending = s.pending[1:]
	var h valueHeader
	if err := s.process.receive(s.ctx, &h); err != nil {
		return err
	}
	if h.Error != "" {
		return fmt.Errorf("%s cannot return %q: %s; use the built-in engine", s.runtime, name, cleanMessage(h.Error))
	}
	v, err := h.read(s.ctx, s.process.replies)
	switch {
	case err != nil:
		return s.process.crashError(s.ctx)
	case v == nil:
		if h.Kind == "skipped" {
			s.skipped = append(s.skipped, fmt.Sprintf("%q, a %s", name, h.Type))
		}
		return nil
	}
	s.live[name] = eval.ValueOf(v)
	if defined, ok := s.model.Graph().Value(name); ok && defined.IsOutput() {
		s.outputs[name] = s.live[name]
	}
	return nil
}

// replay calls an observer for each node.
func (s *outputStream) replay(observer func(eval.Step) error) error {
	nodes, lastStep := s.copy.nodesOf(*s.loaded), map[string]int{}
	for i, n := range nodes {
		for _, name := range slices.Concat(n.Inputs(), n.Outputs()) {
			lastStep[name] = i
		}
	}
	for i, n := range nodes {
		step, err := s.stepOf(n)
		if err == nil {
			err = observer(step)
		}
		if err != nil {
			return err
		}
		for _, name := range slices.Concat(n.Inputs(), n.Outputs()) {
			if lastStep[name] == i {
				delete(s.live, name)
			}
		}
	}
	return nil
}

func (s *outputStream) stepOf(n model.Node) (step eval.Step, err error) {
	step = eval.Step{Node: n, Inputs: make([]eval.Value, n.NumInputs()), Duration: s.durations[n]}
	for slot := range step.Inputs {
		if v, given := n.Input(slot); given {
			if step.Inputs[slot], err = s.operand(v); err != nil {
				return step, err
			}
		}
	}
	for _, name := range n.Outputs() {
		if len(s.pending) > 0 && s.pending[0] == name {
			if err := s.next(); err != nil {
				return step, err
			}
		}
		step.Outputs = append(step.Outputs, s.live[name])
	}
	return step, s.ctx.Err()
}

// operand returns the data of a node's input. It reads a weight on its first use.
func (s *outputStream) operand(v model.Value) (eval.Value, error) {
	if given := s.inputs[v.Name()]; !given.IsZero() {
		return given, nil
	}
	if t, isWeight := v.Initializer(); isWeight && s.live[v.Name()].IsZero() {
		a, err := array.Read(s.ctx, t)
		if err != nil {
			return eval.Value{}, fmt.Errorf("the weight %q cannot be read: %w", v.Name(), err)
		}
		s.live[v.Name()] = eval.ValueOf(a)
	}
	return s.live[v.Name()], nil
}

// observe shows the observer the values of a model that has run with optimizations.
func (r *run) observe(optimized runResult) error {
	observed, stop, err := r.runLongestPrefix(r.copy.fullLength())
	switch {
	case err != nil:
		return err
	case stop != nil:
		r.note("Some values are missing, since the run that shows them all stopped: %s.", runner.FailureMessage(r.failure(stop)))
		return nil
	}
	r.note("The values inside the model are from a second run, without onnxruntime's graph optimizations.")
	var differing []string
	for _, port := range r.model.Graph().Outputs() {
		if differSignificantly(r.ctx, optimized.outputs[port.Name], observed.outputs[port.Name]) {
			differing = append(differing, strconv.Quote(port.Name))
		}
	}
	if len(differing) > 0 {
		r.note("That run gave significantly different numbers for %s. The outputs are those of the optimized run.",
			display.List(differing, 3))
	}
	return nil
}

// differSignificantly reports whether the statistics of two values differ by more than rounding explains.
func differSignificantly(ctx context.Context, a, b eval.Value) bool {
	x, y := runner.Measure(ctx, raw.Of(a), 1), runner.Measure(ctx, raw.Of(b), 1)
	if x.Count != y.Count || x.NaN != y.NaN || x.Inf != y.Inf {
		return true
	}
	tolerance := 0.05 * max(x.Largest(), y.Largest())
	return x.Count > 0 && max(math.Abs(x.Min-y.Min), math.Abs(x.Max-y.Max), math.Abs(x.Mean-y.Mean)) > tolerance
}
