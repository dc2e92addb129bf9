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

func (p *propagator) add(list *[]model.Node, n model.Node) {
	if !p.seen[finding{list, n}] {
		p.seen[finding{list, n}], *list = true, append(*list, n)
	}
}

func (p *propagator) addFinding(c *call, list *[]model.Node) {
	if !c.speculative {
		p.add(list, c.node)
	}
}

// addBatchFinding is like addFinding, but only if the dim may be a batch. Nodes are expected to work along a sequence length or
// an image height.
func (p *propagator) addBatchFinding(c *call, list *[]model.Node) {
	if p.mayBeBatch {
		p.addFinding(c, list)
	}
}

func (p *propagator) containsDim(d dim.Expr) bool { return d.Has(p.Name) }

func (p *propagator) input(declared model.Type, v *value) *value {
	return v.withTraceInfo(traceInfo{factors: p.completeFactors(v, nil), pending: p.mayChangeLater(declared)})
}

// completeFactors returns the known factors, plus a whole-axis factor for each axis that depends on the dim and has none.
func (p *propagator) completeFactors(v *value, known []dimFactor) (factors []dimFactor) {
	for axis, d := range v.itemShape() {
		count := len(factors)
		for _, k := range known {
			if k.axis == axis {
				factors = append(factors, k)
			}
		}
		if len(factors) == count && p.containsDim(d) {
			factors = append(factors, dimFactor{dimPosition{axis, one}, d})
		}
	}
	return factors
}

// factorsOf returns a value's factors. It also works on values without trace info, such as the slices that Scan passes to its body.
func (p *propagator) factorsOf(v *value) []dimFactor {
	if v == nil {
		return nil
	}
	return p.completeFactors(v, v.traceInfo().factors)
}

func (p *propagator) dependsOnDim(v *value) bool {
	return len(p.factorsOf(v)) > 0 || v.traceInfo().shapeUnknown
}

func (p *propagator) visit(c *call) {
	if c.isUntraced() {
		c.evaluate()
		return
	}
	p.nodeFixes = nil
	p.skipOffsets(c)
	reached, inherited := p.summarizeInputs(c)
	var factors []dimFactor
	switch {
	case c.node.OpType() == "If" && c.schema != nil:
		p.visitIf(c, inherited)
		return
	case op.ReadsOnlyShape(c.node):
		c.evaluate()
		inherited.dependsOnSize, inherited.shapeUnknown, reached = inherited.dependsOnSize || reached, false, false
	case !reached:
		if c.schema != nil && c.node.OpType() == "Expand" {
			c.try(func() { p.fixExpandedConstant(c) })
		}
		c.evaluate()
	case c.isReshape():
		factors = p.visitReshape(c)
	default:
		factors = p.visitOperator(c)
	}
	if len(c.node.Subgraphs()) == 0 {
		p.commitFixes(c)
	}
	for slot, out := range c.outputs {
		c.outputs[slot] = out.withTraceInfo(p.outputTraceInfo(c, slot, factors, reached, inherited))
	}
}

// summarizeInputs reports whether the shape of any input or captured value depends on the dim. It also returns the trace info
// that the outputs inherit.
func (p *propagator) summarizeInputs(c *call) (reached bool, inherited traceInfo) {
	read := c.inputs
	for _, v := range c.node.Captures() {
		read = append(slices.Clip(read), c.frame.values.get(v))
	}
	for slot, in := range read {
		info := in.traceInfo()
		givesSizes := slot == c.sizesInput() && info.dependsOnSize && allKnown(in.elements())
		reached = reached || p.dependsOnDim(in)
		inherited.shapeUnknown = inherited.shapeUnknown || info.shapeUnknown
		inherited.pending = inherited.pending || info.pending
		inherited.dependsOnSize = inherited.dependsOnSize || info.dependsOnSize && !givesSizes
	}
	if reached && inherited.dependsOnSize && len(c.node.Subgraphs()) == 0 {
		p.addBatchFinding(c, &p.report.Mixing)
		inherited.dependsOnSize = false
	}
	return reached, inherited
}

func allKnown(elements []element) bool {
	return elements != nil && !slices.ContainsFunc(elements, func(e element) bool { return !e.isFloat && !e.numerator.Known() })
}

