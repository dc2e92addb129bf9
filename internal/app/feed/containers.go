package feed

import (
	"errors"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// generatedPrefix starts the Source of a generated input. The JSON reports contain it, so scripts may match it.
const generatedPrefix = "generated: "

// makeInput builds the value of an input that is generated, or filled as the user asked.
func makeInput(input *inputState, spec tensorSpec, g guess) (Input, error) {
	in, fill := Input{Name: input.Name, IsGenerated: input.fill == nil}, input.fill
	if in.IsGenerated {
		fill = func(spec tensorSpec) (*array.Array, string, error) {
			generators := spec.generators()
			a, what, err := spec.generate(generators[min(g[choice{generatorOf: input}], len(generators)-1)])
			return a, generatedPrefix + what, err
		}
	}
	var err error
	in.Value, err = spec.wrapInContainers(input.Type, func(spec tensorSpec) (a *array.Array, err error) {
		a, in.Source, err = fill(spec)
		return a, err
	})
	return in, err
}

// wrapInContainers puts arrays into the sequences, maps and optionals that a type declares.
func (spec tensorSpec) wrapInContainers(t model.Type, fill func(tensorSpec) (*array.Array, error)) (array.Value, error) {
	var inner model.Type
	if t.Inner != nil {
		inner = *t.Inner
	}
	switch t.Kind {
	case model.OptionalKind:
		content, err := spec.wrapInContainers(inner, fill)
		return array.Optional{Value: content}, err
	case model.SequenceKind:
		const length = 3
		s := array.Sequence{Elem: inner.Elem}
		for range length {
			item, err := spec.wrapInContainers(inner, fill)
			if err != nil {
				return nil, err
			}
			if a, isArray := item.(*array.Array); isArray {
				s.Elem = a.Elem
			}
			s.Items, spec.seed = append(s.Items, item), spec.seed+1
		}
		return s, nil
	case model.MapKind:
		keys := spec.mapKeys(t.Elem)
		spec.shape, spec.uses = keys.Shape, nil
		values, err := fill(spec)
		return array.Map{Keys: keys, Values: values}, err
	case model.OpaqueKind:
		return nil, errors.New("a value of an opaque type cannot be generated")
	}
	return fill(spec)
}

func (spec tensorSpec) mapKeys(elem model.Elem) *array.Array {
	texts, numbers := spec.vocabulary()
	if texts == nil {
		texts = []string{"a", "b", "c"}
	}
	if numbers == nil {
		numbers = []int64{0, 1, 2}
	}
	if elem == model.String {
		return array.Of(texts, len(texts))
	}
	return array.Of(numbers, len(numbers))
}
