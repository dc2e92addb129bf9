// Package compare runs two models on the same inputs, pairs their values, and names the node where they part.
//
// A is the reference and B the model in question. B runs a second time with each node given A's values,
// which tells the error that a node adds from the error that it passes on.
package compare

import (
	"cmp"
	"context"
	"slices"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/memory"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A Side is a model on an engine.
type Side struct {
	Model *model.Model

	// Engine is the built-in one if it is nil.
	Engine runner.Engine

	// Name is what messages call the side. By default it is "A" or "B".
	Name string
}

// Options configures a comparison. The zero value works.
type Options struct {
	// Rtol and Atol replace the defaults of [Tolerance].
	Rtol, Atol *float64

	// Memory, Threads and Seed are as in [eval.Options].
	Memory  int64
	Threads int
	Seed    uint64

	// Progress is told how many nodes of a stage are done. The total is 0 if it is not known.
	Progress func(stage string, done, total int64)
}

// A Report is what a comparison showed.
type Report struct {
	// Agree is set if both models ran, and every output has a partner that it agrees with.
	Agree bool

	// Outputs is in the order of B's outputs, and Values in the order of B's nodes. Both sides of each pair are set.
	Outputs, Values []Pair

	// OnlyInA and OnlyInB hold the outputs that have no partner.
	OnlyInA, OnlyInB []model.Value

	// EmptyOutputs counts those of Outputs that agree only in having no element.
	EmptyOutputs int

	// Computed counts the results of B's nodes, with or without a partner.
	Computed int

	// Tolerance is the widest that applied to an output.
	Tolerance Tolerance

	// Cause is nil if the outputs that have partners agree.
	Cause *Cause

	// FailureA and FailureB are the nodes at which the models stopped.
	FailureA, FailureB *eval.Failure

	// Notes holds whole sentences.
	Notes []string
}

// A Pair is a value of each model that mean the same. A quantized value counts as the real numbers that it stands for.
type Pair struct {
	A, B model.Value
	Difference

	// Added is the part of Error that B's node adds: what is left when the node is given A's values.
	Added float64
}

// A Cause is where two models part.
type Cause struct {
	// Node is of B. It is the zero Node if A failed at a node that B lacks, or if the output is itself a weight or an input.
	Node model.Node

	// Value is of B: the weight, constant or scale that differs, or else the node's result. It is the zero Value if there is neither.
	Value model.Value

	// Message lacks its last full stop.
	Message string

	// Pair is where the error first shows. It is the zero Pair if a node failed.
	Pair Pair
}

// Node returns the node that computes B's value, or the zero Node for an output that is a weight or an input.
func (p Pair) Node() model.Node {
	n, _ := quant.Producer(p.B)
	return n
}

// AllOutputs returns Outputs, and then those without a partner, as pairs with the zero Value on one side.
func (r *Report) AllOutputs() []Pair {
	all := slices.Clone(r.Outputs)
	for _, v := range r.OnlyInB {
		all = append(all, Pair{B: v, Difference: mismatch("only in B")})
	}
	for _, v := range r.OnlyInA {
		all = append(all, Pair{A: v, Difference: mismatch("only in A")})
	}
	return all
}

// Worst returns the pairs whose nodes add error, the most first.
func (r *Report) Worst(limit int) []Pair {
	worst := slices.DeleteFunc(slices.Clone(r.Values), func(p Pair) bool { return p.Added == 0 })
	slices.SortStableFunc(worst, func(x, y Pair) int { return cmp.Compare(y.Added, x.Added) })
	return worst[:min(len(worst), limit)]
}

// Run compares two models. The inputs are B's, by B's names. A node that fails is part of the report, and no error.
func (o Options) Run(ctx context.Context, a, b Side, inputs map[string]eval.Value) (*Report, error) {
	const mostInMemory = 64 << 20
	j := &job{Options: o, ctx: ctx, links: map[model.Value]*link{}}
	j.store = &store{room: min(mostInMemory, memory.Limit(o.Memory)/8)}
	defer j.store.close()
	j.a, j.b = newRun(ctx, a, "A"), newRun(ctx, b, "B")
	j.b.inputs = inputs
	j.roundsAlike = j.a.Engine.Name() == j.b.Engine.Name() && sameOperators(j.a.graph, j.b.graph)
	stages := []func() error{
		j.matchInputs, func() error { return j.record(j.a) }, func() error { return j.record(j.b) },
		j.pairValues, j.measurePairs, j.measureOutputs, j.attribute, j.doubtQuantization, j.finish,
	}
	for _, stage := range stages {
		err := stage()
		if err = cmp.Or(ctx.Err(), j.store.err, err); err != nil {
			return nil, err
		}
	}
	return &j.report, nil
}
