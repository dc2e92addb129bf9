package runner

import (
	"errors"
	"fmt"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// ErrRefused is wrapped by a failure if the engine would not load the model.
var ErrRefused = errors.New("refuses the model")

// FailureMessage says what failed and why, without a final period.
func FailureMessage(f *eval.Failure) string {
	switch {
	case f.Node == model.Node{}:
		return f.Cause.Error()
	case errors.Is(f, eval.ErrUnsupported):
		return fmt.Sprintf("%s failed: %v; try the onnxruntime engine", Label(f.Node, f.Within), f.Cause)
	}
	return fmt.Sprintf("%s failed: %v", Label(f.Node, f.Within), f.Cause)
}

// MayBlameInputs reports whether the failure or the NaN may be due to a generated input.
func (r *Report) MayBlameInputs(inputs feed.Set) bool {
	switch {
	case r.Failure != nil:
		return mayDependOnInputs(r.Failure) && inputs.SuspectDims == nil && inputs.GeneratedInputReaches(r.Failure.Node)
	case r.NonFinite != nil:
		producer, _, computed := r.NonFinite.Value.Producer()
		return computed && inputs.GeneratedInputReaches(producer)
	}
	return false
}

// mayDependOnInputs reports whether the failed node might succeed on other inputs.
func mayDependOnInputs(f *eval.Failure) bool {
	if f.Node == (model.Node{}) || errors.Is(f, eval.ErrUnsupported) || errors.Is(f, eval.ErrMemory) || errors.Is(f, ErrRefused) {
		return false
	}
	for slot := range f.Node.NumInputs() {
		if v, given := f.Node.Input(slot); given && v.IsWeight() {
			if t, _ := v.Initializer(); t.CheckData() != nil {
				return false
			}
		}
	}
	return true
}

// NonFiniteOutputs returns a phrase that counts the outputs with NaN, and one for the outputs with an infinity. A count of 0 gives no
// phrase.
func (r *Report) NonFiniteOutputs() (phrases []string) {
	var withNaN, withInf int64
	for _, v := range r.Outputs {
		withNaN, withInf = withNaN+min(v.NaN, 1), withInf+min(v.Inf, 1)
	}
	if withNaN > 0 {
		phrases = append(phrases, "NaN in "+display.Plural(withNaN, "output"))
	}
	if withInf > 0 {
		phrases = append(phrases, "infinity in "+display.Plural(withInf, "output"))
	}
	return phrases
}
