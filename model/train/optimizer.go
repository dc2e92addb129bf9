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

// A signature lists what a variant's function takes after the parameter, its gradient, the step and the rate: the constants, the
// moments, and last the factor on the gradient if it is clipped. Saved models depend on the order.
type signature struct {
	op        string
	constants []string
	moments   []string
	factors   int
}

const doubleSuffix = "Double"

// forElem returns the name of a function's variant for an element type.
func forElem(op string, elem model.Elem) string {
	if elem == model.Float64 {
		return op + doubleSuffix
	}
	return op
}

func (o Optimizer) variants() []variant { return slices.Concat(o.rule.variants, commonVariants) }

func (o Optimizer) signature(elem model.Elem) signature {
	s := signature{op: o.rule.op, constants: slices.Clone(o.rule.constants), moments: slices.Clone(o.rule.moments)}
	for _, v := range o.variants() {
		if o.isOn(v.option) {
			s.op += v.suffix
			s.constants, s.moments = append(s.constants, v.constants...), append(s.moments, v.moments...)
		}
	}
	if s.op = forElem(s.op, elem); o.isOn(clipOption) {
		s.factors = 1
	}
	return s
}

// optimizerCalled returns an optimizer whose function is op. The options that
// select op's variant are 1 or 0.
func optimizerCalled(op string) (Optimizer, bool) {
	for _, o := range Optimizers() {
		variants := o.variants()
		for mask := 0; mask < 1<<len(variants) && strings.HasPrefix(op, o.rule.op); mask++ {
			for i, v := range variants {
				o.assign(v.option, float64(mask>>i&1))
			}
			if o.signature(model.Float32).op == strings.TrimSuffix(op, doubleSuffix) {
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
