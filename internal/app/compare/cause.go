package compare

import (
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/eval"
)

func outermost(f *eval.Failure) model.Node {
	if len(f.Within) > 0 {
		return f.Within[0].Node
	}
	return f.Node
}

func (j *job) findCause() *Cause {
	if j.a.failure != nil || j.b.failure != nil {
		return j.failureCause()
	}
	o := j.outputs[slices.IndexFunc(j.outputs, func(o *outputPair) bool { return !o.returned.Agree })]
	reason := "no earlier node was found to add that error"
	if o.Agree && o.Error < o.returned.Error/2 && (!j.a.isLive || !j.b.isLive) {
		reason = "the output agrees in a run without graph optimizations, so they are the likely cause"
	} else if pair := j.largestErrorSource(); pair != nil {
		c := j.explain(pair)
		if peers := j.countSimilarSources(pair); peers > 2 && pair.Added < o.returned.Error/2 {
			c.Message += fmt.Sprintf(". %d other nodes each add at least half as much, so the error accumulates", peers)
		}
		return c
	}
	message := fmt.Sprintf("The output %q %s, and %s", o.B.Name(), j.describeDifference(o.returned, o.returned.Error), reason)
	return &Cause{Node: o.b.node, Value: o.B, Message: message, Pair: o.Pair}
}

func (j *job) countSimilarSources(worst *valuePair) (peers int) {
	for _, pair := range j.pairs {
		if pair != worst && pair.Added >= worst.Added/2 {
			peers++
		}
	}
	return peers
}

// largestErrorSource returns the pair that adds the most error, among the pairs whose error reaches an output that disagrees.
func (j *job) largestErrorSource() (worst *valuePair) {
	const (
		// maxDamping is how much an error may shrink on its way and still count in full.
		maxDamping = 1000

		// grossError is an error after which later values differ too much to be paired reliably, unless the operators are the same.
		grossError = 0.2
	)
	// reach holds how much of each value's error can reach a failure: the smallest error along a path, maximized over all paths.
	reach, highest := j.infiniteAtFailures(), 0.0
	for _, n := range slices.Backward(j.b.executed) {
		var onward float64
		for _, b := range j.b.resultsOf(n) {
			own := reach[b.value]
			if pair := j.pairs[b.value]; pair != nil && !pair.isIgnored {
				own = min(own, pair.Error)
				score := min(pair.Added, maxDamping*own)
				if !j.roundsIdentically {
					score = min(score, max(grossError, pair.b.precision.maxNodeError))
				}
				if score > 0 && score >= highest {
					worst, highest = pair, score
				}
			}
			onward = max(onward, own)
		}
		for _, v := range op.Operands(n) {
			reach[v] = max(reach[v], onward)
		}
	}
	return worst
}

func (j *job) failureCause() *Cause {
	fails := func(r *sideRun) string { return fmt.Sprintf("In %s, %s", r.Name, runner.FailureMessage(r.failure)) }
	if j.b.failure != nil && j.b.failure.Node == (model.Node{}) {
		return &Cause{Message: fails(j.b)}
	}
	if j.b.failure == nil {
		c := &Cause{Message: fails(j.a)}
		for n := range j.b.graph.Nodes() {
			v := quant.Output(n, 0)
			if inA, found := quant.Producer(j.matches[v]); found && inA == outermost(j.a.failure) {
				c.Node, c.Value = n, v
			}
		}
		return c
	}
	c := &Cause{Node: j.b.failure.Node, Value: quant.Output(j.b.failure.Node, 0), Message: fails(j.b)}
	if j.a.failure != nil {
		c.Message += ". " + fails(j.a)
	} else if pair := j.largestErrorSource(); pair != nil && (pair.Mismatch != "" || pair.b.sample == nil) {
		c.Message += ". Before that, " + j.explain(pair).Message
	} else if changes := j.changesIn(c.Node, j.structuralMatch(c.Node), 0); len(changes) > 0 {
		c.Value, c.Message = changes[0].value, c.Message+". Its "+changes[0].text
	}
	return c
}

// structuralMatch returns the node of A with the same operator and position in the graph, or the zero Node.
func (j *job) structuralMatch(n model.Node) model.Node {
	if nodeA, found := quant.Producer(j.matches[quant.Output(n, 0)]); found && nodeA.OpType() == n.OpType() {
		return nodeA
	}
	return model.Node{}
}

// describeDifference returns the rest of a sentence whose subject is a value.
func (j *job) describeDifference(d Difference, by float64) string {
	if d.Mismatch != "" {
		return "has " + d.Mismatch
	}
	return fmt.Sprintf("differs from that of %s by %s", j.a.Name, Percent(by))
}

// explain searches the nodes that produced a pair's error for the reason.
func (j *job) explain(pair *valuePair) *Cause {
	c := &Cause{Node: pair.b.node, Value: pair.B, Pair: pair.Pair}
	r := j.regionOf(pair)
	reason := j.roundingReason(pair, c)
	if change, found := j.largestChange(pair, r); found && (reason == "" || pair.isEquivalent) {
		c.Node, c.Value, reason = change.node, change.value, "Its "+change.text
	} else if reason == "" {
		reason = j.otherReason(pair, r)
	}
	if c.Value != pair.B && !c.Node.Touches(c.Value) { // a scale that is applied later
		c.Node = c.Value.Uses()[0].Node
	}
	result := "its result"
	if c.Node != pair.b.node {
		result = fmt.Sprintf("the result of %s", runner.Label(pair.b.node, nil))
	}
	c.Message = fmt.Sprintf("%s adds the most error: given the same inputs, %s %s",
		runner.Label(c.Node, nil), result, j.describeDifference(pair.Difference, pair.Added))
	if reason != "" {
		c.Message += ". " + reason
	}
	return c
}

// roundingReason explains an error that B's element type cannot avoid. For a quantized value, it sets c.Value to the scale.
func (j *job) roundingReason(pair *valuePair, c *Cause) string {
	if pair.roundingError < pair.Added/2 || pair.roundingError == 0 {
		return ""
	}
	s := runner.Measure(j.ctx, j.load(pair.a).parts[0], 1)
	span := fmt.Sprintf("values from %s to %s", formatNumber(s.Min), formatNumber(s.Max))
	if pair.b.quantParams == nil {
		if math.IsInf(pair.roundingError, 0) {
			return fmt.Sprintf("In %s it has %s, which overflow %s", j.a.Name, span, pair.b.elem)
		}
		return fmt.Sprintf("Rounding to %s explains this error", pair.b.elem)
	}
	params := pair.b.quantParams
	if c.Value = j.b.decoder.Encodings[pair.B].Scale; len(params.Scales) > 1 {
		return fmt.Sprintf("Quantizing to %s with the scales %q explains this error", params.Elem, c.Value.Name())
	}
	lowest, highest := params.Limits()
	scale, zero := float64(params.Scales[0]), float64(params.ZeroPoints[0])
	return fmt.Sprintf("Its scale %q is %s, so that %s covers %s to %s, for %s", c.Value.Name(), formatNumber(scale), params.Elem,
		formatNumber((lowest-zero)*scale), formatNumber((highest-zero)*scale), span)
}
