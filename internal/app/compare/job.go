package compare

import (
	"context"

	"onnxtui/model"
)

// A job is one call of [Options.Run].
type job struct {
	Options
	ctx    context.Context
	store  *store
	a, b   *sideRun
	report Report

	// inputNames holds A's name for each input of B that it has.
	inputNames map[string]string

	// matches holds A's value for each of B's, by structure.
	matches map[model.Value]model.Value

	// pairs holds the pairs by B's value.
	pairs   map[model.Value]*valuePair
	outputs []*outputPair

	// roundsIdentically is set if both sides run the same operators on the same engine.
	roundsIdentically bool

	// isEditedCopy is set if B's graph is A's with few changes. Between two exporters, similar nodes often compute different shapes and
	// indices.
	isEditedCopy bool

	// isStrict is set if the default tolerances make no allowance for quantization.
	isStrict bool

	// isEstimated is set if B failed when it was given A's values.
	isEstimated bool
}

func (j *job) progress(stage string, done, total int) {
	if j.Progress != nil {
		j.Progress(stage, int64(done), int64(total))
	}
}

func sameOperators(a, b *model.Graph) bool {
	excess := map[string]int{}
	for n := range a.Nodes() {
		excess[n.OpType()]++
	}
	for n := range b.Nodes() {
		if excess[n.OpType()]--; excess[n.OpType()] < 0 {
			return false
		}
	}
	return a.NumNodes() == b.NumNodes()
}

func (j *job) finish() error {
	r := &j.report
	r.FailureA, r.FailureB = j.a.failure, j.b.failure
	for n := range j.b.graph.Nodes() {
		for _, b := range j.b.resultsOf(n) {
			r.Computed++
			if pair := j.pairs[b.value]; pair != nil && j.isReported(pair) {
				r.Values = append(r.Values, pair.Pair)
			}
		}
	}
	agree := r.FailureA == nil && r.FailureB == nil
	for _, o := range j.outputs {
		r.Outputs = append(r.Outputs, Pair{o.A, o.B, o.returned, min(o.Added, o.returned.Error)})
		agree = agree && o.returned.Agree
	}
	if !agree {
		r.Cause = j.findCause()
	}
	r.Agree = agree && len(r.Outputs) > 0 && len(r.OnlyInA)+len(r.OnlyInB) == 0
	return nil
}
