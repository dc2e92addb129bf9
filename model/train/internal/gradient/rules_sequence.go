package gradient

import (
	"maps"
	"slices"
	"strconv"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// As in ONNX, a position is the index of an item in a sequence.

// maxSequenceLength bounds the sequences whose items are followed one by one.
const maxSequenceLength = 1 << 14

func sequenceRules() ruleTable {
	return ruleTable{
		"SequenceAt":         firstInputRule(func(c *call) expr { return c.sequence(map[int64]expr{c.position(): c.dy}) }),
		"SequenceConstruct":  func(c *call, slot int) expr { return c.dy.item(int64(slot), int64(c.node.NumInputs())) },
		"SequenceInsert":     sequenceInsertGrad,
		"SequenceErase":      firstInputRule(sequenceEraseGrad),
		"SplitToSequence":    firstInputRule(splitToSequenceGrad),
		"ConcatFromSequence": firstInputRule(concatFromSequenceGrad),
	}
}

func (e *emitter) sequence(items map[int64]expr) expr {
	return expr{e: e, isSequence: true, items: items}
}

func (v expr) asSequence() expr { return expr{e: v.e, name: v.name, isSequence: true} }

// item returns the gradient of one item of a sequence of this length, if it has one.
func (v expr) item(position, length int64) expr {
	if v.name != "" {
		return v.binary("SequenceAt", v.e.intScalar(position))
	}
	return sumOf(v.items[position], v.items[position-length])
}

func sumOfSequences(a, b expr) expr {
	if a.name != "" || b.name != "" {
		patch.Refuse("its sequence has no constant length, and another node reads it too")
	}
	items := maps.Clone(a.items)
	for _, position := range slices.Sorted(maps.Keys(b.items)) {
		items[position] = sumOf(items[position], b.items[position])
	}
	return a.e.sequence(items)
}

// position returns the node's position input, which must be given.
func (c *call) position() int64 {
	given, constant := c.constantInts("position")
	if !constant || len(given) != 1 || max(given[0], -given[0]) > maxSequenceLength {
		patch.Refuse("its position is not a constant of at most %d", maxSequenceLength)
	}
	return given[0]
}

// sequenceLength returns the number of items of a sequence, if that is the same in every run.
func (b *Backward) sequenceLength(sequence model.Value) (length int64, constant bool) {
	for range maxSequenceLength {
		n, _, computed := sequence.Producer()
		if !computed || n.Domain() != model.DefaultDomain {
			break
		}
		switch sequence, _ = n.Input(0); n.OpType() {
		case "SequenceInsert":
			length++
		case "SequenceErase":
			length--
		case "Identity":
		case "SequenceEmpty", "SequenceConstruct":
			return length + int64(n.NumInputs()), true
		case "SplitToSequence":
			parts, constant := b.countParts(op.Of(n))
			return length + parts, constant && parts <= maxSequenceLength
		default:
			return 0, false
		}
	}
	return 0, false
}

func (b *Backward) countParts(split op.Node) (parts int64, constant bool) {
	partSize := int64(1)
	if lengths, given := split.Input(1); given {
		if shape := b.types.Type(lengths).Shape; len(shape) == 1 {
			return shape[0].Size()
		}
		if elements := b.types.Elements(lengths); len(elements) != 1 {
			return 0, false
		} else if partSize, _ = strconv.ParseInt(elements[0], 10, 64); partSize < 1 {
			return 0, false
		}
	}
	x, _ := split.Input(0)
	shape := b.types.Type(x).Shape
	axis, err := op.Axis(split.Int("axis"), len(shape))
	if err != nil {
		return 0, false
	}
	size, fixed := shape[axis].Size()
	return (size + partSize - 1) / partSize, fixed
}

// inputLength returns the length of the sequence that is the first input. It refuses if the length is not constant.
func (c *call) inputLength() int64 {
	v, _ := c.node.Input(0)
	length, constant := c.sequenceLength(v)
	if !constant {
		patch.Refuse("the length of its sequence is not constant")
	}
	return length
}

// positionIn returns the node's position input as a non-negative index, or fallback if the input is omitted.
func (c *call) positionIn(length, fallback int64) int64 {
	if slot, _ := c.node.InputSlot("position"); !c.hasInput(slot) {
		return fallback
	}
	position := c.position()
	if position < 0 {
		position += length
	}
	return position
}

// reindexItems moves the gradients of a sequence's items to new positions. A negative new position drops the item.
func (v expr) reindexItems(length int64, to func(position int64) int64) expr {
	items := map[int64]expr{}
	for position := range length {
		if item := v.item(position, length); item.exists() && to(position) >= 0 {
			items[to(position)] = item
		}
	}
	return v.e.sequence(items)
}

func sequenceInsertGrad(c *call, slot int) expr {
	if isAppend := !c.hasInput(2); isAppend && c.dy.name != "" {
		return []expr{c.dy.unary("SequenceErase").asSequence(), c.dy.binary("SequenceAt", c.intScalar(-1))}[slot]
	}
	length := c.inputLength()
	at := c.positionIn(length, length)
	if slot == 1 {
		return c.dy.item(at, length+1)
	}
	return c.dy.reindexItems(length+1, func(position int64) int64 {
		switch {
		case position == at:
			return -1
		case position > at:
			return position - 1
		}
		return position
	})
}

func sequenceEraseGrad(c *call) expr {
	length := c.inputLength()
	at := c.positionIn(length, length-1)
	return c.dy.reindexItems(length-1, func(position int64) int64 {
		if position >= at {
			return position + 1
		}
		return position
	})
}

// splitToSequenceGrad joins the gradients of the items that are counted from the front, and of those that are counted from the end.
func splitToSequenceGrad(c *call) expr {
	rank, axis := c.x.rank(), c.x.axis(c.node.Int("axis"))
	if c.dy.name != "" {
		joined := []model.Attribute{model.IntAttr("axis", axis), model.IntAttr("new_axis", 1-c.node.Int("keepdims"))}
		return c.dy.unary("ConcatFromSequence", joined...).reshapeLike(c.x)
	}
	// The specification and onnxruntime differ on when an item loses the axis, so each is reshaped to have it.
	withAxis := c.concatInts(c.x.sizes(op.Range(0, int(axis))...), c.ints(-1), c.x.sizes(op.Range(int(axis)+1, rank)...))
	joined := func(from, to int64, padSide int) expr {
		if from >= to {
			return expr{}
		}
		var parts []expr
		for position := from; position < to; position++ {
			part := c.dy.items[position]
			if !part.exists() {
				part = c.full(c.y.original.binary("SequenceAt", c.intScalar(position)).unary("Shape"), 0)
			}
			parts = append(parts, part.reshape(withAxis))
		}
		whole := c.concat(axis, parts...)
		if length, constant := c.countParts(c.node); constant && length == to-from {
			return whole
		}
		pads := slices.Repeat([]expr{c.ints(0)}, 2*rank)
		pads[padSide*rank+int(axis)] = c.x.sizes(axis).sub(whole.unary("Shape").binary("Gather", c.ints(axis)))
		return whole.pad(c.concatInts(pads...))
	}
	positions := slices.Sorted(maps.Keys(c.dy.items))
	return sumOf(joined(0, positions[len(positions)-1]+1, 1), joined(positions[0], 0, 0))
}

func concatFromSequenceGrad(c *call) expr {
	axis, stacks := c.node.Int("axis"), c.node.Flag("new_axis")
	sizeOf := func(sequence, position expr) expr {
		return sequence.binary("SequenceAt", position).unary("Shape").binary("Gather", sequence.e.ints(c.y.axis(axis)))
	}
	v, _ := c.node.Input(0)
	length, constant := c.sequenceLength(v)
	switch {
	case !constant && stacks:
		return c.dy.unary("SplitToSequence", model.IntAttr("axis", axis), model.IntAttr("keepdims", 0)).asSequence()
	case !constant:
		body, position := c.newCountedLoop()
		body.output(sizeOf(body.capture(c.x.original), position), model.TensorOf(model.Int64, model.Fixed(1)))
		sizes := c.countedLoop(body, c.x.original.unary("SequenceLength"))[0]
		return c.dy.binary("SplitToSequence", sizes.flatten(), model.IntAttr("axis", axis)).asSequence()
	}
	items, start := map[int64]expr{}, c.ints(0)
	for position := range length {
		if stacks {
			items[position] = c.dy.indexAxis(axis, position)
			continue
		}
		end := start.add(sizeOf(c.x.original, c.intScalar(position)))
		items[position], start = c.dy.slice(start, end, axis), end
	}
	return c.sequence(items)
}
