package infer

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func sequenceRules() family {
	return family{
		"SequenceEmpty": func(c *call) {
			elem := model.Elem(c.intOr("dtype", int64(model.Float32)))
			*c.out(0) = value{kind: model.SequenceKind, inner: unranked(elem), items: []*value{}}
		},
		"SequenceConstruct": func(c *call) {
			c.stopUnless(len(c.inputs) > 0 && !slices.Contains(c.inputs, nil))
			c.setSequence(slices.Clone(c.inputs))
		},
		"SequenceLength": func(c *call) {
			if c.setShape(0); c.in(0).items != nil {
				c.out(0).setIntegers(dim.Const(int64(len(c.in(0).items))))
			}
		},
		"SequenceAt": func(c *call) {
			*c.out(0) = *c.in(0).inner.orUnknown().withoutData()
			*c.out(0) = *c.in(0).items[itemIndex(c, 1, 0)]
		},
		"SequenceErase": func(c *call) {
			*c.out(0) = value{kind: model.SequenceKind, inner: c.in(0).inner}
			at := itemIndex(c, 1, 0)
			c.setSequence(slices.Delete(slices.Clone(c.in(0).items), at, at+1))
		},
		"SequenceInsert":     sequenceInsert,
		"SplitToSequence":    splitToSequence,
		"ConcatFromSequence": concatFromSequence,

		"Optional":           optional,
		"OptionalHasElement": func(c *call) { c.setShape(0) },
		"OptionalGetElement": func(c *call) {
			if *c.out(0) = *c.in(0); c.in(0).kind == model.OptionalKind {
				*c.out(0) = *c.in(0).inner.orUnknown()
			}
		},
	}
}

// setSequence sets output 0 to a sequence. It tracks each item only if there are few enough to copy cheaply.
func (c *call) setSequence(items []*value) {
	out := c.out(0)
	out.kind = model.SequenceKind
	if len(items) > 0 {
		out.inner = items[0].withoutData()
	}
	for _, item := range items {
		out.inner = joinTypes(out.inner, item)
	}
	if len(items) <= maxTrackedElements {
		out.items = items
	}
}

// itemIndex returns the sequence position in the input at a slot. The default is the last position. For an insertion, extra is 1, which
// allows the position after the last item.
func itemIndex(c *call, slot, extra int) int {
	items := c.in(0).items
	index, known := int64(len(items)+extra-1), true
	if c.hasInput(slot) {
		index, known = c.scalarInt(slot).Int()
	}
	if index < 0 {
		index += int64(len(items))
	}
	c.stopUnless(items != nil && known && index >= 0 && index < int64(len(items)+extra))
	return int(index)
}

func sequenceInsert(c *call) {
	in, item := c.in(0), c.in(1)
	*c.out(0) = value{kind: model.SequenceKind, inner: joinTypes(in.inner, item.withoutData())}
	if c.out(0).inner.elem == model.Undefined {
		c.out(0).inner = unranked(max(item.elem, in.inner.orUnknown().elem))
	}
	c.setSequence(slices.Insert(slices.Clone(in.items), itemIndex(c, 2, 1), item))
}

func splitToSequence(c *call) {
	*c.out(0) = value{kind: model.SequenceKind, inner: unranked(c.in(0).elem)}
	in := c.shape(0)
	axis := c.axis(c.int("axis"), len(in))
	piece := func(size dim.Expr) *value {
		if !c.hasInput(1) && !c.flag("keepdims") {
			return tensor(c.in(0).elem, slices.Concat(in[:axis], in[axis+1:])...)
		}
		return tensor(c.in(0).elem, slices.Concat(in[:axis], shape{size}, in[axis+1:])...)
	}
	c.out(0).inner = piece(dim.Expr{})
	var items []*value
	if c.hasInput(1) && len(c.shape(1)) > 0 {
		total := zero
		for _, size := range c.intList(1) {
			items, total = append(items, piece(size)), dim.Add(total, size)
		}
		c.unifyDims(in[axis], total, 0, 1, "the total size")
		c.setSequence(items)
		return
	}
	size := one
	if c.hasInput(1) {
		size = c.scalarInt(1)
	}
	c.stopUnless(dim.LessThan(zero, size))
	if dim.Mod(in[axis], size).Is(0) {
		c.out(0).inner = piece(size)
	}
	count, known := dim.CeilDiv(in[axis], size).Int()
	c.stopUnless(known && count <= maxTrackedElements)
	for i := range count {
		items = append(items, piece(dim.Min(size, dim.Sub(in[axis], size.Times(i)))))
	}
	c.setSequence(items)
}

func concatFromSequence(c *call) {
	in := c.in(0)
	item := in.inner.orUnknown()
	c.setElem(0, item.elem)
	c.stopUnless(item.ranked)
	out, total := slices.Clone(item.shape), dim.Expr{}
	if in.items != nil {
		total = dim.Const(int64(len(in.items)))
	}
	if c.flag("new_axis") {
		c.setShape(0, slices.Insert(out, c.axis(c.int("axis"), len(out)+1), total)...)
		return
	}
	axis := c.axis(c.int("axis"), len(out))
	out[axis] = total.Times(0)
	for _, item := range in.items {
		out[axis] = dim.Add(out[axis], item.shape[axis])
	}
	c.setShape(0, out...)
}

func optional(c *call) {
	*c.out(0) = value{kind: model.OptionalKind, inner: c.in(0).withoutData()}
	if a, ok := c.attribute("type"); ok && !c.hasInput(0) && len(a.Types()) == 1 {
		c.out(0).inner = c.declaredValue(a.Types()[0])
	}
}
