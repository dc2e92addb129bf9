package infer

import (
	"maps"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/dimtrace"
	"onnxtui/model/opset"
)

// operator evaluates a node other than Reshape that the dim reaches, and returns the factors of its first output.
func (f *follower) operator(c *call) []factor {
	if c.schema != nil && (c.node.OpType() == "Expand" || c.node.OpType() == "Resize" && f.mayBeBatch) {
		c.attempt(func() { f.followSizes(c) })
	}
	if c.schema != nil && f.offsetIndices(c) {
		c.evaluate()
		return []factor{{place{0, one}, dim.Name(f.Name, 1)}}
	}
	factors, sizes := f.moveFactors(c)
	for _, x := range factors {
		for slot := range c.inputs {
			f.meet(c, slot, x, sizes[x.axis])
		}
	}
	c.evaluate()
	if len(c.outputs) == 0 {
		return nil
	}
	dims := c.out(0).itemShape()
	return slices.DeleteFunc(factors, func(x factor) bool {
		kept := x.axis < len(dims) && (dim.Same(dims[x.axis], sizes[x.axis]) || c.node.OpType() == "Flatten" && dims[x.axis].Known())
		if !kept && c.node.OpType() != "ZipMap" {
			f.warn(c, &f.report.Unchecked)
		}
		return !kept
	})
}

// moveFactors returns the factors that the inputs bring to the output, and the sizes of their axes.
// An axis on which two inputs disagree has none.
func (f *follower) moveFactors(c *call) (factors []factor, sizes map[int]dim.Expr) {
	sizes = map[int]dim.Expr{}
	if len(c.node.Subgraphs()) > 0 {
		f.warn(c, &f.report.Unchecked)
	}
	brought := map[int][]factor{}
	for slot, in := range c.inputs {
		if op.ReadsOnlyType(c.node, slot) {
			continue
		}
		own := map[int][]factor{}
		for _, x := range f.factorsOf(in) {
			switch to := c.move(f.routeOf(c), slot, x.place, f.old(in.itemShape())); to.axis {
			case mixed:
				f.warn(c, &f.report.Mixing)
			case noRoute:
				f.warn(c, &f.report.Unchecked)
			default:
				own[to.axis], sizes[to.axis] = append(own[to.axis], factor{to, x.size}), in.itemShape()[x.axis]
			}
		}
		for axis, list := range own {
			if earlier, ok := brought[axis]; ok && !slices.EqualFunc(earlier, list, factor.equals) {
				f.warn(c, &f.report.Mixing)
				list = nil
			}
			brought[axis] = list
		}
	}
	for _, axis := range slices.Sorted(maps.Keys(brought)) {
		factors = append(factors, brought[axis]...)
	}
	return factors, sizes
}

// meet deals with an input that lacks the dim on the axis where another input brings it.
func (f *follower) meet(c *call, slot int, x factor, size dim.Expr) {
	if !c.has(slot) {
		return
	}
	in, axis := c.in(slot), c.axisThatMeets(f.routeOf(c), slot, x.axis)
	if axis < 0 || f.has(in.shape[axis]) || in.shape[axis].Is(1) && c.broadcasts() || c.node.OpType() == "Flatten" {
		return
	}
	if in.marked().waits {
		f.warn(c, &f.report.Waiting)
	} else if !f.tile(c, slot, axis, x, size) {
		f.warn(c, &f.report.Unchecked)
	}
	grown := *in.withoutContent()
	grown.shape = slices.Replace(slices.Clone(in.shape), axis, axis+1, size)
	c.inputs[slot] = &grown
}

// tile gives each sample a copy of an input that served the only sample.
func (f *follower) tile(c *call, slot, axis int, x factor, size dim.Expr) bool {
	in := c.in(slot)
	if f.Was != 1 || !x.outer.Is(1) || !dim.Same(dim.Mul(in.shape[axis], dim.Name(f.Name, 1)), size) || !canTile(c, in) {
		return false
	}
	repeats := slices.Repeat([]dimtrace.Entry{{Constant: 1}}, len(in.shape))
	var ok bool
	if repeats[axis], ok = f.entryFor(c, dim.Name(f.Name, 1)); ok {
		f.wanted = append(f.wanted, dimtrace.Fix{Node: c.node, Slot: slot, Kind: dimtrace.Tile, List: repeats})
	}
	return ok
}

func canTile(c *call, v *value) bool {
	version, _ := c.opsets.Version(model.DefaultDomain)
	tile := opset.Lookup(model.DefaultDomain, "Tile", version)
	if tile == nil || tile.Since() < 6 {
		return false
	}
	p, _ := tile.Input(0)
	return p.Types.Admits(v.outline())
}

// followSizes fixes the entries of an Expand's shape or a Resize's sizes that only repeat the old size of an axis.
func (f *follower) followSizes(c *call) {
	slot, in := c.sizesSlot(), c.shape(0)
	list := c.list(slot)
	wanted := slices.Clone(list)
	for _, x := range f.factorsOf(c.in(0)) {
		i, size := x.axis+len(list)-len(in), one // Expand keeps an axis for which it is given 1
		if c.node.OpType() == "Resize" {
			i, size = slices.Index(targetAxes(c, len(in), len(list)), x.axis), in[x.axis]
		}
		if i >= 0 && dim.Same(list[i], in[x.axis].With(f.Name, f.Was)) {
			wanted[i] = size
		}
	}
	entries, changed := keepAll(list), false
	for i, d := range wanted {
		if d != list[i] {
			var ok bool
			entries[i], ok = f.entryFor(c, d)
			c.need(ok)
			changed = true
		}
	}
	if changed && f.want(c, slot, entries) {
		c.replaceList(slot, wanted)
	}
}
