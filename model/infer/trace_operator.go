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
	if c.schema != nil {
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
		f.obstacles++
	}
	c.inputs[slot] = in.withAxis(axis, size)
}

// tile makes an input of equal blocks grow by repeating the first. One that served the only sample is one block.
func (f *follower) tile(c *call, slot, axis int, x factor, size dim.Expr) bool {
	const largestBlock = 1 << 16
	in, copies := c.in(slot), dim.Name(f.Name, 1)
	old, isFixed := in.shape[axis].Int()
	fix := dimtrace.Fix{Node: c.node, Slot: slot, Kind: dimtrace.Tile, Axis: axis}
	switch isPerSample := x.outer.Is(1) && dim.Same(dim.Mul(in.shape[axis], copies), size.Times(f.Was)); {
	case isPerSample && f.Was == 1:
	case !isFixed || old < 1 || !dim.Same(size.With(f.Name, f.Was), in.shape[axis]):
		return false
	case f.repeats(c, slot, axis, old):
		fix.Block, copies = 1, size
	case isPerSample && old%f.Was == 0 && old/f.Was <= largestBlock && f.repeats(c, slot, axis, f.Was):
		fix.Block = old / f.Was
	default:
		return false
	}
	fix.List = slices.Repeat([]dimtrace.Entry{{Constant: 1}}, len(in.shape))
	var ok bool
	if fix.List[axis], ok = f.entryFor(c, copies); !ok || !canTile(c, in) {
		return false
	}
	f.wanted = append(f.wanted, fix)
	return true
}

func canTile(c *call, v *value) bool {
	tile := opset.Lookup(model.DefaultDomain, "Tile", c.defaultOpset())
	if tile == nil || tile.Since() < 6 {
		return false
	}
	p, _ := tile.Input(0)
	return p.Types.Admits(v.outline())
}
