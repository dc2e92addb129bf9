package convert

import (
	"math"
	"slices"

	"onnxtui/model"
)

func layerAdapters() []Adapter {
	return []Adapter{
		{"BatchNormalization", 9, "The attribute spatial is gone", func(n *node) {
			if !n.flag("spatial") {
				expandBatchNorm(n)
			}
		}, nil},
		{"MeanVarianceNormalization", 9, "The standard replaces onnxruntime's own form, with other attributes", func(n *node) {
			n.refuse("has the form that only onnxruntime defines")
		}, nil},
		{"BatchNormalization", 14, "The attribute training_mode selects training", makeTrainingModeExplicit, func(n *node) {
			if n.flag("training_mode") {
				expandBatchNorm(n)
			} else {
				expandIfMixedTypes(n, 0, 3, 4)
			}
		}},
		{"BatchNormalization", 15, "The scale and the bias may have a type of their own", nil, func(n *node) {
			expandIfMixedTypes(n, 0, 1, 2)
		}},
		{"LayerNormalization", 17, "The standard replaces onnxruntime's own form, whose scale may have a type of its own", func(n *node) {
			n.checksTypes = true
		}, nil},
		{"GRU LSTM RNN", 14, "With layout, the batch may come first", nil, removeLayout},
		{"GroupNormalization", 21, "The scale and the bias are per channel instead of per group", scaleByChannel, nil},
		{"Attention", 24, "It has nonpad_kv_seqlen, and a short mask is padded instead of broadcast", broadcastMask, func(n *node) {
			if n.hasInput(6) {
				n.expand()
			} else if n.setInputs(n.inputs[:min(len(n.inputs), 6)]...); n.hasInput(3) {
				n.setInput(3, n.paddedMask())
			}
		}},
	}
}

func makeTrainingModeExplicit(n *node) {
	if len(trimOmitted(n.outputs)) == 1 {
		n.truncateOutputs(1)
		return
	}
	if n.isOutputUsed(3) || n.isOutputUsed(4) {
		n.refuse("gives saved_mean or saved_var, which opset 14 lacks")
	}
	n.changesMeaning()
	n.truncateOutputs(3)
	n.setAttribute(model.IntAttr("training_mode", 1))
}

// expandIfMixedTypes decomposes a BatchNormalization whose inputs at the given slots differ in type.
func expandIfMixedTypes(n *node, slots ...int) {
	elem := n.dataType(n.in(0)).Elem
	if slices.ContainsFunc(slots, func(slot int) bool {
		other := n.dataType(n.in(slot)).Elem
		return other != elem && min(other, elem) != model.Undefined
	}) {
		expandBatchNorm(n)
	}
}

func removeLayout(n *node) {
	if !n.flag("layout") {
		return
	}
	n.dropAttributes("layout")
	for _, slot := range []int{0, 5, 6} { // X and the initial states
		if n.hasInput(slot) {
			n.setInput(slot, n.transpose(n.in(slot), 1, 0, 2))
		}
	}
	results := n.finishRoute()
	for slot, y := range results {
		if y != "" && slot == 0 {
			results[slot] = n.transpose(y, 2, 0, 1, 3)
		} else if y != "" {
			results[slot] = n.transpose(y, 1, 0, 2)
		}
	}
	n.replaceWith(results...)
}

func scaleByChannel(n *node) {
	groups := n.int("num_groups")
	if n.dataType(n.in(0)).Elem == model.Float64 {
		n.setAttribute(model.IntAttr("stash_type", int64(model.Float64)))
	}
	if n.dim(n.in(0), 1) == model.Fixed(groups) {
		return
	}
	n.changesMeaning()
	shape := n.concat(0, n.vector(groups), n.apply("Div", n.dimSize(n.in(0), 1), n.vector(groups)))
	for _, slot := range []int{1, 2} {
		n.setInput(slot, n.reshape(n.apply("Expand", n.unsqueeze(n.in(slot), 1), shape), -1))
	}
}

// keyCount returns the number of keys of an Attention, including past keys, as a one-element vector. It returns "" if the mask is known
// to have that length.
func (n *node) keyCount() string {
	length, keys := n.dim(n.in(3), -1), n.dim(n.in(1), -2)
	if n.hasInput(4) && len(n.outputs) > 1 {
		keys = n.dim(n.outputs[1], -2)
	} else if n.hasInput(4) {
		keys = model.Dim{}
	}
	switch {
	case length == keys && keys != (model.Dim{}):
		return ""
	case n.hasInput(4):
		return n.apply("Add", n.dimSize(n.in(4), -2), n.dimSize(n.in(1), -2))
	}
	return n.dimSize(n.in(1), -2)
}

func broadcastMask(n *node) {
	if !n.hasInput(3) {
		return
	}
	if length, isFixed := n.dim(n.in(3), -1).Size(); isFixed && length > 1 {
		return
	}
	if count := n.keyCount(); count != "" {
		n.changesMeaning()
		n.setInput(3, n.apply("Expand", n.in(3), count))
	}
}

// paddedMask returns the mask of an Attention of opset 24 with an entry for every key.
func (n *node) paddedMask() string {
	mask, count := n.in(3), n.keyCount()
	if count == "" {
		return mask
	}
	n.changesMeaning()
	maskedOut := 0.0
	if n.elem(mask) != model.Bool {
		maskedOut = math.Inf(-1)
	}
	pads := n.concat(0, n.vector(0), n.apply("Sub", count, n.dimSize(mask, -1)))
	return n.apply("Pad", mask, pads, n.scalarLike(mask, maskedOut), n.vector(-1))
}
