package convert

import (
	"math"
	"slices"

	"onnxtui/model"
)

func layerRows() []Row {
	return []Row{
		{"BatchNormalization", 9, "The attribute spatial is gone", func(n *node) {
			if !n.flag("spatial") {
				expandBatchNorm(n)
			}
		}, nil},
		{"MeanVarianceNormalization", 9, "The standard replaces onnxruntime's own form, with other attributes", func(n *node) {
			n.refuse("has the form that only onnxruntime defines")
		}, nil},
		{"BatchNormalization", 14, "The attribute training_mode, and not the number of outputs, says whether it trains", stateTraining, func(n *node) {
			if n.flag("training_mode") {
				expandBatchNorm(n)
			} else {
				inOneType(n, 0, 3, 4)
			}
		}},
		{"BatchNormalization", 15, "The scale and the bias may have a type of their own", nil, func(n *node) { inOneType(n, 0, 1, 2) }},
		{"LayerNormalization", 17, "The standard replaces onnxruntime's own form, whose scale may have a type of its own", func(n *node) {
			n.checksTypes = true
		}, nil},
		{"GRU LSTM RNN", 14, "With layout, the batch may come first", nil, sequenceFirst},
		{"GroupNormalization", 21, "The scale and the bias are by channel, and not by group", scaleByChannel, nil},
		{"Attention", 24, "It has nonpad_kv_seqlen, and a short mask hides the last keys where it was broadcast", broadcastMask, func(n *node) {
			if n.has(6) {
				n.expand()
			} else if n.setInputs(n.inputs[:min(len(n.inputs), 6)]...); n.has(3) {
				n.setInput(3, n.fullMask())
			}
		}},
	}
}

func stateTraining(n *node) {
	if len(withoutOmitted(n.outputs)) == 1 {
		n.keepOutputs(1)
		return
	}
	if n.wants(3) || n.wants(4) {
		n.refuse("gives saved_mean or saved_var, which opset 14 lacks")
	}
	n.changesMeaning()
	n.keepOutputs(3)
	n.set(model.IntAttr("training_mode", 1))
}

// inOneType writes out a BatchNormalization whose inputs at some slots differ in type.
func inOneType(n *node, slots ...int) {
	elem := n.kind(n.in(0)).Elem
	if slices.ContainsFunc(slots, func(slot int) bool {
		other := n.kind(n.in(slot)).Elem
		return other != elem && min(other, elem) != model.Undefined
	}) {
		expandBatchNorm(n)
	}
}

func sequenceFirst(n *node) {
	if !n.flag("layout") {
		return
	}
	n.drop("layout")
	for _, slot := range []int{0, 5, 6} { // X and the initial states
		if n.has(slot) {
			n.setInput(slot, n.transpose(n.in(slot), 1, 0, 2))
		}
	}
	results := n.finish()
	for slot, y := range results {
		if y != "" && slot == 0 {
			results[slot] = n.transpose(y, 2, 0, 1, 3)
		} else if y != "" {
			results[slot] = n.transpose(y, 1, 0, 2)
		}
	}
	n.become(results...)
}

func scaleByChannel(n *node) {
	groups := n.int("num_groups")
	if n.kind(n.in(0)).Elem == model.Float64 {
		n.set(model.IntAttr("stash_type", int64(model.Float64)))
	}
	if n.dim(n.in(0), 1) == model.Fixed(groups) {
		return
	}
	n.changesMeaning()
	shape := n.concat(0, n.vector(groups), n.do("Div", n.size(n.in(0), 1), n.vector(groups)))
	for _, slot := range []int{1, 2} {
		n.setInput(slot, n.reshape(n.do("Expand", n.unsqueeze(n.in(slot), 1), shape), -1))
	}
}

// keyCount returns how many keys an Attention has, with its past ones, as a vector. It is "" if the mask is known to be as long.
func (n *node) keyCount() string {
	length, keys := n.dim(n.in(3), -1), n.dim(n.in(1), -2)
	if n.has(4) && len(n.outputs) > 1 {
		keys = n.dim(n.outputs[1], -2)
	} else if n.has(4) {
		keys = model.Dim{}
	}
	switch {
	case length == keys && keys != (model.Dim{}):
		return ""
	case n.has(4):
		return n.do("Add", n.size(n.in(4), -2), n.size(n.in(1), -2))
	}
	return n.size(n.in(1), -2)
}

func broadcastMask(n *node) {
	if !n.has(3) {
		return
	}
	if length, isFixed := n.dim(n.in(3), -1).Size(); isFixed && length > 1 {
		return
	}
	if count := n.keyCount(); count != "" {
		n.changesMeaning()
		n.setInput(3, n.do("Expand", n.in(3), count))
	}
}

// fullMask returns the mask of an Attention of opset 24 with an entry for every key.
func (n *node) fullMask() string {
	mask, count := n.in(3), n.keyCount()
	if count == "" {
		return mask
	}
	n.changesMeaning()
	hidden := 0.0
	if n.elem(mask) != model.Bool {
		hidden = math.Inf(-1)
	}
	pads := n.concat(0, n.vector(0), n.do("Sub", count, n.size(mask, -1)))
	return n.do("Pad", mask, pads, n.like(mask, hidden), n.vector(-1))
}
