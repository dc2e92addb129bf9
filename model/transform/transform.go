// Package transform rewrites a model without changing what it computes: it simplifies, inlines functions, and converts the opset or the
// precision. Each transform returns a new snapshot that shares the unchanged parts, or the same *model.Model if nothing changes. A
// transform that cannot prove a rewrite safe leaves the node unchanged or returns an error.
package transform

import (
	"errors"
	"fmt"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/edit"
)

// Progress receives the progress of a stage. A total of 0 means that the total is unknown.
type Progress = func(stage string, done, total int64)

// A Result is a transformed model, with a report for the user.
type Result struct {
	Model *model.Model

	// Summary is one sentence without a final period. Notes holds full sentences about effects that the user might not expect.
	Summary string
	Notes   []string
}

// validateAndSort returns the model in topological order. It returns an error if a value name is undefined or ambiguous.
func validateAndSort(m *model.Model) (*model.Model, error) {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if err := op.CheckDefinitions(n); err != nil {
				return nil, fmt.Errorf("%s %s: %w; `onnxtui check` lists what to fix first", n.OpType(), n.Path(), err)
			}
		}
	}
	return edit.Sort(m)
}

// checkNoTraining returns an error if the model has training nodes or training info, which a transform would invalidate.
func checkNoTraining(m *model.Model) error {
	if _, trains := m.Opsets().Version(model.TrainingDomain); trains {
		return errors.New("the model has training nodes; run `training strip` first, and add them again afterwards")
	}
	if len(m.TrainingInfo()) > 0 {
		return errors.New("the model has training info, which this change would invalidate; export the model for inference")
	}
	return nil
}
