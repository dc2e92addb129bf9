package op

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// At returns a node as it would be at another opset of its domain.
func At(n model.Node, version int64) Node {
	return Node{Node: n, Schema: opset.Lookup(n.Domain(), n.OpType(), version)}
}

// meaningChanges lists the opsets at which a node that still fits its operator computes something else.
var meaningChanges = map[string]int64{
	"Softmax": oneAxisSoftmax, "LogSoftmax": oneAxisSoftmax, "Hardmax": oneAxisSoftmax,
	"RoiAlign": 16, "GridSample": 20, "DFT": 20, "GroupNormalization": scalesByChannel,
}

const (
	oneAxisSoftmax  = 13
	scalesByChannel = 21
)

// SoftmaxFlattens reports whether a Softmax, LogSoftmax or Hardmax also spans the axes after its own.
func (n Node) SoftmaxFlattens() bool { return !n.Since(oneAxisSoftmax) }

// ScalesByGroup reports whether a GroupNormalization has a scale and a bias for each group, and not for each channel.
func (n Node) ScalesByGroup() bool { return !n.Since(scalesByChannel) }

// ChangesMeaning reports whether a node may compute something else at another opset, although it fits both.
// It asks for the rank of the first input only where that matters. A rank of 0 stands for an unknown one.
func ChangesMeaning(n model.Node, from, to int64, inputRank func() int) bool {
	at, changes := meaningChanges[n.OpType()]
	if !changes || (from < at) == (to < at) || n.Domain() != model.DefaultDomain {
		return false
	}
	before, after := At(n, from), At(n, to)
	if at != oneAxisSoftmax || before.HasReferences() {
		return true
	}
	last := int64(inputRank()) - 1
	isOnLast := func(n Node) bool { return n.Int("axis") == -1 || n.Int("axis") == last }
	return !isOnLast(before) || !isOnLast(after)
}

// CountsFromEndTooEarly reports whether a node has a negative axis at an opset at which the onnx package refuses one.
func CountsFromEndTooEarly(n model.Node, version int64) bool {
	const negativeAxesSince = 11
	if version >= negativeAxesSince || !slices.Contains([]string{"Squeeze", "Unsqueeze", "Flatten"}, n.OpType()) {
		return false
	}
	at := At(n, version)
	return at.Int("axis") < 0 || slices.ContainsFunc(at.Ints("axes"), func(axis int64) bool { return axis < 0 })
}
