package diff

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// withoutDefaults returns two nodes' attributes, but for those that one lacks and the
// other gives the value that the first has by default. It describes those.
func (c *comparison) withoutDefaults(a, b model.Node) (was, now []model.Attribute, spelt []string) {
	keep := func(own, other model.Node, verb string) []model.Attribute {
		isShared := map[string]bool{}
		for _, a := range other.Attributes() {
			isShared[a.Name()] = true
		}
		return slices.DeleteFunc(own.Attributes(), func(given model.Attribute) bool {
			if isShared[given.Name()] || !c.isDefault(other, given) {
				return false
			}
			spelt = append(spelt, fmt.Sprintf("%s the default %s = %s", verb, given.Name(), brief(given.String())))
			return true
		})
	}
	was, now = keep(a, b, "leaves out"), keep(b, a, "spells out")
	return was, now, spelt
}

// isDefault reports whether n, which lacks an attribute, acts as if it had it.
func (c *comparison) isDefault(n model.Node, given model.Attribute) bool {
	schema := opset.Of(n)
	if schema == nil || given.Reference() != "" {
		return false
	}
	formal, known := schema.Attribute(given.Name())
	if usual, has := formal.Default(); has {
		return usual.Kind() == given.Kind() && usual.String() == given.String()
	}
	if !known || formal.Required || given.Kind() != onnxpb.AttributeProto_INTS || n.Domain() != model.DefaultDomain {
		return false
	}
	implied := c.impliedInts(n, given.Name())
	return len(implied) > 0 && slices.Equal(implied, given.Ints())
}

// impliedInts returns a default that follows from the shapes of n's inputs, which a schema cannot hold. It is empty if unknown.
func (c *comparison) impliedInts(n model.Node, name string) []int64 {
	switch name {
	case "kernel_shape":
		return c.kernel(n)
	case "strides", "dilations":
		return slices.Repeat([]int64{1}, len(c.kernel(n)))
	case "output_padding":
		return make([]int64, len(c.kernel(n)))
	case "pads":
		return make([]int64, 2*len(c.kernel(n)))
	case "perm":
		var reversed []int64
		for axis := range slices.Backward(c.inputShape(n, 0)) {
			reversed = append(reversed, int64(axis))
		}
		return reversed
	}
	return nil
}

// kernel returns the sizes of a convolution's or a pooling's window, or nil if they are unknown.
func (c *comparison) kernel(n model.Node) (sizes []int64) {
	if a, given := n.Attribute("kernel_shape"); given {
		return a.Ints()
	}
	slot, convolves := op.FilterSlot(n)
	if !convolves {
		return nil
	}
	const channelAxes = 2
	shape := c.inputShape(n, slot)
	for _, d := range shape[min(channelAxes, len(shape)):] {
		size, fixed := d.Size()
		if !fixed {
			return nil
		}
		sizes = append(sizes, size)
	}
	return sizes
}

// inputShape infers a model's shapes the first time that the input is no weight.
func (c *comparison) inputShape(n model.Node, slot int) []model.Dim {
	if slot >= n.NumInputs() {
		return nil
	}
	v, ok := n.Input(slot)
	if !ok {
		return nil
	}
	if t, isWeight := v.Initializer(); isWeight {
		return t.Type().Shape
	}
	m := n.Graph().Model()
	if c.types[m] == nil {
		types, err := infer.Options{}.Run(c.ctx, m)
		if err != nil {
			return nil // Compare reports that the context is done
		}
		c.types[m] = types
	}
	return c.types[m].Type(v).Shape
}
