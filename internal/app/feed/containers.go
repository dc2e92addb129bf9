package feed

import (
	"errors"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// generatedPrefix starts the Source of a generated input. The JSON reports contain it, so scripts may match it.
const generatedPrefix = "generated: "

// makeInput builds the value of an input that is generated, or filled as the user asked.
func makeInput(r *inputState, d tensorSpec, g guess) (Input, error) {
	in, fill := Input{Name: r.Name, IsGenerated: r.fill == nil}, r.fill
	if in.IsGenerated {
		fill = func(d tensorSpec) (*array.Array, string, error) {
			generators := d.generators()
			a, what, err := d.generate(generators[min(g[choice{generatorOf: r}], len(generators)-1)])
			return a, generatedPrefix + what, err
		}
	}
	var err error
	in.Value, err = d.wrapInContainers(r.Type, func(d tensorSpec) (a *array.Array, err error) {
		a, in.Source, err = fill(d)
		return a, err
	})
	return in, err
}

// wrapInContainers puts arrays into the sequences, maps and optionals that a type declares.
func (d tensorSpec) wrapInContainers(t model.Type, fill func(tensorSpec) (*array.Array, error)) (array.Value, error) {
	var inner model.Type
	if t.Inner != nil {
		inner = *t.Inner
	}
	switch t.Kind {
	case model.OptionalKind:
		content, err := d.wrapInContainers(inner, fill)
		return array.Optional{Value: content}, err
	case model.SequenceKind:
		const length = 3
		s := array.Sequence{Elem: inner.Elem}
		for range length {
			item, err := d.wrapInContainers(inner, fill)
			if err != nil {
				return nil, err
			}
			if a, isArray := item.(*array.Array); isArray {
				s.Elem = a.Elem
			}
			s.Items, d.seed = append(s.Items, item), d.seed+1
		}
		return s, nil
	case model.MapKind:
		keys := d.mapKeys(t.Elem)
		d.shape, d.uses = keys.Shape, nil
		values, err := fill(d)
		return array.Map{Keys: keys, Values: values}, err
	case model.OpaqueKind:
		return nil, errors.New("a value of an opaque type cannot be generated")
	}
	return fill(d)
}

func (d tensorSpec) mapKeys(elem model.Elem) *array.Array {
	texts, numbers := d.vocabulary()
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
