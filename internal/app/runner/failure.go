package runner

import (
	"errors"
	"fmt"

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

// MayDependOnInputs reports whether a failure is that of a node which might run on other inputs.
func MayDependOnInputs(f *eval.Failure) bool {
	return f.Node != model.Node{} && !errors.Is(f, eval.ErrUnsupported) && !errors.Is(f, eval.ErrMemory) && !errors.Is(f, ErrRefused)
}
