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

// Producer returns the node that computes v. Unlike [model.Value.Producer], it accepts the zero Value.
func Producer(v model.Value) (n model.Node, isComputed bool) {
	if v != (model.Value{}) {
		n, _, isComputed = v.Producer()
	}
	return n, isComputed
}

// Stored returns the tensor of a weight or of a Constant's result.
func Stored(v model.Value) (model.Tensor, bool) {
	if v.IsWeight() {
		return v.Initializer()
	}
	if n, isComputed := Producer(v); isComputed && n.IsConstant() {
		if tensors := elements.OfNode(n); len(tensors) == 1 {
			return tensors[0], true
		}
	}
	return model.Tensor{}, false
}

// Constant returns the elements of a [Stored] value. It is nil for any other, and for one that cannot be read.
func Constant(ctx context.Context, v model.Value) *array.Array {
	if t, isStored := Stored(v); isStored {
		if a, err := array.Read(ctx, t); err == nil {
			return a
		}
	}
	return nil
}
