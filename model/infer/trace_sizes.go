package infer

import (
	"slices"

	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/dimtrace"
)

// fixSizes fixes a list of sizes that hard-codes the old size of an axis that depends on the dim. It may stop early.
func (p *propagator) fixSizes(c *call) {
	switch c.node.OpType() {
	case "Expand":
		p.fixExpand(c)
	case "Resize":
		p.fixResize(c)
	case "Split":
		p.fixSplit(c)
	}
}

// fixExpand replaces a hard-coded old size with 1, which makes Expand keep the axis.
func (p *propagator) fixExpand(c *call) {
	in, list := c.shape(0), c.intList(1)
	entries, wanted := unchangedEntries(list), slices.Clone(list)
	for _, factor := range p.factorsOf(c.in(0)) {
		if i := factor.axis + len(list) - len(in); i >= 0 && dim.Same(list[i], in[factor.axis].SubstituteName(p.Name, p.Was)) {
			entries[i], wanted[i] = dimtrace.Entry{Constant: 1}, one
		}
	}
	if !slices.Equal(wanted, list) && p.addListFix(c, 1, entries) {
		c.replaceList(1, wanted)
	}
}

// fixExpandedConstant handles a constant that an Expand broadcasts to a computed size. If all its slices are equal, the fix
// keeps only the first slice. PyTorch exports the initial state of a recurrent layer like this.
func (p *propagator) fixExpandedConstant(c *call) {
	in, list := c.shape(0), c.intList(1)
	for axis, d := range in {
		size, isFixed := d.Int()
		if i := axis + len(list) - len(in); i >= 0 && isFixed && size > 1 && p.containsDim(list[i]) && p.isRepeated(c, 0, axis, size) {
			p.nodeFixes = append(p.nodeFixes, dimtrace.Fix{Node: c.node, Kind: dimtrace.Tile, Axis: axis, Block: 1})
			c.inputs[0] = c.in(0).withAxis(axis, one)
			return
		}
	}
}

func (v *value) withAxis(axis int, size dim.Expr) *value {
	changed := *v.withoutData()
	changed.shape = slices.Replace(slices.Clone(v.shape), axis, axis+1, size)
	return &changed
}

// fixResize keeps an integer ratio between an output size and its input axis. A size that equals the old height or width stays
// fixed, because its purpose may be to bring any image to that size.
func (p *propagator) fixResize(c *call) {
	in, list := c.shape(0), c.intList(3)
	entries, wanted, axes := unchangedEntries(list), slices.Clone(list), targetAxes(c, len(in), len(list))
	for _, factor := range p.factorsOf(c.in(0)) {
		i := slices.Index(axes, factor.axis)
		if i < 0 {
			continue
		}
		sizes, isFixed := dim.Ints(shape{list[i], in[factor.axis].SubstituteName(p.Name, p.Was)})
		if !isFixed || sizes[0] < 1 || sizes[1] < 1 {
			continue
		}
		isBatch := p.mayBeBatch && sizes[0] == sizes[1]
		isScaled := !p.mayBeBatch && sizes[0] != sizes[1] && !p.keepsResizes && (sizes[0]%sizes[1] == 0 || sizes[1]%sizes[0] == 0)
		if isBatch || isScaled {
			entries[i], wanted[i] = p.scaledEntry(in, factor.axis, sizes[0], sizes[1])
			p.scalesResizes = p.scalesResizes || isScaled
		}
	}
	if !slices.Equal(wanted, list) && p.addListFix(c, 3, entries) {
		c.replaceList(3, wanted)
	}
}

// scaledEntry returns the list entry and the size for an axis of input 0 times part/whole, rounded down.
func (p *propagator) scaledEntry(in shape, axis int, part, whole int64) (dimtrace.Entry, dim.Expr) {
	common := dim.GCD(part, whole)
	size := dim.Div(in[axis].Times(part/common), dim.Const(whole/common))
	if fixed, isFixed := p.atNewSize(size).Int(); isFixed {
		return dimtrace.Entry{Constant: fixed}, size
	}
	return dimtrace.Entry{PerAxis: part / common, Axis: int64(axis), Divisor: whole / common}, size
}

