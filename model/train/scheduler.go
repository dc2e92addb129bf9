package train

import (
	"math"

	"onnxtui/model"
)

// A Scheduler turns the learning rate and the step into the rate that the
// optimizer uses. Make one with [NewScheduler].
type Scheduler struct {
	settings
	rule *schedulerKind
}

// NewScheduler returns the scheduler of this type, with its defaults.
func NewScheduler(name string) (Scheduler, error) {
	k, err := findKind("scheduler", name, schedulerKinds)
	if err != nil {
		return Scheduler{}, err
	}
	return Scheduler{defaults(k.kind), k}, nil
}

// Schedulers returns one scheduler of each type, with its defaults.
func Schedulers() []Scheduler {
	list := make([]Scheduler, len(schedulerKinds))
	for i := range list {
		list[i] = Scheduler{defaults(schedulerKinds[i].kind), &schedulerKinds[i]}
	}
	return list
}

// Rate returns the rate of an update, given the number of updates before it.
func (s Scheduler) Rate(base float64, step int64) float64 {
	return s.rule.rate(s.settings, base, float64(step))
}

// Horizon returns a number of steps that shows the schedule's whole shape.
func (s Scheduler) Horizon() int64 {
	return int64(math.Ceil(min(max(s.rule.horizon(s.settings), 4), largestCount)))
}

type schedulerKind struct {
	kind
	rate    func(s settings, base, t float64) float64
	graph   func(f *body) model.Wire // rate, in operators
	horizon func(s settings) float64

	needsFormat2 bool
}
