package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/module"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A Cause is where the NaN or the infinities of an output come from.
type Cause struct {
	// Node first produced the non-finite numbers, or read the weight or input that holds them. It is the zero Node if the output is that
	// weight or input.
	Node   model.Node
	Within []eval.Scope

	// Value is the node's result, or the weight or the input.
	Value model.Value

	// Message has no final period.
	Message string

	// IsOverflow marks a result, or an intermediate result, that is too large for its type.
	IsOverflow bool

	// isStored marks numbers that no node computed. A stored infinity is often intentional, as in an attention mask.
	isStored bool
}

// A nonFiniteKind is NaN, +inf or -inf. If a value holds several kinds, the cause of the earliest is preferred.
type nonFiniteKind int

const (
	nanKind nonFiniteKind = iota
	plusInf
	minusInf
	numKinds
)

func (k nonFiniteKind) String() string { return [...]string{"NaN", "inf", "-inf"}[k] }

func (s Statistics) count(k nonFiniteKind) int64 {
	return [...]int64{s.NaN, s.Inf - s.NegativeInf, s.NegativeInf}[k]
}

// causesByKind holds a value's cause for each nonFiniteKind.
type causesByKind [numKinds]*Cause

// A tracer follows NaN and infinities through a run. Tracing stops at a node whose outputs are finite, so a mask is never blamed.
type tracer struct {
	*job
	causes map[model.Value]causesByKind
	scopes []scope

	// invalidInts holds the causes of integer values that were cast from NaN or an infinity.
	invalidInts map[model.Value]*Cause
}

// findCause runs the model again with a tracer if an output is not finite or a node failed. Tracing the first run would slow every healthy
// run.
func (j *job) findCause() error {
	outputs := j.report.Outputs
	i := slices.IndexFunc(outputs, func(v Value) bool { return v.NaN > 0 })
	if i < 0 {
		i = slices.IndexFunc(outputs, func(v Value) bool { return v.Inf > 0 })
	}
	if i < 0 && (j.report.Failure == nil || !mayDependOnInputs(j.report.Failure)) {
		return nil
	}
	t := &tracer{job: j, causes: map[model.Value]causesByKind{}, invalidInts: map[model.Value]*Cause{}}
	_, _, err := j.run(pass{stage: "Tracing", count: 1, observer: t.observe})
	if _, failed := errors.AsType[*eval.Failure](err); err != nil && !failed {
		return err
	}
	if i < 0 {
		j.report.NonFinite = t.failureCause(j.report.Failure)
		return nil
	}
	output, _ := j.graph.Value(outputs[i].Name)
	found := presentCauses(t.causesOf(output), outputs[i].Statistics, model.Node{})
	unknown := &Cause{Value: output}
	unknown.Message = fmt.Sprintf("%q is not finite, and a second run that watched each value did not show why", output.Name())
	if err != nil {
		unknown.Message += ": " + err.Error()
	}
	j.report.NonFinite = cmp.Or(likeliestCause(found[nanKind]), likeliestCause(found[plusInf], found[minusInf]), unknown)
	return nil
}

// likeliestCause returns the first cause that is a computation, or else the first cause.
func likeliestCause(causes ...*Cause) *Cause {
	if i := slices.IndexFunc(causes, func(c *Cause) bool { return c != nil && !c.isStored }); i >= 0 {
		return causes[i]
	}
	return cmp.Or(causes...)
}

// causesOf returns a value's recorded causes, without reading its elements. A weight or a model input is its own cause.
func (t *tracer) causesOf(v model.Value) causesByKind {
	found, isRecorded := t.causes[v]
	if !isRecorded && (v.IsWeight() || v.IsInput() && v.Graph() == t.graph) {
		source := &Cause{Value: v, isStored: true}
		return causesByKind{source, source, source}
	}
	return found
}

// presentCauses keeps the causes of the kinds that a value contains, and writes the message for a cause that is a weight or an input.
func presentCauses(found causesByKind, s Statistics, consumer model.Node) causesByKind {
	for k := range numKinds {
		if s.count(k) == 0 {
			found[k] = nil
		} else if found[k] != nil && found[k].Message == "" {
			source := found[k].Value
			what := "input"
			if source.IsWeight() {
				what = "weight"
			}
			message := fmt.Sprintf("The %s %s holds %s", what, module.Quoted(source), k)
			found[k] = &Cause{Node: consumer, Value: source, Message: message, isStored: true}
		}
	}
	return found
}

// An operand is the statistics and the causes of one input of a node.
type operand struct {
	Statistics
	causesByKind
}

func (t *tracer) observe(step eval.Step) error {
	inner := t.syncScopes(step)
	var operands []operand
	for slot, value := range step.Outputs {
		v, named := step.Node.Output(slot)
		if !named {
			continue
		}
		t.traceIntegers(step, slot, v)
		s := Measure(t.ctx, raw.Of(value), t.Threads)
		if s.IsFinite() {
			delete(t.causes, v)
			continue
		}
		if operands == nil {
			operands = t.operandsOf(step)
		}
		found := presentCauses(t.resultOf(inner, slot), s, step.Node)
		if !t.session.IsLive() {
			found = presentCauses(t.capturedCauses(step.Node), s, step.Node)
		}
		for k := range numKinds {
			if s.count(k) > 0 && found[k] == nil {
				found[k] = t.originOf(nonFiniteResult{step, slot, k, operands})
			}
		}
		t.causes[v] = found
	}
	return nil
}

func (t *tracer) operandsOf(step eval.Step) []operand {
	operands := make([]operand, len(step.Inputs))
	for slot, value := range step.Inputs {
		if v, given := step.Node.Input(slot); given && !op.ReadsOnlyType(step.Node, slot) {
			s := Measure(t.ctx, raw.Of(value), t.Threads)
			operands[slot] = operand{s, presentCauses(t.causesOf(v), s, step.Node)}
		}
	}
	return operands
}

// keepsSign holds the operators that never turn an infinity into the opposite one.
var keepsSign = []string{
	"Add", "Sum", "Exp", "Log", "Cast", "CastLike", "ReduceSum", "ReduceMean", "ReduceLogSumExp", "CumSum", "Softplus",
}

// originOf decides whether a node propagates a non-finite input, or is itself the cause.
func (t *tracer) originOf(r nonFiniteResult) *Cause {
	given := func(wanted ...nonFiniteKind) *Cause {
		var causes []*Cause
		for _, k := range wanted {
			for _, o := range r.operands {
				causes = append(causes, o.causesByKind[k])
			}
		}
		return likeliestCause(causes...)
	}
	if same := given(r.kind); same != nil {
		return same
	}
	infinity := given(plusInf, minusInf)
	if infinity == nil || r.outsideDomain() != "" || r.kind != nanKind && slices.Contains(keepsSign, r.Node.OpType()) {
		return t.newCause(r)
	}
	if r.kind != nanKind {
		return infinity
	}
	cause := *infinity
	if infinity.isStored && given(plusInf) == nil {
		// The node fails to make a mask's -inf finite, as Softmax does on a row that is all masked.
		cause = r.cause(fmt.Sprintf("%s turns %s into NaN. %s", r.label(), r.maskedPart(), infinity.Message))
		if _, _, computed := infinity.Value.Producer(); !computed {
			cause.Value = infinity.Value
		}
	} else {
		cause.Message += fmt.Sprintf(". %s then turns the infinity into NaN", r.label())
	}
	cause.isStored = false
	return &cause
}
