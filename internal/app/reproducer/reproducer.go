// Package reproducer saves the part of a model around a node, with the values that entered it, in the layout of ONNX's test data.
package reproducer

import (
	"context"
	"errors"

	"onnxtui/internal/app/runner"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// Options says which part to save, and how to compute its values. With the zero value, the part is the node alone.
type Options struct {
	// Engine, Memory, Threads, Seed and Progress are as in [runner.Options].
	Engine   runner.Engine
	Memory   int64
	Threads  int
	Seed     uint64
	Progress func(stage string, done, total int64)

	// Before is the number of levels of producers in the part, and After that of consumers.
	Before, After int

	// Within chooses the call and the iteration of a node that is not in the main graph. By default it is the first.
	Within []eval.Scope
}

// Save runs a model, and writes model.onnx and test_data_set_0 into a folder that is new or empty.
// The summary is whole sentences on what was saved, and on what the saved model does.
func (o Options) Save(context.Context, *model.Model, map[string]eval.Value, model.Node, string) (summary string, err error) {
	return "", errors.New("this version cannot save a reproducer")
}
