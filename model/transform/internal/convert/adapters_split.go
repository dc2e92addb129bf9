package convert

import (
	"slices"

	"onnxtui/model"
)

func splitAdapters() []Adapter {
	return []Adapter{
		{"Split", 13, "The sizes are an input", func(n *node) { n.listToInput("split", 1) }, sizesToAttribute},
		{"Split", 18, "Without sizes it needs num_outputs, and the last part may be smaller", func(n *node) {
			if !n.hasInput(1) {
				n.setAttribute(model.IntAttr("num_outputs", int64(len(n.outputs))))
			}
		}, numOutputsToSizes},
	}
}

// sizesToAttribute moves constant sizes to the attribute. For computed sizes, it emits one Slice for each output.
func sizesToAttribute(n *node) {
	if _, known := n.knownInts(n.in(1)); known || !n.hasInput(1) {
		n.inputToList(1, "split")
		return
	}
	var parts []string
	start := n.vector(0)
	for i := range int64(len(n.outputs)) {
		end := n.apply("Add", start, n.slice(n.in(1), 0, i, i+1))
		parts, start = append(parts, n.apply("Slice", n.in(0), start, end, n.vector(n.int("axis")))), end
	}
	n.replaceWith(parts...)
}

func numOutputsToSizes(n *node) {
	if !n.hasAttribute("num_outputs") {
		return
	}
	count, axis := n.int("num_outputs"), n.int("axis")
	n.dropAttributes("num_outputs")
	switch size, isFixed := n.dim(n.in(0), axis).Size(); {
	case count != int64(len(n.outputs)):
		n.refuse("has num_outputs=%d and %d outputs", count, len(n.outputs))
	case isFixed && size%count == 0:
	case isFixed && size >= (size/count+1)*(count-1): // otherwise the node fails, which is allowed in a branch that never runs
		part := size/count + 1
		n.setInput(1, n.vector(append(slices.Repeat([]int64{part}, int(count-1)), size-part*(count-1))...))
	default:
		whole := n.dimSize(n.in(0), axis)
		part := n.apply("Div", n.apply("Add", whole, n.vector(count-1)), n.vector(count))
		last := n.apply("Sub", whole, n.apply("Mul", part, n.vector(count-1)))
		n.setInput(1, n.concat(0, append(slices.Repeat([]string{part}, int(count-1)), last)...))
	}
}
