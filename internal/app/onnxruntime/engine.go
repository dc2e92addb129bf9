// Package onnxruntime runs models on the user's own onnxruntime, in a Python child process.
package onnxruntime

import (
	"context"
	"errors"

	"onnxtui/internal/app/runner"
	"onnxtui/model"
)

// An Engine is a [runner.Engine]. The zero value works.
type Engine struct {
	// Python is a path or a command. By default it is $ONNXTUI_PYTHON, or else python3.
	Python string

	// Provider is an execution provider, such as "CUDA" or "CUDAExecutionProvider". By default it is the CPU.
	Provider string
}

// Name implements [runner.Engine].
func (Engine) Name() string { return "onnxruntime" }

// Load implements [runner.Engine].
func (Engine) Load(context.Context, *model.Model) (runner.Session, error) {
	return nil, errors.New("this version cannot run a model on onnxruntime; use the built-in engine")
}
