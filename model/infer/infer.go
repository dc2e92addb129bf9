// Package infer infers the element type and shape of every value in a model.
//
// A dim is a constant or an expression over the symbolic dims of the inputs. The elements of small tensors are
// propagated too, so that computed shapes resolve. Inference never guesses and never fails: it leaves unknown
// what it cannot prove, and records each conflict at the node where the conflict arises.
//
// A symbolic dim is assumed to be at least 1, unless "past" or "cache" is in its name.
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

	// typesOnly infers element types and skips shapes.
	typesOnly bool
	// asReference uses the onnx package's size where that differs from onnxruntime's.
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
	reference   *Result // with the onnx package's sizes, if any differs from onnxruntime's

	// panics lists bugs in rules. A panic leaves its node's shapes unknown, and does not crash the program.
	panics         []string
	budgetExceeded bool
}

// Incomplete returns why inference skipped some types that it could have inferred, or nil.
func (r *Result) Incomplete() error {
	switch {
	case r.budgetExceeded:
		return errors.New("the model's function calls and loops expand to too many nodes to infer")
	case len(r.panics) > 0:
		return fmt.Errorf("a fault in onnxtui stopped shape inference for %s", r.panics[0])
	}
	return nil
}

// Model returns the snapshot that the result is about.
func (r *Result) Model() *model.Model { return r.model }

// Type returns the declared and inferred type of v. A dim that depends on symbolic dims is named by an expression, such as
// "past + sequence". Inside a function, the type is what all calls have in common.
func (r *Result) Type(v model.Value) model.Type { return r.values.get(v).modelType() }

// Elem returns the element type in [Result.Type], and is faster.
func (r *Result) Elem(v model.Value) model.Elem { return r.values.get(v).elem }

// Elements returns the elements of a small tensor as far as they are known before the model runs, such as "batch", "4", "0.5"
// and "?". It returns nil if no element is known.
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

// Unsized returns the [DimNames] that have no size in [Options.Dims].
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

// A Conflict is a type or shape error. It is recorded only at the node where it arises, because the affected outputs become unknown.
type Conflict struct {
	Node    model.Node
	Cause   Cause
	Message string

	// Value names the output that a [WrongDeclaration] is about.
	Value string

	// Conditional is set if the conflict depends on a branch or loop that may never run.
	Conditional bool
}

// Conflicts returns the conflicts in the order in which inference found them.
func (r *Result) Conflicts() []Conflict { return slices.Clone(r.conflicts) }
