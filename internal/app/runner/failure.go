package runner

import (
	"errors"
	"fmt"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// ErrRefused is among the causes of a failure if the engine would not load the model.
var ErrRefused = errors.New("refuses the model")

// FailureMessage says what failed and why, without a full stop.
func FailureMessage(f *eval.Failure) string {
	switch {
	case f.Node == model.Node{}:
		return f.Cause.Error()
	case errors.Is(f, eval.ErrUnsupported):
		return fmt.Sprintf("%s failed: %v; try the onnxruntime engine", Label(f.Node, f.Within), f.Cause)
	}
	return fmt.Sprintf("%s failed: %v", Label(f.Node, f.Within), f.Cause)
}

// MayBlameInputs reports whether the failure or the NaN may be due to an input that was made up.
func (r *Report) MayBlameInputs(inputs feed.Set) bool {
	switch {
	case r.Failure != nil:
		return mayDependOnInputs(r.Failure) && inputs.MadeUpFor(r.Failure.Node)
	case r.NonFinite != nil:
		producer, _, computed := r.NonFinite.Value.Producer()
		return computed && inputs.MadeUpFor(producer)
	}
	return false
}

// mayDependOnInputs reports whether a failure is that of a node which might run on other inputs.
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

// NotFiniteOutputs counts the outputs with NaN, and those with an infinity, in a phrase for each kind that there is.
func (r *Report) NotFiniteOutputs() (phrases []string) {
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
