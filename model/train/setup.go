package train

import (
	"strings"

	"onnxtui/model"
)

const (
	// A format is a version at which models import the domain. The second adds operators to the first, and changes none.
	firstFormat, newestFormat = 1, 2

	// nodePrefix starts the name of every node that this package adds.
	nodePrefix = "/" + model.TrainingDomain + "/"

	lossName       = nodePrefix + "loss"
	backwardPrefix = nodePrefix + "backward/"

	nextSuffix        = ".next"
	scheduledRateName = "scheduled_learning_rate"
)

// A Setup is the training that a model has. Without any, it is zero.
type Setup struct {
	Optimizer  *Optimizer
	Scheduler  *Scheduler
	Objective  *Objective
	Parameters []Parameter

	// The names of the shared values. ScheduledRate needs a scheduler, and GradientNorm, which is from before clipping, max_grad_norm.
	Step, LearningRate, ScheduledRate, GradientNorm string

	constants []string // initializers that only our nodes read
}

// A Parameter is a trained weight and the names that go with it.
type Parameter struct {
	// Weight is what the model's own nodes read. Input is what the optimizer
	// updates: the same, or a master copy such as a float16 weight needs.
	Weight, Input string

	Gradient string
	Moments  []string

	momentRoles []string
}

// State returns the inputs that are carried between steps.
func (s Setup) State() []string {
	var names []string
	for _, p := range s.Parameters {
		names = append(append(names, p.Input), p.Moments...)
	}
	if s.Optimizer != nil {
		names = append(names, s.Step)
	}
	return names
}

// Auxiliary returns the initializers that serve training and are no weights:
// the moments, the step, the rate and the hyperparameters.
func (s Setup) Auxiliary() map[string]bool {
	if s.Optimizer == nil {
		return nil
	}
	names := map[string]bool{s.Step: true, s.LearningRate: true}
	for _, name := range s.constants {
		names[name] = true
	}
	for _, p := range s.Parameters {
		for _, moment := range p.Moments {
			names[moment] = true
		}
	}
	return names
}

// Added reports whether n is one of the nodes that this package adds.
func Added(n model.Node) bool {
	return n.Domain() == model.TrainingDomain || strings.HasPrefix(n.Name(), nodePrefix)
}

func isBackward(n model.Node) bool { return strings.HasPrefix(n.Name(), backwardPrefix) }
