package simplify

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// maxSequenceLength bounds the sequences that are followed.
const maxSequenceLength = 1024

// itemsOf returns the tensors of a sequence that is built with constant positions. It refuses any other sequence.
func itemsOf(v model.Value, budget int) (items []model.Value) {
	n, found := producer(v, "SequenceConstruct", "SequenceEmpty", "SequenceInsert", "SequenceErase")
	if !found || budget == 0 {
		patch.Refuse("the items are not known")
	}
	switch n.OpType() {
	case "SequenceConstruct":
		for slot := range n.NumInputs() {
			items = append(items, input(n, slot))
		}
	case "SequenceInsert":
		items = itemsOf(input(n, 0), budget-1)
		return slices.Insert(items, position(n, len(items), len(items)), input(n, 1))
	case "SequenceErase":
		items = itemsOf(input(n, 0), budget-1)
		at := position(n, len(items), len(items)-1)
		return slices.Delete(items, at, at+1)
	}
	return items
}

func position(n op.Node, length, fallback int) int {
	given := constantInts(n, "position")
	switch {
	case given == nil:
		return fallback
	case given[0] < 0:
		return int(given[0]) + length
	}
	return int(given[0])
}

func resolveSequence(s *state, n op.Node) bool {
	if n.OpType() == "SplitToSequence" {
		return s.replaceWithSplit(n)
	}
	if !slices.Contains([]string{"SequenceAt", "SequenceLength", "ConcatFromSequence"}, n.OpType()) || !output(n).IsUsed() {
		return false
	}
	items := itemsOf(input(n, 0), maxSequenceLength)
	switch n.OpType() {
	case "SequenceAt":
		return s.patch.Bypass(n.Node, items[position(n, len(items), -1)])
	case "SequenceLength":
		s.patch.Fold(n.Node, raw.Of(model.Scalar(int64(len(items)))))
		return true
	}
	return len(items) > 0 && s.rewrite(n, func(e *patch.Emitter) string {
		names := make([]string, len(items))
		for i, item := range items {
			if names[i] = item.Name(); n.Flag("new_axis") {
				names[i] = withAxes(e, "Unsqueeze", names[i], []int64{n.Int("axis")})
			}
		}
		return e.Emit("Concat", names, 1, model.IntAttr("axis", n.Int("axis")))[0]
	})
}

// replaceWithSplit turns a SplitToSequence into a Split if its items are only read at constant positions. The next round removes the
// SequenceAt nodes.
func (s *state) replaceWithSplit(n op.Node) bool {
	for _, use := range output(n).Uses() {
		consumer, isStandard := asStandardNode(use.Node)
		if !isStandard || use.Node.OpType() != "SequenceAt" {
			return false
		}
		constantInts(consumer, "position")
	}
	if input(n, 1) != noValue && !n.Flag("keepdims") { // the specification then ignores keepdims, and onnxruntime does not
		return false
	}
	lengths := s.splitLengths(n)
	return !output(n).IsOutput() && len(lengths) > 0 && s.rewrite(n, func(e *patch.Emitter) string {
		inputs, attributes := n.Inputs()[:1], []model.Attribute{model.IntAttr("axis", n.Int("axis"))}
		if e.Opset >= splitInputSince {
			inputs = append(inputs, e.Ints(lengths...))
		} else {
			attributes = append(attributes, model.IntsAttr("split", lengths...))
		}
		items := e.Emit("Split", inputs, len(lengths), attributes...)
		for i := 0; i < len(items) && !n.Flag("keepdims"); i++ {
			items[i] = withAxes(e, "Squeeze", items[i], []int64{n.Int("axis")})
		}
		return e.Op("SequenceConstruct", items...)
	})
}

const splitInputSince = 13

// splitLengths returns the length of each item of a SplitToSequence, or nil if the number of items is not fixed.
func (s *state) splitLengths(n op.Node) (lengths []int64) {
	given, partSize := constantInts(n, "split"), int64(1)
	if t, _ := constantTensor(input(n, 1)); given != nil && len(t.Dims()) > 0 {
		return given
	} else if given != nil {
		partSize = given[0]
	}
	shape, _ := s.shape(input(n, 0))
	size, fixed := shape[must(op.Axis(n.Int("axis"), len(shape)))].Int()
	if !fixed || partSize < 1 || size/partSize > maxSequenceLength {
		return nil
	}
	for ; size > 0; size -= partSize {
		lengths = append(lengths, min(size, partSize))
	}
	return lengths
}
