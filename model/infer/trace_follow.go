package infer

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/dimtrace"
)

// A follower carries the dim's factors from node to node, with the dim as a name in every shape.
type follower struct {
	*traced
	choices       map[model.Node]*choice
	offsetEarlier map[model.Node]bool

	scalesResizes bool // a Resize's height or width now follows the dim
	obstacles     int  // the nodes that still need the old size

	report dimtrace.Report
	seen   map[finding]bool

	// A node in a function is visited once for each call, and is disputed if those want different fixes.
	wanted   []dimtrace.Fix
	fixes    map[model.Node][]dimtrace.Fix
	disputed map[model.Node]bool
}

// A finding is a node in one of the report's lists.
type finding struct {
	list *[]model.Node
	node model.Node
}

func (f *follower) add(list *[]model.Node, n model.Node) {
	if !f.seen[finding{list, n}] {
		f.seen[finding{list, n}], *list = true, append(*list, n)
	}
}

func (f *follower) note(c *call, list *[]model.Node) {
	if !c.trial {
		f.add(list, c.node)
	}
}

// warn is like note for what matters only to a batch: nodes are meant to work along a length or a height.
func (f *follower) warn(c *call, list *[]model.Node) {
	if f.mayBeBatch {
		f.note(c, list)
	}
}

func (f *follower) has(d dim.Expr) bool { return d.Has(f.Name) }

func (f *follower) input(declared model.Type, v *value) *value {
	return v.withMark(mark{factors: f.wholeAxes(v, nil), waits: f.mayChangeLater(declared)})
}

// wholeAxes adds a factor for each axis that changes with the dim and has none.
func (f *follower) wholeAxes(v *value, known []factor) (factors []factor) {
	for axis, d := range v.itemShape() {
		count := len(factors)
		for _, k := range known {
			if k.axis == axis {
				factors = append(factors, k)
			}
		}
		if len(factors) == count && f.has(d) {
			factors = append(factors, factor{place{axis, one}, d})
		}
	}
	return factors
}

// factorsOf also serves values that inference has made anew, such as the slices that Scan hands to its body.
func (f *follower) factorsOf(v *value) []factor {
	if v == nil {
		return nil
	}
	return f.wholeAxes(v, v.marked().factors)
}

func (f *follower) reaches(v *value) bool { return len(f.factorsOf(v)) > 0 || v.marked().lost }

func (f *follower) visit(c *call) {
	if c.isPassedOver() {
		c.evaluate()
		return
	}
	f.wanted = nil
	f.skipOffsets(c)
	reached, inherited := f.summarize(c)
	var factors []factor
	switch {
	case c.node.OpType() == "If" && c.schema != nil:
		f.branch(c, inherited)
		return
	case op.ReadsOnlyShape(c.node):
		c.evaluate()
		inherited.sized, inherited.lost, reached = inherited.sized || reached, false, false
	case !reached:
		if c.schema != nil && c.node.OpType() == "Expand" {
			c.attempt(func() { f.followStored(c) })
		}
		c.evaluate()
	case c.isReshape():
		factors = f.reshape(c)
	default:
		factors = f.operator(c)
	}
	if len(c.node.Subgraphs()) == 0 {
		f.keepFixes(c)
	}
	for slot, out := range c.outputs {
		c.outputs[slot] = out.withMark(f.markOutput(c, slot, factors, reached, inherited))
	}
}

// summarize reports whether the dim is in the shape of something that a node reads, and what the outputs inherit.
func (f *follower) summarize(c *call) (reached bool, inherited mark) {
	read := c.inputs
	for _, v := range c.node.Captures() {
		read = append(slices.Clip(read), c.frame.values.get(v))
	}
	for slot, in := range read {
		m := in.marked()
		givesSizes := slot == c.sizesSlot() && m.sized && isKnown(in.elements())
		reached = reached || f.reaches(in)
		inherited.lost = inherited.lost || m.lost
		inherited.waits = inherited.waits || m.waits
		inherited.sized = inherited.sized || m.sized && !givesSizes
	}
	if reached && inherited.sized && len(c.node.Subgraphs()) == 0 {
		f.warn(c, &f.report.Mixing)
		inherited.sized = false
	}
	return reached, inherited
}

func isKnown(elements []element) bool {
	return elements != nil && !slices.ContainsFunc(elements, func(e element) bool { return !e.isReal && !e.numerator.Known() })
}

