package infer

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/dimtrace"
)

// A propagator carries the dim's factors from node to node, and collects fixes. The dim is symbolic in every shape.
type propagator struct {
	*tracedDim
	solved        map[model.Node]*candidates
	alreadyOffset map[model.Node]bool

	scalesResizes bool // a fix made a Resize's height or width depend on the dim
	unfixedNodes  int  // how many nodes still need the old size

	report dimtrace.Report
	seen   map[finding]bool

	// A node in a function is visited once for each call, and different calls may need conflicting fixes.
	nodeFixes        []dimtrace.Fix
	fixes            map[model.Node][]dimtrace.Fix
	conflictingFixes map[model.Node]bool
}

// A finding is a node in one of the report's lists.
type finding struct {
	list *[]model.Node
	node model.Node
}

func (f *propagator) add(list *[]model.Node, n model.Node) {
	if !f.seen[finding{list, n}] {
		f.seen[finding{list, n}], *list = true, append(*list, n)
	}
}

func (f *propagator) addFinding(c *call, list *[]model.Node) {
	if !c.speculative {
		f.add(list, c.node)
	}
}

// addBatchFinding is like addFinding, but only if the dim may be a batch. Nodes are expected to work along a sequence length or
// an image height.
func (f *propagator) addBatchFinding(c *call, list *[]model.Node) {
	if f.mayBeBatch {
		f.addFinding(c, list)
	}
}

func (f *propagator) containsDim(d dim.Expr) bool { return d.Has(f.Name) }

func (f *propagator) input(declared model.Type, v *value) *value {
	return v.withTraceInfo(traceInfo{factors: f.completeFactors(v, nil), pending: f.mayChangeLater(declared)})
}

// completeFactors returns the known factors, plus a whole-axis factor for each axis that depends on the dim and has none.
func (f *propagator) completeFactors(v *value, known []dimFactor) (factors []dimFactor) {
	for axis, d := range v.itemShape() {
		count := len(factors)
		for _, k := range known {
			if k.axis == axis {
				factors = append(factors, k)
			}
		}
		if len(factors) == count && f.containsDim(d) {
			factors = append(factors, dimFactor{dimPosition{axis, one}, d})
		}
	}
	return factors
}

// factorsOf returns a value's factors. It also works on values without trace info, such as the slices that Scan passes to its body.
func (f *propagator) factorsOf(v *value) []dimFactor {
	if v == nil {
		return nil
	}
	return f.completeFactors(v, v.traceInfo().factors)
}

func (f *propagator) dependsOnDim(v *value) bool {
	return len(f.factorsOf(v)) > 0 || v.traceInfo().shapeUnknown
}

func (f *propagator) visit(c *call) {
	if c.isUntraced() {
		c.evaluate()
		return
	}
	f.nodeFixes = nil
	f.skipOffsets(c)
	reached, inherited := f.summarizeInputs(c)
	var factors []dimFactor
	switch {
	case c.node.OpType() == "If" && c.schema != nil:
		f.visitIf(c, inherited)
		return
	case op.ReadsOnlyShape(c.node):
		c.evaluate()
		inherited.dependsOnSize, inherited.shapeUnknown, reached = inherited.dependsOnSize || reached, false, false
	case !reached:
		if c.schema != nil && c.node.OpType() == "Expand" {
			c.try(func() { f.fixExpandedConstant(c) })
		}
		c.evaluate()
	case c.isReshape():
		factors = f.visitReshape(c)
	default:
		factors = f.visitOperator(c)
	}
	if len(c.node.Subgraphs()) == 0 {
		f.commitFixes(c)
	}
	for slot, out := range c.outputs {
		c.outputs[slot] = out.withTraceInfo(f.outputTraceInfo(c, slot, factors, reached, inherited))
	}
}

// summarizeInputs reports whether the shape of any input or captured value depends on the dim. It also returns the trace info
// that the outputs inherit.
func (f *propagator) summarizeInputs(c *call) (reached bool, inherited traceInfo) {
	read := c.inputs
	for _, v := range c.node.Captures() {
		read = append(slices.Clip(read), c.frame.values.get(v))
	}
	for slot, in := range read {
		m := in.traceInfo()
		givesSizes := slot == c.sizesInput() && m.dependsOnSize && allKnown(in.elements())
		reached = reached || f.dependsOnDim(in)
		inherited.shapeUnknown = inherited.shapeUnknown || m.shapeUnknown
		inherited.pending = inherited.pending || m.pending
		inherited.dependsOnSize = inherited.dependsOnSize || m.dependsOnSize && !givesSizes
	}
	if reached && inherited.dependsOnSize && len(c.node.Subgraphs()) == 0 {
		f.addBatchFinding(c, &f.report.Mixing)
		inherited.dependsOnSize = false
	}
	return reached, inherited
}

