package eval

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A run is the state of one evaluation of a plan.
type run struct {
	ctx     context.Context
	plan    *Plan
	options Options
	memory  *budget

	frame  *frame // of the node that is running
	node   model.Node
	within []Scope

	// overhead is the time so far that a step's duration leaves out.
	overhead time.Duration

	// kept holds the tensors that were read inside a loop, until the outermost node is done.
	kept       map[*onnxpb.TensorProto]*array.Array
	generators map[model.Node]*rand.Rand
}

// A frame holds the values of one run of one graph.
type frame struct {
	graph     *model.Graph
	values    []array.Value
	outer     *frame
	arguments op.Arguments // of the function that the graph is in
}

// omitted stands in a function's frame for an input that the caller leaves out.
type omitted struct{}

func (omitted) Type() model.Type { return model.Type{} }

// An observerError is passed up unchanged, since no node is at fault.
type observerError struct{ error }

func (e observerError) Unwrap() error { return e.error }

func (r *run) newFrame(g *model.Graph, outer *frame, arguments op.Arguments) *frame {
	return &frame{graph: g, values: make([]array.Value, r.plan.graphs[g].slots), outer: outer, arguments: arguments}
}

// store puts a value in a slot, or with nil frees it.
func (r *run) store(f *frame, slot int, v array.Value) {
	r.memory.hold(v, 1)
	r.memory.hold(f.values[slot], -1)
	f.values[slot] = v
}

// load returns a value, which is nil if it is omitted. It reads a weight on its first use.
func (r *run) load(f *frame, v model.Value) (array.Value, error) {
	for f != nil && f.graph != v.Graph() {
		f = f.outer
	}
	switch known := f.values[v.Index()]; known.(type) {
	case nil:
	case omitted:
		return nil, nil
	default:
		return known, nil
	}
	t, isWeight := v.Initializer()
	if !isWeight {
		return nil, fmt.Errorf("%q is needed before it can be computed, since the graph has a cycle", v.Name())
	}
	reserved := r.memory.reserved
	weight, err := r.Read(t)
	if r.memory.reserved = reserved; err != nil {
		return nil, fmt.Errorf("the weight %q cannot be read: %w", v.Name(), err)
	}
	r.store(f, v.Index(), weight)
	return weight, nil
}

func (r *run) output(f *frame, name string) (array.Value, error) {
	v, defined := f.graph.Value(name)
	if !defined {
		return nil, fmt.Errorf("nothing defines %q, which is an output of %s", name, f.graph.Label())
	}
	value, err := r.load(f, v)
	if value == nil && err == nil {
		err = fmt.Errorf("%q is an output of %s, and an input that its caller omits", name, f.graph.Label())
	}
	return value, err
}

func (r *run) runSteps(f *frame) error {
	steps := r.plan.graphs[f.graph].steps
	for i := range steps {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if err := r.runStep(f, &steps[i]); err != nil {
			_, isInner := errors.AsType[*Failure](err)
			if _, isObserver := errors.AsType[observerError](err); isInner || isObserver {
				return err
			}
			return &Failure{steps[i].node.Node, slices.Clone(r.within), err}
		}
	}
	return r.ctx.Err()
}

func (r *run) runStep(f *frame, s *step) error {
	if s.defect != nil {
		return s.defect
	}
	n := s.node
	n.Caller = f.arguments
	inputs := make([]array.Value, n.NumInputs())
	for slot := range inputs {
		if v, given := n.Input(slot); given {
			var err error
			if inputs[slot], err = r.load(f, v); err != nil {
				return err
			}
		}
	}
	start, overhead := time.Now(), r.overhead
	outputs, err := r.compute(f, s, n, inputs)
	if err != nil {
		return err
	}
	for slot := range outputs {
		if v, named := n.Output(slot); named {
			r.store(f, v.Index(), outputs[slot])
		} else {
			outputs[slot] = nil
		}
	}
	if progress := r.options.Progress; progress != nil {
		progress(Step{Node: n.Node, Within: slices.Clone(r.within), Duration: time.Since(start) - (r.overhead - overhead)})
	}
	if observe := r.options.Observer; observe != nil {
		done := time.Now()
		err := observe(Step{n.Node, slices.Clone(r.within), wrapAll(inputs), wrapAll(outputs), done.Sub(start) - (r.overhead - overhead)})
		if r.overhead += time.Since(done); err != nil {
			return observerError{err}
		}
	}
	for _, slot := range s.dying {
		r.store(f, slot, nil)
	}
	return nil
}

