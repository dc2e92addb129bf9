package train

import (
	"strings"

	"onnxtui/model"
)

const (
	// A format is the opset version of the training domain. Format 2 adds operators to format 1, and changes none.
	firstFormat, newestFormat = 1, 2

	// nodePrefix starts the name of every node that this package adds.
	nodePrefix = "/" + model.TrainingDomain + "/"

	lossName       = nodePrefix + "loss"
	backwardPrefix = nodePrefix + "backward/"

	scheduledRateName = "scheduled_learning_rate"
)

// NextSuffix is appended to the name of an input in [Setup.State], to name the output that holds its value for the next training step.
const NextSuffix = ".next"

// A Setup describes the training nodes of a model. It is the zero value if the model has none.
type Setup struct {
	Optimizer  *Optimizer
	Scheduler  *Scheduler
	Objective  *Objective
	Parameters []Parameter

	// These are the names of the values that all parameters share. ScheduledRate is set only with a scheduler. GradientNorm is the norm
	// before clipping, and is set only with max_grad_norm.
	Step, LearningRate, ScheduledRate, GradientNorm string

	constants []string // initializers that only our nodes read
}

// A Parameter is a trained weight and the names that go with it.
type Parameter struct {
	// Weight is the value that the forward pass reads. Input is the value that the optimizer updates: either Weight itself, or a master
	// weight, such as the float32 copy of a float16 weight.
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

// Auxiliary returns the initializers that training adds besides weights: the moments, the step, the learning rate and the
// hyperparameters.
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
