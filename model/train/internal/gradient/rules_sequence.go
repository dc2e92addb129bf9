package gradient

import (
	"maps"
	"slices"
	"strconv"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// mostItems bounds the sequences whose items are followed one by one.
const mostItems = 1 << 14

func sequenceRules() family {
	return family{
		"SequenceAt":         first(func(c *call) expr { return c.sequence(map[int64]expr{c.position(): c.dy}) }),
		"SequenceConstruct":  func(c *call, slot int) expr { return c.dy.item(int64(slot), int64(c.node.NumInputs())) },
		"SequenceInsert":     sequenceInsert,
		"SequenceErase":      first(sequenceErase),
		"SplitToSequence":    first(splitToSequence),
		"ConcatFromSequence": first(concatFromSequence),
	}
}

func (e *emitter) sequence(items map[int64]expr) expr {
	return expr{e: e, isSequence: true, items: items}
}

func (w expr) asSequence() expr { return expr{e: w.e, name: w.name, isSequence: true} }

// item returns the gradient of one item of a sequence of this length, if it has one.
func (w expr) item(position, length int64) expr {
	if w.name != "" {
		return w.with("SequenceAt", w.e.integer(position))
	}
	return sumOf(w.items[position], w.items[position-length])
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
	given, constant := c.ints("position")
	if !constant || len(given) != 1 || max(given[0], -given[0]) > mostItems {
		patch.Refuse("its position is not a constant of at most %d", mostItems)
	}
	return given[0]
}

// length returns the number of items of a sequence, if that is the same in every run.
func (b *Backward) length(sequence model.Value) (length int64, constant bool) {
	for range mostItems {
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
			return length + parts, constant && parts <= mostItems
		default:
			return 0, false
		}
	}
	return 0, false
}

func (b *Backward) countParts(split op.Node) (parts int64, constant bool) {
	each := int64(1)
	if lengths, given := split.Input(1); given {
		if shape := b.types.Type(lengths).Shape; len(shape) == 1 {
			return shape[0].Size()
		}
		if elements := b.types.Elements(lengths); len(elements) != 1 {
			return 0, false
		} else if each, _ = strconv.ParseInt(elements[0], 10, 64); each < 1 {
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
	return (size + each - 1) / each, fixed
}

// inputLength refuses a sequence whose length is not constant.
func (c *call) inputLength() int64 {
	v, _ := c.node.Input(0)
	length, constant := c.length(v)
	if !constant {
		patch.Refuse("the length of its sequence is not constant")
	}
	return length
}

// positionIn counts the node's position from the front of a sequence.
func (c *call) positionIn(length, otherwise int64) int64 {
	if slot, _ := c.node.InputSlot("position"); !c.has(slot) {
		return otherwise
	}
	position := c.position()
	if position < 0 {
		position += length
	}
	return position
}

// moved returns the gradients of a sequence's items under other positions. A negative one drops the item.
func (w expr) moved(length int64, to func(position int64) int64) expr {
	items := map[int64]expr{}
	for position := range length {
		if item := w.item(position, length); item.exists() && to(position) >= 0 {
			items[to(position)] = item
		}
	}
	return w.e.sequence(items)
}

func sequenceInsert(c *call, slot int) expr {
	if isAppend := !c.has(2); isAppend && c.dy.name != "" {
		return []expr{c.dy.apply("SequenceErase").asSequence(), c.dy.with("SequenceAt", c.integer(-1))}[slot]
	}
	length := c.inputLength()
	at := c.positionIn(length, length)
	if slot == 1 {
		return c.dy.item(at, length+1)
	}
	return c.dy.moved(length+1, func(position int64) int64 {
		switch {
		case position == at:
			return -1
		case position > at:
			return position - 1
		}
		return position
	})
}

func sequenceErase(c *call) expr {
	length := c.inputLength()
	at := c.positionIn(length, length-1)
	return c.dy.moved(length-1, func(position int64) int64 {
		if position >= at {
			return position + 1
		}
		return position
	})
}

// splitToSequence joins the gradients of the items that are counted from the front, and of those that are counted from the end.
func splitToSequence(c *call) expr {
	rank, axis := c.x.rank(), c.x.axis(c.node.Int("axis"))
	if c.dy.name != "" {
		joined := []model.Attribute{model.IntAttr("axis", axis), model.IntAttr("new_axis", 1-c.node.Int("keepdims"))}
		return c.dy.apply("ConcatFromSequence", joined...).shapedLike(c.x)
	}
	// The specification and onnxruntime differ on when an item loses the axis, so each is reshaped to have it.
	withAxis := c.join(c.x.sizes(span(0, int(axis))...), c.list(-1), c.x.sizes(span(int(axis)+1, rank)...))
	joined := func(from, to int64, padSide int) expr {
		if from >= to {
			return expr{}
		}
		var parts []expr
		for position := from; position < to; position++ {
			part := c.dy.items[position]
			if !part.exists() {
				part = c.filled(c.y.original.with("SequenceAt", c.integer(position)).apply("Shape"), 0)
			}
			parts = append(parts, part.reshape(withAxis))
		}
		whole := c.concat(axis, parts...)
		if length, constant := c.countParts(c.node); constant && length == to-from {
			return whole
		}
		pads := slices.Repeat([]expr{c.list(0)}, 2*rank)
		pads[padSide*rank+int(axis)] = c.x.sizes(axis).sub(whole.apply("Shape").with("Gather", c.list(axis)))
		return whole.pad(c.join(pads...))
	}
	positions := slices.Sorted(maps.Keys(c.dy.items))
	return sumOf(joined(0, positions[len(positions)-1]+1, 1), joined(positions[0], 0, 0))
}

func concatFromSequence(c *call) expr {
	axis, stacks := c.node.Int("axis"), c.node.Flag("new_axis")
	sizeOf := func(sequence, position expr) expr {
		return sequence.with("SequenceAt", position).apply("Shape").with("Gather", sequence.e.list(c.y.axis(axis)))
	}
	v, _ := c.node.Input(0)
	length, constant := c.length(v)
	switch {
	case !constant && stacks:
		return c.dy.apply("SplitToSequence", model.IntAttr("axis", axis), model.IntAttr("keepdims", 0)).asSequence()
	case !constant:
		body, position := c.newCountedLoop()
		body.output(sizeOf(body.capture(c.x.original), position), model.TensorOf(model.Int64, model.Fixed(1)))
		sizes := c.countedLoop(body, c.x.original.apply("SequenceLength"))[0]
		return c.dy.with("SplitToSequence", sizes.flat(), model.IntAttr("axis", axis)).asSequence()
	}
	items, start := map[int64]expr{}, c.list(0)
	for position := range length {
		if stacks {
			items[position] = c.dy.pick(axis, position)
			continue
		}
		end := start.add(sizeOf(c.x.original, c.integer(position)))
		items[position], start = c.dy.slice(start, end, axis), end
	}
	return c.sequence(items)
}
