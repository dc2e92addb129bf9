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
func (p *propagator) visitOperator(c *call) []dimFactor {
	if c.schema != nil {
		c.try(func() { p.fixSizes(c) })
	}
	if c.schema != nil && p.offsetIndices(c) {
		c.evaluate()
		return []dimFactor{{dimPosition{0, one}, dim.Name(p.Name, 1)}}
	}
	factors, sizes := p.mapFactors(c)
	for _, factor := range factors {
		for slot := range c.inputs {
			p.matchInput(c, slot, factor, sizes[factor.axis])
		}
	}
	c.evaluate()
	if len(c.outputs) == 0 {
		return nil
	}
	dims := c.out(0).itemShape()
	return slices.DeleteFunc(factors, func(factor dimFactor) bool {
		axis := factor.axis
		kept := axis < len(dims) && (dim.Same(dims[axis], sizes[axis]) || c.node.OpType() == "Flatten" && dims[axis].Known())
		if !kept && c.node.OpType() != "ZipMap" {
			p.addBatchFinding(c, &p.report.Unchecked)
		}
		return !kept
	})
}

// mapFactors maps the factors of the inputs to the output, and returns the sizes of their axes too. An axis on which two inputs
// disagree gets no factor.
func (p *propagator) mapFactors(c *call) (factors []dimFactor, sizes map[int]dim.Expr) {
	sizes = map[int]dim.Expr{}
	if len(c.node.Subgraphs()) > 0 {
		p.addBatchFinding(c, &p.report.Unchecked)
	}
	byAxis := map[int][]dimFactor{}
	for slot, in := range c.inputs {
		if op.ReadsOnlyType(c.node, slot) {
			continue
		}
		own := map[int][]dimFactor{}
		for _, factor := range p.factorsOf(in) {
			switch to := c.mapPosition(p.axisMapOf(c), slot, factor.dimPosition, p.oldShape(in.itemShape())); to.axis {
			case axisMixed:
				p.addBatchFinding(c, &p.report.Mixing)
			case axisUnknown:
				p.addBatchFinding(c, &p.report.Unchecked)
			default:
				own[to.axis], sizes[to.axis] = append(own[to.axis], dimFactor{to, factor.size}), in.itemShape()[factor.axis]
			}
		}
		for axis, list := range own {
			if earlier, ok := byAxis[axis]; ok && !slices.EqualFunc(earlier, list, dimFactor.equals) {
				p.addBatchFinding(c, &p.report.Mixing)
				list = nil
			}
			byAxis[axis] = list
		}
	}
	for _, axis := range slices.Sorted(maps.Keys(byAxis)) {
		factors = append(factors, byAxis[axis]...)
	}
	return factors, sizes
}

// matchInput handles an input that lacks the dim on an axis where another input has the dim.
func (p *propagator) matchInput(c *call, slot int, factor dimFactor, size dim.Expr) {
	if !c.hasInput(slot) {
		return
	}
	in, axis := c.in(slot), c.inputAxisFor(p.axisMapOf(c), slot, factor.axis)
	if axis < 0 || p.containsDim(in.shape[axis]) || in.shape[axis].Is(1) && c.broadcasts() || c.node.OpType() == "Flatten" {
		return
	}
	if in.traceInfo().pending {
		p.addBatchFinding(c, &p.report.Waiting)
	} else if !p.tileInput(c, slot, axis, factor, size) {
		p.addBatchFinding(c, &p.report.Unchecked)
		p.unfixedNodes++
	}
	c.inputs[slot] = in.withAxis(axis, size)
}

// tileInput adds a Tile fix for an input that consists of equal blocks, and reports whether it could. If the old size is 1, the
// whole input is one block.
func (p *propagator) tileInput(c *call, slot, axis int, factor dimFactor, size dim.Expr) bool {
	const maxBlock = 1 << 16
	in, copies := c.in(slot), dim.Name(p.Name, 1)
	old, isFixed := in.shape[axis].Int()
	fix := dimtrace.Fix{Node: c.node, Slot: slot, Kind: dimtrace.Tile, Axis: axis}
	switch isPerSample := factor.outer.Is(1) && dim.Same(dim.Mul(in.shape[axis], copies), size.Times(p.Was)); {
	case isPerSample && p.Was == 1:
	case !isFixed || old < 1 || !dim.Same(size.SubstituteName(p.Name, p.Was), in.shape[axis]):
		return false
	case p.isRepeated(c, slot, axis, old):
		fix.Block, copies = 1, size
	case isPerSample && old%p.Was == 0 && old/p.Was <= maxBlock && p.isRepeated(c, slot, axis, p.Was):
		fix.Block = old / p.Was
	default:
		return false
	}
	fix.List = slices.Repeat([]dimtrace.Entry{{Constant: 1}}, len(in.shape))
	var ok bool
	if fix.List[axis], ok = p.entryFor(c, copies); !ok || !canTile(c, in) {
		return false
	}
	p.nodeFixes = append(p.nodeFixes, fix)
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
