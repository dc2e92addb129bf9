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

// withoutDefaults returns the attributes of a and of b. It removes each attribute that one node omits and the other node
// sets to the default value, and describes the removed attributes in notes.
func (c *comparison) withoutDefaults(a, b model.Node) (attributesA, attributesB []model.Attribute, notes []string) {
	keep := func(n, other model.Node, verb string) []model.Attribute {
		isShared := map[string]bool{}
		for _, a := range other.Attributes() {
			isShared[a.Name()] = true
		}
		return slices.DeleteFunc(n.Attributes(), func(given model.Attribute) bool {
			if isShared[given.Name()] || !c.isDefault(other, given) {
				return false
			}
			notes = append(notes, fmt.Sprintf("%s %s = %s, which is the default", verb, given.Name(), abbreviate(given.String())))
			return true
		})
	}
	attributesA, attributesB = keep(a, b, "now omits"), keep(b, a, "now sets")
	return attributesA, attributesB, notes
}

// isDefault reports whether given equals the default value of an attribute that n omits.
func (c *comparison) isDefault(n model.Node, given model.Attribute) bool {
	schema := opset.Of(n)
	if schema == nil || given.Reference() != "" {
		return false
	}
	formal, known := schema.Attribute(given.Name())
	if defaultValue, has := formal.Default(); has {
		return defaultValue.Kind() == given.Kind() && defaultValue.String() == given.String()
	}
	if !known || formal.Required || given.Kind() != onnxpb.AttributeProto_INTS || n.Domain() != model.DefaultDomain {
		return false
	}
	implied := c.impliedInts(n, given.Name())
	return len(implied) > 0 && slices.Equal(implied, given.Ints())
}

// impliedInts returns a default that depends on the shapes of n's inputs, and so is not in the schema. It is empty if unknown.
func (c *comparison) impliedInts(n model.Node, name string) []int64 {
	switch name {
	case "kernel_shape":
		return c.kernelShape(n)
	case "strides", "dilations":
		return slices.Repeat([]int64{1}, len(c.kernelShape(n)))
	case "output_padding":
		return make([]int64, len(c.kernelShape(n)))
	case "pads":
		return make([]int64, 2*len(c.kernelShape(n)))
	case "perm":
		var reversed []int64
		for axis := range slices.Backward(c.inputShape(n, 0)) {
			reversed = append(reversed, int64(axis))
		}
		return reversed
	}
	return nil
}

// kernelShape returns the window size of a convolution or pooling node, or nil if it is unknown.
func (c *comparison) kernelShape(n model.Node) (sizes []int64) {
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

// inputShape returns the shape of an input. It runs shape inference once for each model, and only if the input is not an
// initializer.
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
