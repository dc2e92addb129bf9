package compare

import (
	"math"
	"slices"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

func (j *job) measurePairs() error {
	done := 0
	for _, l := range j.pairs {
		if j.ctx.Err() != nil {
			break
		}
		if l.a.shapeKey == "" || l.b.shapeKey == "" {
			l.Difference = mismatch("no value")
		} else {
			l.Difference = measure(j.ctx, j.load(l.a), j.load(l.b), j.toleranceFor(l.a, l.b))
		}
		isUnsure := !j.isEdit && l.Error > 0 && (!l.isMeasurable() || l.b.isConstant())
		l.isIgnored = !l.B.IsOutput() && (isUnsure || j.isVanishingBias(l))
		done++
		j.progress("Measuring", done, len(j.pairs))
	}
	return nil
}

// attributeErrors sets each pair's Added. A false pair distorts a replay, so the replay is repeated without such pairs.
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

// isMeasurable reports whether a pair holds real tensors of one shape and is not ignored. Only such errors can be traced by size.
func (l *valuePair) isMeasurable() bool { return l != nil && !l.isIgnored && areComparable(l.a, l.b) }

// ignoreHarmless ignores the differences in shapes, indices and similar values that do not affect the next real tensors.
func (j *job) ignoreHarmless() {
	effects := j.failingValues()
	for _, n := range slices.Backward(j.b.executed) {
		var effect float64
		for _, b := range j.b.resultsOf(n) {
			l, own := j.pairs[b.value], effects[b.value]
			if l.isMeasurable() && !b.isConstant() {
				own = l.localError
			} else if l != nil && l.Error > 0 && own <= max(float32Rtol, b.precision.rtol/10) {
				l.isIgnored = true
			}
			effect = max(effect, own)
		}
		for _, v := range allInputs(n) {
			effects[v] = max(effects[v], effect)
		}
	}
}

// failingValues gives +Inf to the outputs that disagree, and to the inputs of B's node that failed.
func (j *job) failingValues() map[model.Value]float64 {
	sinks := map[model.Value]float64{}
	for _, o := range j.outputs {
		if !o.returned.Agree {
			sinks[o.B] = math.Inf(1)
		}
	}
	if f := j.b.failure; f != nil && f.Node != (model.Node{}) {
		for _, v := range allInputs(outermost(f)) {
			sinks[v] = math.Inf(1)
		}
	}
	return sinks
}

// unexplainedError returns the part of a node's error that the error of its inputs does not explain, even if the node doubles that.
func unexplainedError(local, given float64) float64 {
	const maxInputError = 0.08 // beyond this, the node's own error cannot be estimated
	if given > maxInputError {
		return 0
	}
	return math.Sqrt(max(local*local-4*given*given, 0))
}

// setAdded sets each pair's Added. It returns the pairs whose error grew when the replay substituted A's values.
func (j *job) setAdded() (worsened []*valuePair) {
	passed := map[model.Value]float64{} // the error of each value, as its consumers got it in the replay
	for _, n := range j.b.executed {
		var given float64
		for _, v := range dataInputs(n) {
			given = max(given, passed[v])
		}
		for _, b := range j.b.resultsOf(n) {
			l := j.pairs[b.value]
			if passed[b.value] = given; l == nil {
				continue
			} else if l.Added = 0; l.isIgnored || b.isConstant() && !b.value.IsOutput() {
				continue
			}
			own := unexplainedError(l.localError, given)
			l.Added = min(own, l.Error)
			if given == 0 || !quant.IsDataMovement(n) && !b.isProducedBy("Relu", "Clip") { // those do not round
				l.Added = max(l.Added, min(l.roundingError, l.localError, l.Error))
			}
			if own > 3*l.Error && own > float32Rtol/10 {
				worsened = append(worsened, l)
			}
			passed[b.value] = l.propagatedError()
		}
	}
	return worsened
}

// isVanishingBias reports whether a dequantized bias is so near 0 that rounding gives it a large but harmless relative error.
func (j *job) isVanishingBias(l *valuePair) bool {
	t, isStored := quant.Stored(quant.Input(l.b.node, 0))
	if !isStored || t.Elem() != model.Int32 || !l.b.isProducedBy("DequantizeLinear") || l.Error < 0.01 {
		return false
	}
	scales := j.b.decoder.Parameter(quant.Input(l.b.node, 1))
	return scales != nil && !l.a.isComputed() && l.MaxAbs <= runner.Measure(j.ctx, scales, 1).Largest()
}

func (l *valuePair) propagatedError() float64 {
	switch {
	case l.isSubstituted:
		return l.roundingError
	case l.localError > 0 && l.b.sample == nil: // one different index or size can cause any error
		return math.Inf(1)
	}
	return l.localError
}

// ignoreFalsePairs ignores the substituted values that increased a node's error, back to where their difference began. It reports whether
// there were any.
func (j *job) ignoreFalsePairs(worsened []*valuePair) (found bool) {
	for _, target := range worsened {
		for stack := []*valuePair{target}; len(stack) > 0; {
			l := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			for _, source := range j.regionOf(l).sources {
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

func (j *job) regionOf(l *valuePair) (r region) {
	r.nodes = j.b.upstream(l.b, func(v model.Value) bool {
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
