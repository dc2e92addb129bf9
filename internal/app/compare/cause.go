package compare

import (
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/app/runner"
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
		reason = "it agrees in the run without graph optimizations, so those are the likely cause"
	} else if l := j.largestErrorSource(); l != nil {
		c := j.explain(l)
		if peers := j.countSimilarSources(l); peers > 2 && l.Added < o.returned.Error/2 {
			c.Message += fmt.Sprintf(". It does not stand out: %d other nodes add at least half as much, and the error builds up", peers)
		}
		return c
	}
	message := fmt.Sprintf("The output %q %s, and %s", o.B.Name(), j.describeDifference(o.returned, o.returned.Error), reason)
	return &Cause{Node: o.b.node, Value: o.B, Message: message, Pair: o.Pair}
}

func (j *job) countSimilarSources(worst *valuePair) (peers int) {
	for _, l := range j.pairs {
		if l != worst && l.Added >= worst.Added/2 {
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
	reach, highest := j.failingValues(), 0.0 // the least error on a value's best way to a sink
	for _, n := range slices.Backward(j.b.executed) {
		var onward float64
		for _, b := range j.b.resultsOf(n) {
			own := reach[b.value]
			if l := j.pairs[b.value]; l != nil && !l.isIgnored {
				own = min(own, l.Error)
				score := min(l.Added, maxDamping*own)
				if !j.roundsIdentically {
					score = min(score, max(grossError, l.b.precision.maxNodeError))
				}
				if score > 0 && score >= highest {
					worst, highest = l, score
				}
			}
			onward = max(onward, own)
		}
		for _, v := range allInputs(n) {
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
	} else if l := j.largestErrorSource(); l != nil && (l.Mismatch != "" || l.b.sample == nil) {
		c.Message += ". Before that, " + j.explain(l).Message
	} else if changes := j.changesIn(c.Node, j.structuralMatch(c.Node), 0); len(changes) > 0 {
		c.Value, c.Message = changes[0].value, c.Message+". Its "+changes[0].text
	}
	return c
}

// structuralMatch returns the node of A with the same operator and position in the graph, or the zero Node.
func (j *job) structuralMatch(n model.Node) model.Node {
	if equivalent, found := quant.Producer(j.matches[quant.Output(n, 0)]); found && equivalent.OpType() == n.OpType() {
		return equivalent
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
func (j *job) explain(l *valuePair) *Cause {
	c := &Cause{Node: l.b.node, Value: l.B, Pair: l.Pair}
	r := j.regionOf(l)
	reason := j.roundingReason(l, c)
	if change, found := j.largestChange(l, r); found && (reason == "" || l.isEquivalent) {
		c.Node, c.Value, reason = change.node, change.value, "Its "+change.text
	} else if reason == "" {
		reason = j.otherReason(l, r)
	}
	if c.Value != l.B && !c.Node.Touches(c.Value) { // a scale that is applied later
		c.Node = c.Value.Uses()[0].Node
	}
	result := "its result"
	if c.Node != l.b.node {
		result = fmt.Sprintf("the result of %s", runner.Label(l.b.node, nil))
	}
	c.Message = fmt.Sprintf("%s adds the most error: given the same inputs, %s %s",
		runner.Label(c.Node, nil), result, j.describeDifference(l.Difference, l.Added))
	if reason != "" {
		c.Message += ". " + reason
	}
	return c
}

// roundingReason explains an error that B's element type cannot avoid. For a quantized value, it sets c.Value to the scale.
func (j *job) roundingReason(l *valuePair, c *Cause) string {
	if l.roundingError < l.Added/2 || l.roundingError == 0 {
		return ""
	}
	s := runner.Measure(j.ctx, j.load(l.a).parts[0], 1)
	span := fmt.Sprintf("values from %s to %s", formatNumber(s.Min), formatNumber(s.Max))
	if l.b.grid == nil {
		if math.IsInf(l.roundingError, 0) {
			return fmt.Sprintf("In %s it has %s, which overflow %s", j.a.Name, span, l.b.elem)
		}
		return fmt.Sprintf("That is what rounding to %s loses", l.b.elem)
	}
	g := l.b.grid
	if c.Value = j.b.decoder.Encodings[l.B].Scale; len(g.Scales) > 1 {
		return fmt.Sprintf("That is what quantizing to %s with the scales %q loses", g.Elem, c.Value.Name())
	}
	lowest, highest := g.Limits()
	scale, zero := float64(g.Scales[0]), float64(g.Zeros[0])
	return fmt.Sprintf("Its scale %q is %s, so that %s covers %s to %s, for %s", c.Value.Name(), formatNumber(scale), g.Elem,
		formatNumber((lowest-zero)*scale), formatNumber((highest-zero)*scale), span)
}
