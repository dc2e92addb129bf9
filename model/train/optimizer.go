package train

import (
	"errors"
	"slices"
	"strings"

	"onnxtui/model"
)

// An Optimizer is an update rule and its options, which follow PyTorch's.
// Make one with [NewOptimizer].
type Optimizer struct {
	settings
	rule *optimizerKind
}

// NewOptimizer returns the optimizer of this type, with its defaults.
func NewOptimizer(name string) (Optimizer, error) {
	k, err := findKind("optimizer", name, optimizerKinds)
	if err != nil {
		return Optimizer{}, err
	}
	return Optimizer{defaults(k.kind), k}, nil
}

// Optimizers returns one optimizer of each type, with its defaults.
func Optimizers() []Optimizer {
	list := make([]Optimizer, len(optimizerKinds))
	for i := range list {
		list[i] = Optimizer{defaults(optimizerKinds[i].kind), &optimizerKinds[i]}
	}
	return list
}

// LearningRate returns the option "lr".
func (o Optimizer) LearningRate() float64 { return o.number("lr") }

// Validate reports options that are each valid but do not go together.
func (o Optimizer) Validate() error {
	if o.rule == nil {
		return errors.New("the optimizer has no type; make it with NewOptimizer")
	}
	if o.isOn("nesterov") && (!o.isOn("momentum") || o.isOn("dampening")) {
		return errors.New("nesterov needs momentum above 0 and no dampening; add momentum=0.9, or leave nesterov out")
	}
	return nil
}

func (o Optimizer) isOn(name string) bool { return o.values[name] != nil && o.number(name) != 0 }

// A signature lists what a variant's function takes after the parameter, its
// gradient, the step and the rate. Saved models depend on the order.
type signature struct {
	op        string
	constants []string
	moments   []string
}

func (o Optimizer) signature(elem model.Elem) signature {
	s := signature{o.rule.op, slices.Clone(o.rule.constants), slices.Clone(o.rule.moments)}
	for _, v := range o.rule.variants {
		if o.isOn(v.option) {
			s.op += strings.ToUpper(v.option[:1]) + v.option[1:]
			s.constants, s.moments = append(s.constants, v.constants...), append(s.moments, v.moments...)
		}
	}
	if elem == model.Float64 {
		s.op += "Double"
	}
	return s
}

// optimizerCalled returns an optimizer whose function is op. The options that
// select op's variant are 1 or 0.
func optimizerCalled(op string) (Optimizer, bool) {
	for _, o := range Optimizers() {
		for mask := range 1 << len(o.rule.variants) {
			for i, v := range o.rule.variants {
				o.assign(v.option, float64(mask>>i&1))
			}
			if o.signature(model.Float32).op == op || o.signature(model.Float64).op == op {
				return o, true
			}
		}
	}
	return Optimizer{}, false
}

// initialMoment returns what every moment starts from.
func (o Optimizer) initialMoment() float64 {
	if o.isOn("initial_accumulator_value") {
		return o.number("initial_accumulator_value")
	}
	return 0
}
