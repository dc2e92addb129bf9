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

// visitOperator infers a node other than Reshape whose inputs depend on the dim. It returns the factors of the first output.
func (f *propagator) visitOperator(c *call) []dimFactor {
	if c.schema != nil {
		c.try(func() { f.fixSizes(c) })
	}
	if c.schema != nil && f.offsetIndices(c) {
		c.evaluate()
		return []dimFactor{{dimPosition{0, one}, dim.Name(f.Name, 1)}}
	}
	factors, sizes := f.mapFactors(c)
	for _, x := range factors {
		for slot := range c.inputs {
			f.matchInput(c, slot, x, sizes[x.axis])
		}
	}
	c.evaluate()
	if len(c.outputs) == 0 {
		return nil
	}
	dims := c.out(0).itemShape()
	return slices.DeleteFunc(factors, func(x dimFactor) bool {
		kept := x.axis < len(dims) && (dim.Same(dims[x.axis], sizes[x.axis]) || c.node.OpType() == "Flatten" && dims[x.axis].Known())
		if !kept && c.node.OpType() != "ZipMap" {
			f.addBatchFinding(c, &f.report.Unchecked)
		}
		return !kept
	})
}

// mapFactors maps the factors of the inputs to the output, and returns the sizes of their axes too. An axis on which two inputs
// disagree gets no factor.
func (f *propagator) mapFactors(c *call) (factors []dimFactor, sizes map[int]dim.Expr) {
	sizes = map[int]dim.Expr{}
	if len(c.node.Subgraphs()) > 0 {
		f.addBatchFinding(c, &f.report.Unchecked)
	}
	brought := map[int][]dimFactor{}
	for slot, in := range c.inputs {
		if op.ReadsOnlyType(c.node, slot) {
			continue
		}
		own := map[int][]dimFactor{}
		for _, x := range f.factorsOf(in) {
			switch to := c.mapPosition(f.axisMapOf(c), slot, x.dimPosition, f.oldShape(in.itemShape())); to.axis {
			case axisMixed:
				f.addBatchFinding(c, &f.report.Mixing)
			case axisUnknown:
				f.addBatchFinding(c, &f.report.Unchecked)
			default:
				own[to.axis], sizes[to.axis] = append(own[to.axis], dimFactor{to, x.size}), in.itemShape()[x.axis]
			}
		}
		for axis, list := range own {
			if earlier, ok := brought[axis]; ok && !slices.EqualFunc(earlier, list, dimFactor.equals) {
				f.addBatchFinding(c, &f.report.Mixing)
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

// matchInput handles an input that lacks the dim on an axis where another input has the dim.
func (f *propagator) matchInput(c *call, slot int, x dimFactor, size dim.Expr) {
	if !c.hasInput(slot) {
		return
	}
	in, axis := c.in(slot), c.inputAxisFor(f.axisMapOf(c), slot, x.axis)
	if axis < 0 || f.containsDim(in.shape[axis]) || in.shape[axis].Is(1) && c.broadcasts() || c.node.OpType() == "Flatten" {
		return
	}
	if in.traceInfo().pending {
		f.addBatchFinding(c, &f.report.Waiting)
	} else if !f.tileInput(c, slot, axis, x, size) {
		f.addBatchFinding(c, &f.report.Unchecked)
		f.unfixedNodes++
	}
	c.inputs[slot] = in.withAxis(axis, size)
}

// tileInput adds a Tile fix for an input that consists of equal blocks, and reports whether it could. If the old size is 1, the
// whole input is one block.
func (f *propagator) tileInput(c *call, slot, axis int, x dimFactor, size dim.Expr) bool {
	const maxBlock = 1 << 16
	in, copies := c.in(slot), dim.Name(f.Name, 1)
	old, isFixed := in.shape[axis].Int()
	fix := dimtrace.Fix{Node: c.node, Slot: slot, Kind: dimtrace.Tile, Axis: axis}
	switch isPerSample := x.outer.Is(1) && dim.Same(dim.Mul(in.shape[axis], copies), size.Times(f.Was)); {
	case isPerSample && f.Was == 1:
	case !isFixed || old < 1 || !dim.Same(size.SubstituteName(f.Name, f.Was), in.shape[axis]):
		return false
	case f.isRepeated(c, slot, axis, old):
		fix.Block, copies = 1, size
	case isPerSample && old%f.Was == 0 && old/f.Was <= maxBlock && f.isRepeated(c, slot, axis, f.Was):
		fix.Block = old / f.Was
	default:
		return false
	}
	fix.List = slices.Repeat([]dimtrace.Entry{{Constant: 1}}, len(in.shape))
	var ok bool
	if fix.List[axis], ok = f.entryFor(c, copies); !ok || !canTile(c, in) {
		return false
	}
	f.nodeFixes = append(f.nodeFixes, fix)
	return true
}

func canTile(c *call, v *value) bool {
	tile := opset.Lookup(model.DefaultDomain, "Tile", c.defaultOpset())
	if tile == nil || tile.Since() < 6 {
		return false
	}
	p, _ := tile.Input(0)
	return p.Types.Admits(v.shapelessType())
}
