// Package infer works out the element type and shape of every value in a model.
//
// Dims are expressions over the names that the inputs give theirs, and small
// tensors carry their elements along, so that computed shapes resolve. It never
// guesses and never stops: what cannot be known is unknown, and a contradiction
// is recorded where it arises.
//
// A named dim is taken to be at least 1, unless "past" or "cache" is in its name.
package infer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"onnxtui/model"
)

// Options configures inference. The zero value works.
type Options struct {
	// Fresh ignores the main graph's value_info and output types.
	Fresh bool

	// Strict trusts only the declarations of the main graph's inputs, so that the result holds in every run.
	// It ignores all value_info and output types, the shapes that subgraphs declare for their inputs, and
	// initializers that a caller can override or that the training info assigns to.
	Strict bool

	// Dims gives sizes to named dims.
	Dims map[string]int64

	// typesOnly skips the work that gives nothing but shapes.
	typesOnly bool
	// asReference takes the onnx package's side where a size is disputed.
	asReference bool
	tracer      tracer
}

// Run infers the types of a model's values.
func Run(m *model.Model) *Result {
	result, _ := Options{}.Run(context.Background(), m) // only a context can fail it
	return result
}

// Run is like the function [Run]. It fails only if ctx is done.
func (o Options) Run(ctx context.Context, m *model.Model) (*Result, error) {
	e := newEngine(ctx, o, m)
	top := &frame{values: e.result.values}
	e.inferGraph(top, m.Graph(), nil)
	for _, info := range m.TrainingInfo() {
		for _, g := range []*model.Graph{info.Initialization, info.Algorithm} {
			if g != nil {
				e.inferGraph(top, g, nil)
			}
		}
	}
	for _, f := range m.Functions() {
		if !e.called[f] {
			e.inferFunction(f, &frame{noCaller: true}, nil)
		}
	}
	err := ctx.Err()
	if err == nil && e.referenceDiffers && o.tracer == nil {
		err = e.result.compareWithReference(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	return e.result, nil
}

// A Result holds what is known of one snapshot's values.
type Result struct {
	model     *model.Model
	values    valueTable
	macs      map[model.Node]float64
	conflicts []Conflict
	unsized   []string

	constraints []Constraint
	reference   *Result // with the onnx package's sizes, if any is disputed

	// panics are bugs in rules. Each costs a node its shapes, not the user the program.
	panics         []string
	budgetExceeded bool
}

// Incomplete says why some types are unknown that could have been known, or is nil.
func (r *Result) Incomplete() error {
	switch {
	case r.budgetExceeded:
		return errors.New("its function calls and loops expand to too many nodes to follow")
	case len(r.panics) > 0:
		return fmt.Errorf("a fault in onnxtui stopped the rule for %s", r.panics[0])
	}
	return nil
}

// Model returns the snapshot that the result is about.
func (r *Result) Model() *model.Model { return r.model }

// Type returns what is known of v, declared or inferred. A dim that depends on
// named ones is itself named, by an expression such as "past + sequence".
// Inside a function, it is what all calls have in common.
func (r *Result) Type(v model.Value) model.Type { return r.values.get(v).modelType() }

// Elem returns the element type in [Result.Type], and is faster.
func (r *Result) Elem(v model.Value) model.Elem { return r.values.get(v).elem }

// Elements returns the elements of a small tensor as far as they are known
// before the model runs, such as "batch", "4", "0.5" and "?". It is nil if none is.
func (r *Result) Elements(v model.Value) []string {
	known := r.values.get(v)
	if known.data == nil {
		return nil
	}
	elements := known.data.elements
	if t := known.data.source; t != nil && t.InMemory() {
		elements = readElements(*t)
	}
	var texts []string
	for _, e := range elements {
		texts = append(texts, e.String())
	}
	return texts
}

// DimNames returns the names that a model's inputs give their dims, sorted.
func DimNames(m *model.Model) []string { return slices.Sorted(maps.Keys(inputDimNames(m.Graph()))) }

// Unsized returns those of the [DimNames] that were given no size.
func (r *Result) Unsized() []string { return slices.Clone(r.unsized) }

// A Cause is the kind of a [Conflict].
type Cause int

// The causes.
const (
	ShapeMismatch    Cause = iota // the inputs' shapes do not fit each other or the attributes
	TypeMismatch                  // inputs that must share a type do not
	TypeNotAllowed                // the operator does not take or give the type
	WrongDeclaration              // the file declares something else for an output
)

// A Conflict is a contradiction. What follows from it is unknown, so it is
// recorded only at the node where it arises.
type Conflict struct {
	Node    model.Node
	Cause   Cause
	Message string

	// Value names the output that a [WrongDeclaration] is about.
	Value string

	// Conditional is set if it depends on a branch or loop that may never run.
	Conditional bool
}

// Conflicts returns the contradictions in the order in which they were met.
func (r *Result) Conflicts() []Conflict { return slices.Clone(r.conflicts) }
