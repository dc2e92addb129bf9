package compare

import (
	"math"
	"slices"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

func (j *job) measurePairs() error {
	done := 0
	for _, pair := range j.pairs {
		if j.ctx.Err() != nil {
			break
		}
		if pair.a.shapeKey == "" || pair.b.shapeKey == "" {
			pair.Difference = mismatch("no value")
		} else {
			pair.Difference = measure(j.ctx, j.load(pair.a), j.load(pair.b), j.toleranceFor(pair.a, pair.b))
		}
		mayBeFalsePair := !j.isEditedCopy && pair.Error > 0 && (!pair.isMeasurable() || pair.b.isConstant())
		pair.isIgnored = !pair.B.IsOutput() && (mayBeFalsePair || j.isVanishingBias(pair))
		done++
		j.progress("Measuring", done, len(j.pairs))
	}
	return nil
}

// attributeErrors sets each pair's Added. A false pair (two values that do not really correspond) distorts the replay, so the replay is
// repeated without false pairs.
func (j *job) attributeErrors() error {
	const maxReplays = 3
	for i := range maxReplays {
		j.isEstimated = false
		if err := j.replay(); err != nil {
			return err
		}
		j.ignoreHarmless()
		if worsened := j.setAdded(); i == maxReplays-1 || !j.ignoreFalsePairs(worsened) {
			break
		}
	}
	if j.isEstimated {
		j.note("%s could not run to its end on the values of %s, so the error that its later nodes add is an estimate.", j.b.Name, j.a.Name)
	}
	return nil
}

// isMeasurable reports whether a pair holds float or quantized tensors of one shape and is not ignored. Only for such a pair is the size of
// the error meaningful.
func (pair *valuePair) isMeasurable() bool {
	return pair != nil && !pair.isIgnored && areComparable(pair.a, pair.b)
}

// ignoreHarmless ignores the differences in shapes, indices and similar values that do not affect the next float tensors.
func (j *job) ignoreHarmless() {
	effects := j.infiniteAtFailures()
	for _, n := range slices.Backward(j.b.executed) {
		var effect float64
		for _, b := range j.b.resultsOf(n) {
			pair, own := j.pairs[b.value], effects[b.value]
			if pair.isMeasurable() && !b.isConstant() {
				own = pair.localError
			} else if pair != nil && pair.Error > 0 && own <= max(float32Rtol, b.precision.rtol/10) {
				pair.isIgnored = true
			}
			effect = max(effect, own)
		}
		for _, v := range op.Operands(n) {
			effects[v] = max(effects[v], effect)
		}
	}
}

// infiniteAtFailures gives an error of +Inf to the outputs that disagree, and to the inputs of B's node that failed. The backward passes
// start from these values.
func (j *job) infiniteAtFailures() map[model.Value]float64 {
	errors := map[model.Value]float64{}
	for _, o := range j.outputs {
		if !o.returned.Agree {
			errors[o.B] = math.Inf(1)
		}
	}
	if f := j.b.failure; f != nil && f.Node != (model.Node{}) {
		for _, v := range op.Operands(outermost(f)) {
			errors[v] = math.Inf(1)
		}
	}
	return errors
}

// unexplainedError returns the part of a node's error that the error of its inputs does not explain, assuming that the node at most doubles
// its input error.
func unexplainedError(local, inputError float64) float64 {
	const maxInputError = 0.08 // beyond this, the node's own error cannot be estimated
	if inputError > maxInputError {
		return 0
	}
	return math.Sqrt(max(local*local-4*inputError*inputError, 0))
}

// setAdded sets each pair's Added. It returns the pairs whose error grew when the replay substituted A's values.
func (j *job) setAdded() (worsened []*valuePair) {
	replayErrors := map[model.Value]float64{} // the error of each value, as its consumers got it in the replay
	for _, n := range j.b.executed {
		var inputError float64
		for _, v := range dataInputs(n) {
			inputError = max(inputError, replayErrors[v])
		}
		for _, b := range j.b.resultsOf(n) {
			pair := j.pairs[b.value]
			if replayErrors[b.value] = inputError; pair == nil {
				continue
			} else if pair.Added = 0; pair.isIgnored || b.isConstant() && !b.value.IsOutput() {
				continue
			}
			own := unexplainedError(pair.localError, inputError)
			pair.Added = min(own, pair.Error)
			if inputError == 0 || !quant.IsDataMovement(n) && !b.isProducedBy("Relu", "Clip") { // these nodes add no rounding error
				pair.Added = max(pair.Added, min(pair.roundingError, pair.localError, pair.Error))
			}
			if own > 3*pair.Error && own > float32Rtol/10 {
				worsened = append(worsened, pair)
			}
			replayErrors[b.value] = pair.propagatedError()
		}
	}
	return worsened
}

// isVanishingBias reports whether a dequantized bias is so near 0 that rounding gives it a large but harmless relative error.
func (j *job) isVanishingBias(pair *valuePair) bool {
	t, isStored := elements.OfValue(quant.Input(pair.b.node, 0))
	if !isStored || t.Elem() != model.Int32 || !pair.b.isProducedBy("DequantizeLinear") || pair.Error < 0.01 {
		return false
	}
	scales := j.b.decoder.Parameter(quant.Input(pair.b.node, 1))
	return scales != nil && !pair.a.isComputed() && pair.MaxAbs <= runner.Measure(j.ctx, scales, 1).Largest()
}

func (pair *valuePair) propagatedError() float64 {
	switch {
	case pair.isSubstituted:
		return pair.roundingError
	case pair.localError > 0 && pair.b.sample == nil: // one different index or size can cause any error
		return math.Inf(1)
	}
	return pair.localError
}

// ignoreFalsePairs ignores the substituted values that increased a node's error, back to where their difference began. It reports whether
// there were any.
func (j *job) ignoreFalsePairs(worsened []*valuePair) (found bool) {
	for _, target := range worsened {
		for stack := []*valuePair{target}; len(stack) > 0; {
			pair := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			for _, source := range j.regionOf(pair).sources {
				if source.isSubstituted && !source.isIgnored && source.Error > 2*target.Error {
					if source.isIgnored, found = true, true; source.localError < source.Error/2 || slices.Contains(worsened, source) {
						stack = append(stack, source)
					}
				}
			}
		}
	}
	return found
}

// A region is the nodes of B between a pair and the pairs before it.
type region struct {
	nodes   []model.Node // the pair's producer first
	sources []*valuePair
}

func (j *job) regionOf(pair *valuePair) (r region) {
	r.nodes = j.b.upstream(pair.b, func(v model.Value) bool {
		source := j.pairs[v]
		ends := source != nil && !source.isIgnored && !source.b.isConstant()
		if ends {
			r.sources = append(r.sources, source)
		}
		return ends
	})
	return r
}

// upstream returns a value's producer and the nodes before it, the nearest first. The walk stops at values for which ends is true.
func (r *sideRun) upstream(from *valueRecord, ends func(model.Value) bool) (nodes []model.Node) {
	const maxNodes = 256
	if !from.isComputed() {
		return nil
	}
	nodes = []model.Node{from.node}
	seen := map[model.Value]bool{}
	for i := 0; i < len(nodes) && len(nodes) < maxNodes; i++ {
		for _, v := range dataInputs(nodes[i]) {
			if operand := r.records[v]; operand != nil && !seen[v] && !ends(v) && operand.isComputed() && !operand.isConstant() {
				nodes = append(nodes, operand.node)
			}
			seen[v] = true
		}
	}
	return nodes
}