func allKnown(elements []element) bool {
	return elements != nil && !slices.ContainsFunc(elements, func(e element) bool { return !e.isFloat && !e.numerator.Known() })
}

func (f *propagator) outputTraceInfo(c *call, slot int, factors []dimFactor, reached bool, m traceInfo) traceInfo {
	out := c.outputs[slot]
	dims := out.itemShape()
	if m.dependsOnSize && allKnown(out.elements()) {
		m.dependsOnSize = slices.ContainsFunc(out.elements(), func(e element) bool { return f.containsDim(e.numerator) })
	}
	if c.node.OpType() == "Shape" && c.in(0).traceInfo().shapeUnknown {
		m.dependsOnSize = true
	}
	ranked := out.ranked || out.inner != nil && out.inner.ranked
	unknownDims := !ranked || slices.ContainsFunc(dims, func(d dim.Expr) bool { return !d.Known() || m.shapeUnknown && !d.Printable() })
	m.shapeUnknown = (reached || m.dependsOnSize) && unknownDims && (m.shapeUnknown || len(factors) == 0)
	for _, from := range factors {
		if from.axis += c.outputAxisShift(slot); from.axis < len(dims) && f.containsDim(dims[from.axis]) {
			m.factors = append(m.factors, from)
		}
	}
	if !reached && c.sizesInput() >= 0 && !c.isReshape() {
		m.factors = f.repeatedFactors(dims)
	}
	if m.factors = f.completeFactors(out, m.factors); len(m.factors) > 1 && reached {
		f.addBatchFinding(c, &f.report.Mixing) // every sample is combined with every other
	}
	return m
}

// repeatedFactors returns the factors of a tensor that repeats the same data for each position of the dim.
func (f *propagator) repeatedFactors(dims shape) (factors []dimFactor) {
	size := dim.Name(f.Name, 1)
	for axis, d := range dims {
		if rest, exact := dim.DivExact(d, size); exact && f.containsDim(d) && !f.containsDim(rest) {
			factors = append(factors, dimFactor{dimPosition{axis, one}, size})
		}
	}
	return factors
}

// visitIf gives each output of an If the factors on which both branches agree.
func (f *propagator) visitIf(c *call, inherited traceInfo) {
	c.evaluate()
	varies := f.dependsOnDim(c.in(0)) || c.in(0).traceInfo().dependsOnSize
	for slot, out := range c.outputs {
		m, results := traceInfo{pending: inherited.pending, dependsOnSize: varies}, c.branchResults(slot)
		for _, result := range results {
			m.dependsOnSize = m.dependsOnSize || result.traceInfo().dependsOnSize
			agrees := sameDims(result.itemShape(), out.itemShape()) &&
				slices.EqualFunc(f.factorsOf(result), f.factorsOf(results[0]), dimFactor.equals)
			m.shapeUnknown = m.shapeUnknown || result.traceInfo().shapeUnknown || f.dependsOnDim(result) && !agrees
		}
		if m.shapeUnknown || varies {
			f.addBatchFinding(c, &f.report.Unchecked)
		} else if len(results) > 0 {
			m.factors = f.factorsOf(results[0])
		}
		c.outputs[slot] = out.withTraceInfo(m)
	}
}

func (f *propagator) commitFixes(c *call) {
	if c.speculative || len(f.nodeFixes) == 0 && c.node.Graph().Function() == nil {
		return
	}
	earlier, visited := f.fixes[c.node]
	if !visited {
		f.fixes[c.node], f.report.Fixes = f.nodeFixes, append(f.report.Fixes, f.nodeFixes...)
	} else if !slices.EqualFunc(earlier, f.nodeFixes, sameFix) {
		f.conflictingFixes[c.node] = true
		f.add(f.unprovenList(c), c.node)
	}
}

func sameFix(a, b dimtrace.Fix) bool {
	return a.Slot == b.Slot && a.Axis == b.Axis && a.Block == b.Block && slices.Equal(a.List, b.List)
}

func (f *propagator) unprovenList(c *call) *[]model.Node {
	if c.isReshape() {
		return &f.report.Unproven
	}
	return &f.report.Unchecked
}

// finish drops conflicting fixes, and checks the model's outputs.
func (f *propagator) finish(types *Result) {
	f.report.Fixes = slices.DeleteFunc(f.report.Fixes, func(fix dimtrace.Fix) bool { return f.conflictingFixes[fix.Node] })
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
		case out.traceInfo().dependsOnSize:
			f.add(&f.report.Mixing, n)
		case slices.ContainsFunc(f.factorsOf(out), func(x dimFactor) bool { return !x.outer.Is(1) }):
			f.add(&f.report.Interleaved, n)
		}
	}
}
