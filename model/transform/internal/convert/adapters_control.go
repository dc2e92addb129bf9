package convert

import (
	"slices"

	"onnxtui/model"
)

func controlFlowAdapters() []Adapter {
	return []Adapter{
		{"Scan", 9, "It has no batch axis and no sequence_lens, and can scan any axis", removeScanBatchAxis, addScanBatchAxis},
		{"Scan", 11, "An axis may be negative", nil, normalizeScanAxes},
		{"If", 11, "The branches may give different shapes", nil, requireEqualBranches},
		{"Loop", 11, "Loop-carried values are optional", nil, nil},
		{"OptionalGetElement", 18, "It also takes a value that is not optional", nil, func(n *node) {
			if n.isNotOptional(0) {
				n.replaceWith(n.apply("Identity", n.in(0)))
			}
		}},
		{"OptionalHasElement", 18, "It also takes a value that is not optional, or none", nil, func(n *node) {
			if !n.hasInput(0) || n.isNotOptional(0) {
				n.replaceWith(n.constant(model.Scalar(n.hasInput(0))))
			}
		}},
	}
}

// isNotOptional reports whether an input is known not to be an optional.
func (n *node) isNotOptional(slot int) bool {
	kind := n.dataType(n.in(slot)).Kind
	return kind != model.OptionalKind && kind != model.UnknownKind
}

// wrapInputsAndOutputs applies one operator along axis 0 to every input, and another to every output.
func (n *node) wrapInputsAndOutputs(first int, before, after string) {
	for slot := first; slot < len(n.inputs); slot++ {
		n.setInput(slot, n.apply(before, n.in(slot), n.vector(0)))
	}
	results := n.finishRoute()
	for slot, y := range results {
		if y != "" {
			results[slot] = n.apply(after, y, n.vector(0))
		}
	}
	n.replaceWith(results...)
}

func (n *node) renameList(from, to string) {
	if n.hasAttribute(from) {
		n.setAttribute(model.IntsAttr(to, n.ints(from)...))
	}
	n.dropAttributes(from)
}

func removeScanBatchAxis(n *node) {
	if n.hasInput(0) || n.dim(n.in(1), 0) != model.Fixed(1) {
		n.refuse("has sequence_lens or a batch other than 1, which opset 9 lacks")
	}
	n.setInputs(n.inputs[1:]...)
	n.renameList("directions", "scan_input_directions")
	n.wrapInputsAndOutputs(0, "Squeeze", "Unsqueeze")
}

func addScanBatchAxis(n *node) {
	for _, name := range []string{"scan_input_axes", "scan_output_axes", "scan_output_directions"} {
		if !slices.ContainsFunc(n.ints(name), func(v int64) bool { return v != 0 }) {
			n.dropAttributes(name)
		}
	}
	n.setInputs(append([]string{""}, n.inputs...)...)
	n.renameList("scan_input_directions", "directions")
	n.wrapInputsAndOutputs(1, "Unsqueeze", "Squeeze")
}

func normalizeScanAxes(n *node) {
	for _, side := range []struct {
		attribute string
		values    []string
	}{{"scan_input_axes", n.inputs}, {"scan_output_axes", n.outputs}} {
		axes := n.ints(side.attribute)
		for i, axis := range axes {
			if axis < 0 {
				n.changeReason, axes[i] = negativeAxisReason, n.normalizeAxis(axis, n.rank(side.values[len(side.values)-len(axes)+i]))
				n.setAttribute(model.IntsAttr(side.attribute, slices.Clone(axes)...))
			}
		}
	}
}

// requireEqualBranches refuses an If whose branch outputs are known to differ in shape. It also refuses a size that is static in only
// one branch, because tools would assume that size for both.
func requireEqualBranches(n *node) {
	branches := n.original.Subgraphs()
	for i := range branches[0].NumOutputs() {
		var types [2]model.Type
		for side := range types {
			v, _ := branches[side].Value(branches[side].Output(i).Name)
			types[side] = n.strictTypes().Type(v)
		}
		sameDim := func(a, b model.Dim) bool {
			_, aFixed := a.Size()
			_, bFixed := b.Size()
			return a == b || !aFixed && !bFixed && (a.Name() == "" || b.Name() == "")
		}
		if branches[0].Output(i).Type.Contradicts(branches[1].Output(i).Type) ||
			types[0].Ranked && types[1].Ranked && !slices.EqualFunc(types[0].Shape, types[1].Shape, sameDim) {
			n.refuse("has branches that give different shapes, which needs opset 11")
		}
	}
}
