package eval

import (
	"context"
	"errors"
	"fmt"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

type ref[T any] = raw.Ref[T]

// A Value is what a node takes or gives: a tensor, a sequence, a map or an optional.
// It is read-only, but its memory may be reused after [Cache.Release], or after an observer with [Options.Transient] returns.
// The zero Value stands for an omitted value.
type Value struct{ ref[array.Value] }

func wrap(v array.Value) Value { return Value{raw.NewRef(v)} }

func wrapAll(values []array.Value) []Value {
	wrapped := make([]Value, len(values))
	for i, v := range values {
		wrapped[i] = wrap(v)
	}
	return wrapped
}

// ValueOf wraps a value of the internal package array. Other programs use [NewTensor] and [NewSequence].
func ValueOf(v array.Value) Value { return wrap(v) }

// NewTensor returns a value with the elements of a tensor, such as one from [model.NewTensor].
func NewTensor(t model.Tensor) (Value, error) {
	a, err := readWhole(context.Background(), newMemoryBudget(0), t)
	if err != nil {
		return Value{}, fmt.Errorf("the tensor cannot be read: %w", err)
	}
	return wrap(a), nil
}

// NewSequence returns a sequence of tensors of one element type.
func NewSequence(items ...Value) (Value, error) {
	var s array.Sequence
	for i, item := range items {
		a, ok := raw.Of(item).(*array.Array)
		if !ok || i > 0 && a.Elem != s.Elem {
			return Value{}, errors.New("the items of a sequence must be tensors of one element type")
		}
		s.Elem, s.Items = a.Elem, append(s.Items, a)
	}
	return wrap(s), nil
}

// IsZero reports whether v is the zero Value.
func (v Value) IsZero() bool { return raw.Of(v) == nil }

// Type returns the value's type, with a tensor's actual shape.
func (v Value) Type() model.Type {
	if v.IsZero() {
		return model.Type{}
	}
	return raw.Of(v).Type()
}

// Tensor returns the elements of a value that is a tensor.
func (v Value) Tensor() (model.Tensor, bool) {
	if a, ok := raw.Of(v).(*array.Array); ok {
		return a.Tensor(), true
	}
	return model.Tensor{}, false
}

// Items returns the items of a sequence, the content of an optional if it has one, or a map's keys and values as two vectors.
func (v Value) Items() []Value {
	switch v := raw.Of(v).(type) {
	case array.Sequence:
		return wrapAll(v.Items)
	case array.Map:
		return []Value{wrap(v.Keys), wrap(v.Values)}
	case array.Optional:
		if v.Value != nil {
			return []Value{wrap(v.Value)}
		}
	}
	return nil
}
