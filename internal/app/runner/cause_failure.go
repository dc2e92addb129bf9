package runner

import (
	"cmp"
	"fmt"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// This file traces a NaN or an infinity that reaches no output because it makes a later node fail.

// firstSettingInput holds, by operator, the first slot from which on the inputs are settings, such as sizes, positions or a ratio.
var firstSettingInput = map[string]int{
	"Resize": 1, "Upsample": 1, "Range": 0, "RoiAlign": 1, "MaxRoiPool": 1, "NonMaxSuppression": 2, "OneHot": 1, "Dropout": 1,
}

// traceIntegers records the cause of integers that were cast from non-finite numbers, or computed from such integers.
func (t *tracer) traceIntegers(step eval.Step, slot int, result model.Value) {
	delete(t.invalidInts, result)
	if !step.Outputs[slot].Type().Elem.IsInteger() || op.ReadsOnlyShape(step.Node) {
		return
	}
	cause := t.invalidIntOperand(step.Node)
	if name := step.Node.OpType(); cause == nil && (name == "Cast" || name == "CastLike") && step.Inputs[0].Type().Elem.IsFloat() {
		found := t.operandsOf(step)[0].causesByKind
		cause = likeliestCause(found[:]...)
	}
	if cause != nil {
		t.invalidInts[result] = cause
	}
}

func (t *tracer) invalidIntOperand(n model.Node) (cause *Cause) {
	for slot := range n.NumInputs() {
		v, _ := n.Input(slot)
		cause = cmp.Or(cause, t.invalidInts[v])
	}
	return cause
}

// failureCause returns the cause of the non-finite sizes or indices that a failing node reads, or nil. Non-finite numbers in the node's
// other inputs do not count: a mask's -inf is not why a Reshape fails.
func (t *tracer) failureCause(f *eval.Failure) *Cause {
	found := t.invalidIntOperand(f.Node)
	first, hasSettings := firstSettingInput[f.Node.OpType()]
	for slot := first; hasSettings && slot < f.Node.NumInputs(); slot++ {
		if v, given := f.Node.Input(slot); given {
			causes := t.measureCauses(v, f.Node)
			found = cmp.Or(found, likeliestCause(causes[:]...))
		}
	}
	if found == nil {
		return nil
	}
	cause := *found
	cause.Message += fmt.Sprintf(". That reaches %s, which fails", Label(f.Node, f.Within))
	return &cause
}