func (f *follower) markOutput(c *call, slot int, factors []factor, reached bool, m mark) mark {
	out := c.outputs[slot]
	dims := out.itemShape()
	if m.sized && isKnown(out.elements()) {
		m.sized = slices.ContainsFunc(out.elements(), func(e element) bool { return f.has(e.numerator) })
	}
	if c.node.OpType() == "Shape" && c.in(0).marked().lost {
		m.sized = true
	}
	ranked := out.ranked || out.inner != nil && out.inner.ranked
	unknownDims := !ranked || slices.ContainsFunc(dims, func(d dim.Expr) bool { return !d.Known() || m.lost && !d.Visible() })
	m.lost = (reached || m.sized) && unknownDims && (m.lost || len(factors) == 0)
	for _, from := range factors {
		if from.axis += c.outputShift(slot); from.axis < len(dims) && f.has(dims[from.axis]) {
			m.factors = append(m.factors, from)
		}
	}
	if !reached && c.sizesSlot() >= 0 && !c.isReshape() {
		m.factors = f.repetitions(dims)
	}
	if m.factors = f.wholeAxes(out, m.factors); len(m.factors) > 1 && reached {
		f.warn(c, &f.report.Mixing) // each sample meets every other
	}
	return m
}

// repetitions returns the factors of a tensor that repeats the same data for each position of the dim.
func (f *follower) repetitions(dims shape) (factors []factor) {
	size := dim.Name(f.Name, 1)
	for axis, d := range dims {
		if rest, exact := dim.Exact(d, size); exact && f.has(d) && !f.has(rest) {
			factors = append(factors, factor{place{axis, one}, size})
		}
	}
	return factors
}

// branch passes on the factors on which the branches of an If agree.
func (f *follower) branch(c *call, inherited mark) {
	c.evaluate()
	varies := f.reaches(c.in(0)) || c.in(0).marked().sized
	for slot, out := range c.outputs {
		m, results := mark{waits: inherited.waits, sized: varies}, c.branchResults(slot)
		for _, result := range results {
			m.sized = m.sized || result.marked().sized
			agrees := sameDims(result.itemShape(), out.itemShape()) &&
				slices.EqualFunc(f.factorsOf(result), f.factorsOf(results[0]), factor.equals)
			m.lost = m.lost || result.marked().lost || f.reaches(result) && !agrees
		}
		if m.lost || varies {
			f.warn(c, &f.report.Unchecked)
		} else if len(results) > 0 {
			m.factors = f.factorsOf(results[0])
		}
		c.outputs[slot] = out.withMark(m)
	}
}

func (f *follower) keepFixes(c *call) {
	if c.trial || len(f.wanted) == 0 && c.node.Graph().Function() == nil {
		return
	}
	earlier, visited := f.fixes[c.node]
	if !visited {
		f.fixes[c.node], f.report.Fixes = f.wanted, append(f.report.Fixes, f.wanted...)
	} else if !slices.EqualFunc(earlier, f.wanted, sameFix) {
		f.disputed[c.node] = true
		f.add(f.listOfUnproven(c), c.node)
	}
}

func sameFix(a, b dimtrace.Fix) bool {
	return a.Slot == b.Slot && a.Axis == b.Axis && a.Block == b.Block && slices.Equal(a.List, b.List)
}

func (f *follower) listOfUnproven(c *call) *[]model.Node {
	if c.isReshape() {
		return &f.report.Unproven
	}
	return &f.report.Unchecked
}

// finish drops the fixes that are disputed, and looks at the model's outputs.
func (f *follower) finish(types *Result) {
	f.report.Fixes = slices.DeleteFunc(f.report.Fixes, func(fix dimtrace.Fix) bool { return f.disputed[fix.Node] })
	g := types.model.Graph()
	for _, port := range g.Outputs() {
		v, defined := g.Value(port.Name)
		if !defined {
			continue
		}
		n, _, produced := v.Producer()
		switch out := types.values.get(v); {
		case !produced:
		case types.Incomplete() != nil:
			f.add(&f.report.Unchecked, n)
		case !f.mayBeBatch:
		case out.marked().sized:
			f.add(&f.report.Mixing, n)
		case slices.ContainsFunc(f.factorsOf(out), func(x factor) bool { return !x.outer.Is(1) }):
			f.add(&f.report.Interleaved, n)
		}
	}
}
