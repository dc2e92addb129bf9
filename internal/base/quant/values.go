package quant

import (
	"context"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/elements"
	"onnxtui/model"
)

// Input returns a node's input, or the zero Value if it has none at the slot.
func Input(n model.Node, slot int) (v model.Value) {
	v, _ = n.Input(slot)
	return v
}

// Output is like [Input] for an output.
func Output(n model.Node, slot int) (v model.Value) {
	v, _ = n.Output(slot)
	return v
}

// Producer is like [model.Value.Producer] without the output slot.
func Producer(v model.Value) (n model.Node, isComputed bool) {
	n, _, isComputed = v.Producer()
	return n, isComputed
}

// Constant reads the tensor that [elements.OfValue] returns. It is nil if there is none, or if the tensor cannot be read.
func Constant(ctx context.Context, v model.Value) *array.Array {
	if t, isStored := elements.OfValue(v); isStored {
		if a, err := array.Read(ctx, t); err == nil {
			return a
		}
	}
	return nil
}
