// Package eval runs models. It is a debugger's engine: it runs a broken model up to the
// node that fails, shows every value to an observer, rounds each node's result to that
// node's type, and reads a weight only when a node needs it.
package eval

import (
	"context"
	"errors"
	"fmt"
	"time"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval/internal/kernel"
)

// Options configures a run. The zero value works.
type Options struct {
	// Memory limits the bytes of the values and scratch memory that are held at once. Zero means most of the available memory.
	Memory int64

	// Threads limits how many cores compute. Zero means all. The results do not depend on it.
	Threads int

	// Seed chooses the numbers of the random operators that have no seed of their own.
	Seed uint64

	// Reseed makes Seed also vary the random operators that have a seed of their own. Without it, such a Dropout would drop the same
	// elements in every training step.
	Reseed bool

	// Observer is called after each node, in subgraphs and functions too. If it returns an error, the run ends.
	Observer func(Step) error

	// Transient promises that the Observer is done with a Step's values when it returns, so that their memory can be reused.
	Transient bool

	// Progress is like Observer, but its Steps have no Inputs and Outputs, so it does not slow the run.
	Progress func(Step)

	// Cache, if there is one, keeps the weights for the next run.
	Cache *Cache

	// Stepping says that the run is a step of a loop that feeds outputs back as inputs, such as training. It needs a Cache. Outputs stay
	// in the Cache's memory until [Cache.Release]. A node with tiny inputs and outputs is skipped if its inputs are as in the last run.
	Stepping bool
}

// A Step reports one execution of one node; it is not a training step. A node with subgraphs, or a call of a function, comes after
// the nodes inside it.
type Step struct {
	Node model.Node

	// Within lists the nodes in whose subgraph or function this one ran, outermost first.
	Within []Scope

	// Inputs and Outputs have the zero Value at an omitted slot.
	Inputs, Outputs []Value

	// Duration includes the nodes inside this one, but not the reading of weights or the observer.
	Duration time.Duration
}

// A Scope is one run of a node's subgraph or function.
type Scope struct {
	Node      model.Node
	Iteration int // of a Loop, a Scan or a SequenceMap; -1 if another engine does not report it
}

// A Failure is the error for a node that could not run. Node is the zero Node if another engine does not say which node failed.
type Failure struct {
	Node   model.Node
	Within []Scope
	Cause  error
}

// Error names the node and the cause.
func (f *Failure) Error() string {
	if f.Node == (model.Node{}) {
		return f.Cause.Error()
	}
	name := f.Node.Path()
	if f.Node.Name() != "" {
		name = fmt.Sprintf("%q", f.Node.Name())
	}
	return fmt.Sprintf("%s %s failed: %v", f.Node.OpType(), name, f.Cause)
}

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return f.Cause }

// Causes of a [Failure] that are not faults of the model.
var (
	// ErrUnsupported is the cause for an operator, or a variant of one, that the engine lacks.
	ErrUnsupported = kernel.ErrUnsupported

	// ErrMemory is the cause for a node that would exceed [Options.Memory].
	ErrMemory = errors.New("would exceed the memory limit")
)

// Run computes a model's outputs from its inputs, both by name, with the default options.
func Run(ctx context.Context, m *model.Model, inputs map[string]Value) (map[string]Value, error) {
	return NewPlan(m).Run(ctx, inputs, Options{})
}

// Run is like the function [Run]. An input that has an initializer may be left out.
// If a node fails, the error is a [*Failure], and the outputs that were computed before it are returned.
func (p *Plan) Run(ctx context.Context, inputs map[string]Value, o Options) (map[string]Value, error) {
	r := newRun(ctx, p, o)
	f := r.newFrame(p.model.Graph(), nil, nil)
	defer r.close(f)
	if err := r.bindInputs(f, inputs); err != nil {
		return nil, err
	}
	err := r.runNodes(f)
	outputs := map[string]Value{}
	for _, port := range f.plan.outputs {
		var v array.Value
		if err == nil {
			v, err = r.output(f, port)
		} else if port.value != (model.Value{}) {
			v = f.values[port.value.Index()]
		}
		if v == nil || !outputs[port.Name].IsZero() {
			continue
		}
		if a, isArray := v.(*array.Array); isArray && o.Stepping {
			r.memory.pool.AddRef(a, 1)
		} else {
			r.memory.detach(v)
		}
		outputs[port.Name] = wrap(v)
	}
	if ctx.Err() != nil && err != nil {
		err = ctx.Err()
	}
	return outputs, err
}

// bindInputs gives the main graph its inputs, which must fit their declarations.
func (r *run) bindInputs(f *frame, inputs map[string]Value) error {
	for _, port := range f.plan.inputs {
		if !port.value.IsWeight() && inputs[port.Name].IsZero() {
			return fmt.Errorf("the input %q (%s) is not given", port.Name, port.Type)
		}
	}
	for name, given := range inputs {
		v, ok := f.graph.Value(name)
		switch {
		case !ok || !v.IsInput():
			return fmt.Errorf("the model has no input %q", name)
		case given.IsZero():
			continue
		}
		declared := v.Type()
		value := asDeclared(raw.Of(given), declared)
		if value.Type().Contradicts(declared) {
			return fmt.Errorf("the input %q must be %s, and is %s", name, declared, value.Type())
		}
		r.store(f, v.Index(), value)
	}
	return nil
}

// asDeclared wraps a value in an optional if the declared type is an optional. It also gives an empty sequence its element type.
func asDeclared(v array.Value, declared model.Type) array.Value {
	if _, isOptional := v.(array.Optional); declared.Kind == model.OptionalKind && !isOptional {
		return array.Optional{Value: v}
	}
	if s, ok := v.(array.Sequence); ok && len(s.Items) == 0 && declared.Inner != nil && declared.Inner.Kind == model.TensorKind {
		return array.Sequence{Elem: declared.Inner.Elem}
	}
	return v
}