func (r *run) compute(f *frame, s *step, n op.Node, inputs []array.Value) ([]array.Value, error) {
	outerFrame, outerNode, reserved := r.frame, r.node, r.memory.reserved
	r.frame, r.node = f, n.Node
	defer func() {
		if r.frame, r.node, r.memory.reserved = outerFrame, outerNode, reserved; len(r.within) == 0 {
			r.forgetKept()
		}
	}()
	if s.function != nil {
		return r.callFunction(n, s.function, inputs)
	}
	return s.kernel.Run(r, n, inputs)
}

func (r *run) callFunction(n op.Node, f *model.Function, inputs []array.Value) ([]array.Value, error) {
	body := f.Body()
	switch {
	case len(inputs) > body.NumDeclaredInputs() || n.NumOutputs() > body.NumOutputs():
		return nil, fmt.Errorf("it has %d inputs and %d outputs, and its function has %d and %d",
			len(inputs), n.NumOutputs(), body.NumDeclaredInputs(), body.NumOutputs())
	case slices.ContainsFunc(r.within, func(s Scope) bool { return s.Node.Function() == f }):
		return nil, fmt.Errorf("the function %s calls itself", f.Name())
	}
	frame := r.newFrame(body, nil, n.Arguments(f))
	arguments := make([]array.Value, body.NumDeclaredInputs())
	for i := range arguments {
		if arguments[i] = (omitted{}); i < len(inputs) && inputs[i] != nil {
			arguments[i] = inputs[i]
		}
	}
	return r.runInner(frame, 0, arguments, n.NumOutputs())
}

// RunSubgraph implements [kernel.Host].
func (r *run) RunSubgraph(g *model.Graph, iteration int, inputs []array.Value) ([]array.Value, error) {
	// Before IR 4, a subgraph lists its weights among its inputs.
	if len(inputs) != g.NumDeclaredInputs() && len(inputs) != len(g.Inputs()) {
		return nil, fmt.Errorf("its %s has %d inputs, and must have %d", g.Label(), g.NumDeclaredInputs(), len(inputs))
	}
	return r.runInner(r.newFrame(g, r.frame, r.frame.arguments), iteration, inputs, g.NumOutputs())
}

// runInner runs a subgraph or a function's body for the current node, and returns its first outputs.
func (r *run) runInner(f *frame, iteration int, inputs []array.Value, wanted int) ([]array.Value, error) {
	r.within = append(r.within, Scope{r.node, iteration})
	defer func() {
		r.within = r.within[:len(r.within)-1]
		for slot := range f.values {
			r.store(f, slot, nil)
		}
	}()
	skipsWeights := len(inputs) < f.graph.NumDeclaredInputs()
	for _, port := range f.graph.DeclaredInputs() {
		v, named := f.graph.Value(port.Name)
		if named && skipsWeights && v.IsWeight() {
			continue
		}
		if named {
			r.store(f, v.Index(), asDeclared(inputs[0], port.Type))
		}
		inputs = inputs[1:]
	}
	err := r.runSteps(f)
	outputs := make([]array.Value, wanted)
	for i := 0; i < wanted && err == nil; i++ {
		outputs[i], err = r.output(f, f.graph.Output(i).Name)
	}
	return outputs, err
}
