// Package transform rewrites a model so that it computes the same: simpler, without functions, at another opset or in another
// precision. Each transform returns a new snapshot that shares all that it did not touch. One that has nothing to change returns
// the very same model, and one that cannot be sure of a node leaves it alone or refuses.
package transform

import (
	"errors"
	"fmt"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/edit"
)

// Progress is told how far a stage has come. A total of 0 is not known.
type Progress = func(stage string, done, total int64)

// A Result is what a transform did.
type Result struct {
	Model *model.Model

	// Summary is one sentence without its full stop. Notes holds whole sentences on what a person might not expect.
	Summary string
	Notes   []string
}

// validateAndSort returns a model with its nodes in order. It refuses one in which it is not plain what a name means.
func validateAndSort(m *model.Model) (*model.Model, error) {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if err := op.CheckWiring(n); err != nil {
				return nil, fmt.Errorf("%s %s: %w; `onnxtui check` lists what to fix first", n.OpType(), n.Path(), err)
			}
		}
	}
	return edit.Sort(m)
}

// checkNoTraining refuses a model whose training nodes or training info would no longer fit it.
func checkNoTraining(m *model.Model) error {
	if _, trains := m.Opsets().Version(model.TrainingDomain); trains {
		return errors.New("the model has training nodes; run `training strip` first, and add them again afterwards")
	}
	if len(m.TrainingInfo()) > 0 {
		return errors.New("the model has training info, which would no longer fit it; export it for inference")
	}
	return nil
}
