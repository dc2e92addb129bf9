// Package compare runs two models on the same inputs, pairs their values, and finds the node where the models diverge.
//
// A is the reference and B the model under test. B runs a second time with each node given A's values, which separates the error that a
// node adds from the error that it propagates.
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

	// Progress receives the number of nodes or pairs that a stage has finished. The total is 0 if it is not known.
	Progress func(stage string, done, total int64)
}

// A Report is what a comparison showed.
type Report struct {
	// Agree is set if both models ran, and every output agrees with its counterpart.
	Agree bool

	// Outputs is in the order of B's outputs, and Values in the order of B's nodes. Both sides of each pair are set.
	Outputs, Values []Pair

	// OnlyInA and OnlyInB hold the outputs that have no counterpart.
	OnlyInA, OnlyInB []model.Value

	// EmptyOutputs counts the Outputs that agree only because they have no elements.
	EmptyOutputs int

	// Computed counts the outputs of B's nodes, paired or not.
	Computed int

	// Tolerance is the widest that applied to an output.
	Tolerance Tolerance

	// Cause is nil if all paired outputs agree.
	Cause *Cause

	// FailureA and FailureB are the nodes at which the models stopped.
	FailureA, FailureB *eval.Failure

	// Notes holds whole sentences.
	Notes []string
}

// A Pair is a value of A and the corresponding value of B. A quantized value is compared after dequantization.
type Pair struct {
	A, B model.Value
	Difference

	// Added is the part of Error that B's node adds: what is left when the node is given A's values.
	Added float64
}

// A Cause is where two models diverge.
type Cause struct {
	// Node belongs to B. It is the zero Node if A failed at a node that B lacks, or if the output is itself a weight or an input.
	Node model.Node

	// Value belongs to B: the weight, constant or scale that differs, or else the node's output. It may be the zero Value.
	Value model.Value

	// Message has no final period.
	Message string

	// Pair is the pair whose node adds the most error, or else the first output that disagrees. It is the zero Pair if a node failed.
	Pair Pair
}

// Node returns the node that computes B's value, or the zero Node for an output that is a weight or an input.
func (p Pair) Node() model.Node {
	n, _ := quant.Producer(p.B)
	return n
}

// AllOutputs returns Outputs, and then the unpaired outputs, as pairs with the zero Value on one side.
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

// RoundingError is the added error below which a node of models that agree is not worth naming.
const RoundingError = 1e-5

// Worst returns the pairs whose nodes add error, the most first.
func (r *Report) Worst(limit int) []Pair {
	worst := slices.DeleteFunc(slices.Clone(r.Values), func(p Pair) bool { return p.Added == 0 })
	slices.SortStableFunc(worst, func(x, y Pair) int { return cmp.Compare(y.Added, x.Added) })
	return worst[:min(len(worst), limit)]
}

// Run compares two models. The inputs use B's names. A node that fails is part of the report, and is not an error.
func (o Options) Run(ctx context.Context, a, b Side, inputs map[string]eval.Value) (*Report, error) {
	const maxInMemory = 64 << 20
	j := &job{Options: o, ctx: ctx, pairs: map[model.Value]*valuePair{}}
	j.store = &store{bytesLeft: min(maxInMemory, memory.Limit(o.Memory)/8)}
	defer j.store.close()
	j.a, j.b = newSideRun(ctx, a, "A"), newSideRun(ctx, b, "B")
	j.b.inputs = inputs
	j.roundsIdentically = j.a.Engine.Name() == j.b.Engine.Name() && sameOperators(j.a.graph, j.b.graph)
	stages := []func() error{
		j.matchInputs, func() error { return j.recordRun(j.a) }, func() error { return j.recordRun(j.b) },
		j.pairValues, j.measurePairs, j.measureOutputs, j.attributeErrors, j.recheckQuantization, j.finish,
	}
	for _, stage := range stages {
		err := stage()
		if err = cmp.Or(ctx.Err(), j.store.err, err); err != nil {
			return nil, err
		}
	}
	return &j.report, nil
}
