package array

import "onnxtui/model"

// A Value is what flows along an edge of a graph: an [*Array], a [Sequence], a [Map] or an [Optional].
type Value interface {
	Type() model.Type
}

// A Sequence is a list of arrays of one element type, or of maps.
type Sequence struct {
	Elem  model.Elem // of its arrays, which an empty sequence also has
	Items []Value
}

// Type returns the sequence's type. The item type has a shape only if all items have the same shape.
func (s Sequence) Type() model.Type {
	inner := model.UnrankedTensorOf(s.Elem)
	if s.Elem == model.Undefined && len(s.Items) == 0 {
		return model.Type{Kind: model.SequenceKind}
	}
	for i, item := range s.Items {
		if t := item.Type(); i == 0 {
			inner = t
		} else if !t.Equal(inner) {
			inner.Shape, inner.Ranked = nil, false
			break
		}
	}
	return model.Type{Kind: model.SequenceKind, Inner: &inner}
}

// A Map pairs the elements of two vectors.
type Map struct{ Keys, Values *Array }

// Type returns the types of the keys and values.
func (m Map) Type() model.Type {
	return model.Type{Kind: model.MapKind, Elem: m.Keys.Elem, Inner: new(model.TensorOf(m.Values.Elem))}
}

// An Optional holds a value or nil.
type Optional struct{ Value Value }

// Type returns the content's type, which is unknown if there is none.
func (o Optional) Type() model.Type {
	if o.Value == nil {
		return model.Type{Kind: model.OptionalKind}
	}
	return model.Type{Kind: model.OptionalKind, Inner: new(o.Value.Type())}
}

// Each visits the arrays in a value, which may be nil.
func Each(v Value, visit func(*Array)) {
	switch v := v.(type) {
	case *Array:
		visit(v)
	case Sequence:
		for _, item := range v.Items {
			Each(item, visit)
		}
	case Map:
		visit(v.Keys)
		visit(v.Values)
	case Optional:
		Each(v.Value, visit)
	}
}
