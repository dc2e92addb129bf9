package train

import (
	"math"

	"onnxtui/model"
)

// A Scheduler turns the base learning rate and the step counter into the learning rate that the optimizer uses.
// Make one with [NewScheduler].
type Scheduler struct {
	settings
	spec *schedulerSpec
}

// NewScheduler returns the scheduler of this type, with its defaults.
func NewScheduler(name string) (Scheduler, error) {
	spec, err := findSpec("scheduler", name, schedulerSpecs)
	if err != nil {
		return Scheduler{}, err
	}
	return Scheduler{defaultSettings(spec.typeSpec), spec}, nil
}

// Schedulers returns one scheduler of each type, with its defaults.
func Schedulers() []Scheduler {
	list := make([]Scheduler, len(schedulerSpecs))
	for i := range list {
		list[i] = Scheduler{defaultSettings(schedulerSpecs[i].typeSpec), &schedulerSpecs[i]}
	}
	return list
}

// Rate returns the learning rate of an update, given the base learning rate and the number of earlier updates.
func (s Scheduler) Rate(base float64, step int64) float64 {
	return s.spec.rate(s.settings, base, float64(step))
}

// Horizon returns the number of steps that a plot needs to show the whole schedule.
func (s Scheduler) Horizon() int64 {
	return int64(math.Ceil(min(max(s.spec.horizon(s.settings), 4), maxStepCount)))
}

type schedulerSpec struct {
	typeSpec
	rate    func(s settings, base, t float64) float64
	graph   func(f *functionBuilder) model.Wire // the same formula as rate, in ONNX operators
	horizon func(s settings) float64

	needsFormat2 bool
}