func (p *propagator) outputTraceInfo(c *call, slot int, factors []dimFactor, reached bool, info traceInfo) traceInfo {
	out := c.outputs[slot]
	dims := out.itemShape()
	if info.dependsOnSize && allKnown(out.elements()) {
		info.dependsOnSize = slices.ContainsFunc(out.elements(), func(e element) bool { return p.containsDim(e.numerator) })
	}
	if c.node.OpType() == "Shape" && c.in(0).traceInfo().shapeUnknown {
		info.dependsOnSize = true
	}
	ranked := out.ranked || out.inner != nil && out.inner.ranked
	unknownDims := !ranked || slices.ContainsFunc(dims, func(d dim.Expr) bool { return !d.Known() || info.shapeUnknown && !d.Printable() })
	info.shapeUnknown = (reached || info.dependsOnSize) && unknownDims && (info.shapeUnknown || len(factors) == 0)
	for _, from := range factors {
		if from.axis += c.outputAxisShift(slot); from.axis < len(dims) && p.containsDim(dims[from.axis]) {
			info.factors = append(info.factors, from)
		}
	}
	if !reached && c.sizesInput() >= 0 && !c.isReshape() {
		info.factors = p.repeatedFactors(dims)
	}
	if info.factors = p.completeFactors(out, info.factors); len(info.factors) > 1 && reached {
		p.addBatchFinding(c, &p.report.Mixing) // every sample is combined with every other
	}
	return info
}

// repeatedFactors returns the factors of a tensor that repeats the same data for each position of the dim.
func (p *propagator) repeatedFactors(dims shape) (factors []dimFactor) {
	size := dim.Name(p.Name, 1)
	for axis, d := range dims {
		if quotient, exact := dim.DivExact(d, size); exact && p.containsDim(d) && !p.containsDim(quotient) {
			factors = append(factors, dimFactor{dimPosition{axis, one}, size})
		}
	}
	return factors
}

// visitIf gives each output of an If the factors on which both branches agree.
func (p *propagator) visitIf(c *call, inherited traceInfo) {
	c.evaluate()
	varies := p.dependsOnDim(c.in(0)) || c.in(0).traceInfo().dependsOnSize
	for slot, out := range c.outputs {
		info, results := traceInfo{pending: inherited.pending, dependsOnSize: varies}, c.branchResults(slot)
		for _, result := range results {
			info.dependsOnSize = info.dependsOnSize || result.traceInfo().dependsOnSize
			agrees := sameDims(result.itemShape(), out.itemShape()) &&
				slices.EqualFunc(p.factorsOf(result), p.factorsOf(results[0]), dimFactor.equals)
			info.shapeUnknown = info.shapeUnknown || result.traceInfo().shapeUnknown || p.dependsOnDim(result) && !agrees
		}
		if info.shapeUnknown || varies {
			p.addBatchFinding(c, &p.report.Unchecked)
		} else if len(results) > 0 {
			info.factors = p.factorsOf(results[0])
		}
		c.outputs[slot] = out.withTraceInfo(info)
	}
}

// commitFixes moves the current node's fixes into the report, and notes if another call of its function needed different fixes.
func (p *propagator) commitFixes(c *call) {
	if c.speculative || len(p.nodeFixes) == 0 && c.node.Graph().Function() == nil {
		return
	}
	earlier, visited := p.fixes[c.node]
	if !visited {
		p.fixes[c.node], p.report.Fixes = p.nodeFixes, append(p.report.Fixes, p.nodeFixes...)
	} else if !slices.EqualFunc(earlier, p.nodeFixes, sameFix) {
		p.conflictingFixes[c.node] = true
		p.add(p.unprovenList(c), c.node)
	}
}

func sameFix(a, b dimtrace.Fix) bool {
	return a.Slot == b.Slot && a.Axis == b.Axis && a.Block == b.Block && slices.Equal(a.List, b.List)
}

func (p *propagator) unprovenList(c *call) *[]model.Node {
	if c.isReshape() {
		return &p.report.Unproven
	}
	return &p.report.Unchecked
}

// finish drops conflicting fixes, and checks the model's outputs.
func (p *propagator) finish(types *Result) {
	p.report.Fixes = slices.DeleteFunc(p.report.Fixes, func(fix dimtrace.Fix) bool { return p.conflictingFixes[fix.Node] })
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
			p.add(&p.report.Unchecked, n)
		case !p.mayBeBatch:
		case out.traceInfo().dependsOnSize:
			p.add(&p.report.Mixing, n)
		case slices.ContainsFunc(p.factorsOf(out), func(factor dimFactor) bool { return !factor.outer.Is(1) }):
			p.add(&p.report.Interleaved, n)
		}
	}
}
