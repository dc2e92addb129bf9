// Package train writes losses, optimizers and learning-rate schedulers into a model,
// so that an ordinary runtime performs one update in each run.
//
// Each trained weight gets a node in [model.TrainingDomain], backed by a local
// function of standard operators. Whatever is carried between steps is an input
// X with a default, and has an output "X.next". The gradient of a weight P is
// "P.grad", which is an input until the model has a loss.
package train

import (
	"errors"
	"fmt"

	"onnxtui/model"
)

// A Result is an edited model, with notes for the user.
type Result struct {
	Model *model.Model
	Notes []string
}

var errNoOptimizer = errors.New("the model has no optimizer; add one first, as with `optimizer add adamw`")

// AddOptimizer trains the weights that [Select] finds for the patterns.
func AddOptimizer(m *model.Model, o Optimizer, patterns ...string) (Result, error) {
	return editPlan(m, func(p *plan) (err error) {
		if p.optimizer != nil {
			return fmt.Errorf("the model already has an optimizer, %s; change it with `optimizer set`, or remove it with `training strip`",
				p.optimizer.Type())
		}
		p.optimizer = &o
		p.weights, err = Select(m, patterns...)
		return err
	})
}

// SetOptimizer replaces the model's optimizer, and keeps the state that the old and the new optimizer share. Without patterns, it
// trains the same weights as before.
func SetOptimizer(m *model.Model, o Optimizer, patterns ...string) (Result, error) {
	return editPlan(m, func(p *plan) (err error) {
		if p.optimizer == nil {
			return errNoOptimizer
		}
		if p.optimizer = &o; len(patterns) > 0 {
			p.weights, err = Select(m, patterns...)
		}
		return err
	})
}

// AddScheduler makes every optimizer node take its learning rate from s.
func AddScheduler(m *model.Model, s Scheduler) (Result, error) {
	return editPlan(m, func(p *plan) error {
		switch {
		case p.optimizer == nil:
			return errNoOptimizer
		case s.spec == nil:
			return errors.New("the scheduler has no type; make it with NewScheduler")
		case p.scheduler != nil:
			return fmt.Errorf("the model already has a scheduler, %s; remove it first with `scheduler delete`", p.scheduler.Type())
		}
		p.scheduler = &s
		return nil
	})
}

// DeleteScheduler goes back to a constant learning rate.
func DeleteScheduler(m *model.Model) (Result, error) {
	return editPlan(m, func(p *plan) error {
		if p.scheduler == nil {
			return errors.New("the model has no scheduler to delete")
		}
		p.scheduler = nil
		return nil
	})
}

// Strip removes all training nodes, and returns the inference model with the current weights.
func Strip(m *model.Model) (Result, error) {
	return editPlan(m, func(p *plan) error {
		if p.isEmpty() {
			return errors.New("the model has no optimizer or loss that onnxtui added, so there is nothing to strip")
		}
		*p = plan{}
		return nil
	})
}

// editPlan reads the model's setup as a plan, lets change modify the plan, and applies the result.
func editPlan(m *model.Model, change func(*plan) error) (Result, error) {
	old, err := Read(m)
	if err != nil {
		return Result{}, err
	}
	p := old.plan()
	if err := change(&p); err != nil {
		return Result{}, err
	}
	return applyPlan(m, old, p)
}
