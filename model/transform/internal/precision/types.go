package precision

import (
	"context"

	"onnxtui/model"
	"onnxtui/model/infer"
)

// valueTypes holds the types of a model's values without their shapes, by graph and index.
type valueTypes map[*model.Graph][]valueType

type valueType struct {
	elem model.Elem

	// container is the type of a sequence, optional or map. It is nil for a tensor.
	container *model.Type
}

// inferTypes trusts a declaration only where inference finds no type, as after a custom operator.
func inferTypes(ctx context.Context, m *model.Model) (valueTypes, error) {
	types := valueTypes{}
	for _, options := range []infer.Options{{Strict: true}, {}} {
		inferred, err := options.Run(ctx, m)
		if err != nil {
			return nil, err
		}
		if types.fill(inferred) {
			break
		}
	}
	return types, nil
}

// fill sets the types that are still unknown, and reports whether all are known then.
func (types valueTypes) fill(inferred *infer.Result) (isComplete bool) {
	isComplete = true
	for g := range inferred.Model().Graphs() {
		graphTypes := types[g]
		for v := range g.Values() {
			for len(graphTypes) <= v.Index() {
				graphTypes = append(graphTypes, valueType{})
			}
			if graphTypes[v.Index()].elem != model.Undefined {
				continue
			}
			t := inferred.Type(v)
			if graphTypes[v.Index()] = (valueType{elem: innermostElem(t)}); t.Kind != model.TensorKind {
				graphTypes[v.Index()].container = new(t)
			}
			isComplete = isComplete && innermostElem(t) != model.Undefined
		}
		types[g] = graphTypes
	}
	return isComplete
}

// elem returns the element type of a tensor, or of those in a sequence or an optional. For a map, it returns the key type.
func (types valueTypes) elem(v model.Value) model.Elem {
	if v == (model.Value{}) {
		return model.Undefined
	}
	return types[v.Graph()][v.Index()].elem
}

func (types valueTypes) isTensor(v model.Value) bool {
	return types[v.Graph()][v.Index()].container == nil
}

func (types valueTypes) typeOf(v model.Value) model.Type {
	if types.isTensor(v) {
		return model.Type{Kind: model.TensorKind, Elem: types.elem(v)}
	}
	return *types[v.Graph()][v.Index()].container
}

func innermostElem(t model.Type) model.Elem {
	for t.Kind != model.MapKind && t.Inner != nil {
		t = *t.Inner
	}
	return t.Elem
}

// withElem returns a type with another innermost element type.
func withElem(t model.Type, elem model.Elem) model.Type {
	if t.Inner == nil {
		t.Elem = elem
	} else {
		t.Inner = new(withElem(*t.Inner, elem))
	}
	return t
}