// fixSplit computes new part sizes for a Split along an axis that depends on the dim, or reports the node as unproven.
func (p *propagator) fixSplit(c *call) {
	in, axis, list := c.shape(0), c.axisAttribute(), c.inputOrAttribute("split")
	parts, isFixed := dim.Ints(list)
	old, _ := in[axis].SubstituteName(p.Name, p.Was).Int()
	if !isFixed || len(parts) == 0 || !p.containsDim(in[axis]) || old < 1 || !dim.Same(sumOf(list), dim.Const(old)) {
		return
	}
	entries, wanted, ok := p.splitByMultiples(c, parts, in[axis])
	if !ok {
		entries, wanted, ok = p.splitGrowingOnePart(in, axis, parts)
	}
	isEven := slices.Min(parts) == slices.Max(parts)
	if !ok {
		entries, wanted, ok = p.splitProportionally(in, axis, parts, old)
		if ok && !isEven {
			p.addFinding(c, &p.report.Assumed)
		}
	}
	fix := dimtrace.Fix{Node: c.node, Slot: 1, List: entries}
	switch {
	case ok && c.hasInput(1):
		p.nodeFixes = append(p.nodeFixes, fix)
	case ok && (fix.Constants() != nil || isEven):
		fix.Kind = dimtrace.SplitAttribute
		p.nodeFixes = append(p.nodeFixes, fix)
	default:
		p.addFinding(c, &p.report.Unproven)
		return
	}
	c.inputs = append(c.inputs[:1], nil)
	c.replaceList(1, wanted)
}

func sumOf(sizes shape) dim.Expr {
	total := zero
	for _, size := range sizes {
		total = dim.Add(total, size)
	}
	return total
}

// splitByMultiples scales the parts that are multiples of the dim's old size. It reports whether the parts then add up to the axis.
func (p *propagator) splitByMultiples(c *call, parts []int64, total dim.Expr) (entries []dimtrace.Entry, sizes shape, ok bool) {
	for _, part := range parts {
		size := dim.Const(part)
		if part%p.Was == 0 {
			size = dim.Name(p.Name, 1).Times(part / p.Was)
		}
		e, hasEntry := p.entryFor(c, size)
		if !hasEntry {
			return nil, nil, false
		}
		entries, sizes = append(entries, e), append(sizes, size)
	}
	return entries, sizes, dim.Same(sumOf(sizes), total)
}

// splitGrowingOnePart lets one part grow, if the other parts add up to the constant term of the axis size. For example, [1,
// 196] keeps 1 for the class token before the image patches.
func (p *propagator) splitGrowingOnePart(in shape, axis int, parts []int64) (entries []dimtrace.Entry, sizes shape, ok bool) {
	sizes = constDims(parts...)
	total, _ := sumOf(sizes).Int()
	constant, _ := in[axis].SubstituteName(p.Name, 0).Int()
	i := slices.Index(parts, total-constant)
	if constant < 1 || i < 0 || slices.Contains(parts[i+1:], parts[i]) {
		return nil, nil, false
	}
	entries, sizes[i] = unchangedEntries(sizes), dim.Sub(in[axis], dim.Const(constant))
	entries[i] = dimtrace.Entry{Constant: -constant, PerAxis: 1, Axis: int64(axis)}
	if size, isFixed := p.atNewSize(sizes[i]).Int(); isFixed {
		entries[i] = dimtrace.Entry{Constant: size}
	}
	return entries, sizes, true
}

// splitProportionally keeps each part's fraction of the axis. If a new size makes a part fractional, the model fails visibly,
// because the parts no longer add up.
func (p *propagator) splitProportionally(in shape, axis int, parts []int64, whole int64) (entries []dimtrace.Entry, sizes shape, ok bool) {
	for _, part := range parts {
		e, size := p.scaledEntry(in, axis, part, whole)
		entries, sizes = append(entries, e), append(sizes, size)
	}
	return entries, sizes, !dim.Differ(p.atNewSize(sumOf(sizes)), p.atNewSize(in[axis]))
}
