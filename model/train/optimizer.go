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
	spec *optimizerSpec
}

// NewOptimizer returns the optimizer of this type, with its defaults.
func NewOptimizer(name string) (Optimizer, error) {
	spec, err := findSpec("optimizer", name, optimizerSpecs)
	if err != nil {
		return Optimizer{}, err
	}
	return Optimizer{defaultSettings(spec.typeSpec), spec}, nil
}

// Optimizers returns one optimizer of each type, with its defaults.
func Optimizers() []Optimizer {
	list := make([]Optimizer, len(optimizerSpecs))
	for i := range list {
		list[i] = Optimizer{defaultSettings(optimizerSpecs[i].typeSpec), &optimizerSpecs[i]}
	}
	return list
}

// LearningRate returns the option "lr".
func (o Optimizer) LearningRate() float64 { return o.number("lr") }

// Validate returns an error for options that are valid separately but not in combination.
func (o Optimizer) Validate() error {
	if o.spec == nil {
		return errors.New("the optimizer has no type; make it with NewOptimizer")
	}
	if o.isOn("nesterov") && (!o.isOn("momentum") || o.isOn("dampening")) {
		return errors.New("nesterov needs momentum above 0 and no dampening; add momentum=0.9, or leave nesterov out")
	}
	return nil
}

func (o Optimizer) isOn(name string) bool { return o.values[name] != nil && o.number(name) != 0 }

// signature lists the inputs of a variant's function that follow the parameter, gradient, step and learning rate: the constants, the
// moments, and last the clip factor if there is one. Saved models depend on this order.
type signature struct {
	op             string
	constants      []string
	moments        []string
	numClipFactors int
}

const doubleSuffix = "Double"

// opNameForElem returns the name of a function's variant for an element type.
func opNameForElem(op string, elem model.Elem) string {
	if elem == model.Float64 {
		return op + doubleSuffix
	}
	return op
}

func (o Optimizer) variants() []variant { return slices.Concat(o.spec.variants, commonVariants) }

func (o Optimizer) signature(elem model.Elem) signature {
	s := signature{op: o.spec.op, constants: slices.Clone(o.spec.constants), moments: slices.Clone(o.spec.moments)}
	for _, v := range o.variants() {
		if o.isOn(v.option) {
			s.op += v.suffix
			s.constants, s.moments = append(s.constants, v.constants...), append(s.moments, v.moments...)
		}
	}
	if s.op = opNameForElem(s.op, elem); o.isOn(clipOption) {
		s.numClipFactors = 1
	}
	return s
}

// optimizerForOp returns the optimizer whose function is named op. The options that select the variant are set to 1 or 0.
func optimizerForOp(op string) (Optimizer, bool) {
	for _, o := range Optimizers() {
		variants := o.variants()
		for mask := 0; mask < 1<<len(variants) && strings.HasPrefix(op, o.spec.op); mask++ {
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

// initialMoment returns the initial value of every moment.
func (o Optimizer) initialMoment() float64 {
	if o.isOn("initial_accumulator_value") {
		return o.number("initial_accumulator_value")
	}
	return 0
}
