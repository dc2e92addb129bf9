package infer

import (
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/dimtrace"
)

// indexesSamples reports whether a node is a Gather or GatherND that assumes a batch of 1: the dim is axis 0 of the data, and
// the indices have a leading axis of size 1. Attention masks are exported like this.
func (c *call) indexesSamples(p dimPosition) (assumesOneSample bool) {
	op, indices := c.node.OpType(), c.in(1)
	if c.schema == nil || op != "Gather" && op != "GatherND" || !p.equals(dimPosition{0, one}) || indices.elem != model.Int64 {
		return false
	}
	c.try(func() {
		assumesOneSample = c.rank(1) > 1 && indices.shape[0].Is(1) && c.axisAttribute() == 0 && !c.flag("batch_dims")
	})
	return assumesOneSample
}

// offsetIndices adds a fix that offsets the indices for each sample, so that each sample gathers from its own data. It reports
// whether the fix applies.
func (p *propagator) offsetIndices(c *call) bool {
	data, indices, size := p.factorsOf(c.in(0)), c.in(1), dim.Name(p.Name, 1)
	if p.Was != 1 || len(data) != 1 || !dim.Same(data[0].size, size) || !c.indexesSamples(data[0].dimPosition) {
		return false
	}
	depth := int64(1)
	if c.node.OpType() == "GatherND" {
		depth, _ = indices.shape[len(indices.shape)-1].Int()
	}
	old := p.oldShape(c.in(0).shape)
	bounds, fixed := dim.Ints(old[:min(max(depth, 0), int64(len(old)))])
	const rangeSince = 11
	if !fixed || depth < 1 || slices.Contains(bounds, 0) || p.dependsOnDim(indices) || indices.traceInfo().pending ||
		!canAddShapeNodes(c) || c.defaultOpset() < rangeSince {
		return false
	}
	if !p.alreadyOffset[c.node] {
		entries := unchangedEntries(constDims(bounds...))
		fix := dimtrace.Fix{Node: c.node, Slot: 1, Kind: dimtrace.Offset, List: entries, Rank: len(indices.shape)}
		p.nodeFixes = append(p.nodeFixes, fix)
	}
	c.inputs[1] = tensor(model.Int64, slices.Replace(slices.Clone(indices.shape), 0, 1, size)...)
	return true
}

// skipOffsets recognizes the Range that an earlier Offset fix added. It infers that Range for one sample, so that the indices
// keep their old values and get no second offset.
func (p *propagator) skipOffsets(c *call) {
	if c.node.OpType() != "Range" || len(c.inputs) != 3 || !dim.Same(c.scalarInt(1), dim.Name(p.Name, 1)) || p.Was != 1 {
		return
	}
	n := c.node
	for _, ops := range [][]string{{"Reshape"}, {"Mul"}, {"Add"}, {"Gather", "GatherND"}} {
		v, ok := n.Output(0)
		if !ok || !strings.Contains(v.Name(), dimtrace.OffsetName) || len(v.Uses()) != 1 {
			return
		}
		if n = v.Uses()[0].Node; !slices.Contains(ops, n.OpType()) {
			return
		}
	}
	p.alreadyOffset[n], c.inputs[1] = true, tensor(model.Int64)
	c.inputs[1].setIntegers(one)
}
