package edit

import (
	"encoding/binary"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/dimtrace"
	"onnxtui/model/onnxpb"
)

// A dimFixer rewrites the inputs of nodes so that the nodes work with a changed dimension.
type dimFixer struct {
	source inputAxis // the input axis from which the dimension is read at run time
	fixes  map[model.Use]dimtrace.Fix

	// inPlace holds the new tensor of each constant list, or nil if the list's consumers need different values.
	inPlace tensorReplacements

	nodeWriter // collects the nodes of the current graph
}

// applyFixes applies fixes that were found on a snapshot that differs from m only in the dimensions of its inputs.
func applyFixes(m *model.Model, source inputAxis, fixes []dimtrace.Fix) *model.Model {
	f := &dimFixer{source: source, fixes: map[model.Use]dimtrace.Fix{}, inPlace: tensorReplacements{}}
	f.namer = m.Namer()
	for _, fix := range fixes {
		f.fixes[model.Use{Node: fix.Node.Graph().In(m).Node(fix.Node.Index()), Slot: fix.Slot}] = fix
	}
	var overwritten []model.Use
	for use, fix := range f.fixes {
		if v, _ := use.Node.Input(use.Slot); f.changeInPlace(v, fix) {
			overwritten = append(overwritten, use)
		}
	}
	for _, use := range overwritten {
		delete(f.fixes, use)
	}
	return changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		return anyOf(f.inPlace.replace(g, p), f.changeGraph(g, p))
	})
}

func (f *dimFixer) changeGraph(g *model.Graph, p *onnxpb.GraphProto) bool {
	f.graph, f.nodes = g, nil
	for i, node := range p.GetNode() {
		for slot := range node.GetInput() {
			if fix, wanted := f.fixes[model.Use{Node: g.Node(i), Slot: slot}]; wanted {
				node = raw.Shallow(node)
				node.Input = raw.Replace(node.GetInput(), slot, f.newInput(node.GetInput(), fix))
			}
		}
		if fix := f.fixes[model.Use{Node: g.Node(i), Slot: 1}]; fix.Kind == dimtrace.SplitAttribute {
			node = withSplit(node, fix.Constants())
		}
		f.nodes = append(f.nodes, node)
	}
	changed := !slices.Equal(f.nodes, p.GetNode())
	if changed {
		p.Node = f.nodes
	}
	return changed
}

// withSplit returns a copy of a Split node with new sizes. Nil sizes mean equal parts.
func withSplit(node *onnxpb.NodeProto, sizes []int64) *onnxpb.NodeProto {
	node = raw.Shallow(node)
	node.Attribute = withAttributes(node.GetAttribute(), []model.Attribute{model.IntsAttr("split", sizes...)})
	drop(&node.Attribute, func(_ int, a *onnxpb.AttributeProto) bool { return sizes == nil && a.GetName() == "split" })
	return node
}

// changeInPlace plans to overwrite a constant list, if all its consumers need the same values.
func (f *dimFixer) changeInPlace(v model.Value, fix dimtrace.Fix) bool {
	t, stored := Stored(v)
	list := fix.Constants()
	if !stored || list == nil || fix.Kind != dimtrace.Replace || v.IsOutput() || v.IsInput() {
		return false
	}
	at := positionOf(v, t)
	if _, seen := f.inPlace[at]; !seen {
		disagrees := func(use model.Use) bool {
			return f.fixes[use].Kind != fix.Kind || !slices.Equal(f.fixes[use].List, fix.List)
		}
		if f.inPlace[at] = nil; !slices.ContainsFunc(v.Uses(), disagrees) {
			f.inPlace[at] = raw.WithoutData(raw.Of(t))
			f.inPlace[at].RawData, _ = binary.Append(nil, binary.LittleEndian, list) // integers always encode
		}
	}
	return f.inPlace[at] != nil
}

// newInput adds the nodes that give what a fix asks for, and returns the name of the result.
func (f *dimFixer) newInput(inputs []string, fix dimtrace.Fix) string {
	old := inputs[fix.Slot]
	switch fix.Kind {
	case dimtrace.Tile:
		block := old
		if fix.Block > 0 {
			indices := f.vector(old+"_first_indices", indexRange(int(fix.Block)))
			block = f.add("Gather", old+"_first", []string{old, indices}, model.IntAttr("axis", int64(fix.Axis)))
		}
		if fix.List == nil {
			return block
		}
		return f.add("Tile", old+"_repeated", []string{block, f.emitList(old+"_repeats", inputs[0], old, fix.List)})
	case dimtrace.Offset:
		return f.offset(old, fix.Constants(), fix.Rank)
	default:
		return f.emitList(old+"_resized", inputs[0], old, fix.List)
	}
}

// offset adds the nodes that compute (indices mod bounds) + sample index × bounds[0], so that each sample reads its own rows.
// The Mod converts negative indices to non-negative ones.
func (f *dimFixer) offset(indices string, bounds []int64, rank int) string {
	name := indices + dimtrace.OffsetName
	steps, column := make([]int64, len(bounds)), slices.Repeat([]int64{1}, rank)
	steps[0], column[0] = bounds[0], -1
	samples := f.add("Range", name+"_samples", []string{f.scalar(name+"_first", 0), f.dimSize(), f.scalar(name+"_delta", 1)})
	samples = f.add("Reshape", name+"_column", []string{samples, f.vector(name+"_shape", column)})
	starts := f.add("Mul", name+"_starts", []string{samples, f.vector(name+"_steps", steps)})
	return f.add("Add", name, []string{f.add("Mod", name+"_within", []string{indices, f.vector(name+"_bounds", bounds)}), starts})
}

// dimSize adds the nodes that read the dim's size as a scalar.
func (f *dimFixer) dimSize() string {
	return f.sizes(f.source.input, f.scalar(f.source.input+"_axis", int64(f.source.axis)))
}

// emitList adds the nodes that compute entries. data names the node's first input, and old names the list to replace.
func (f *dimFixer) emitList(name, data, old string, entries []dimtrace.Entry) string {
	var constants, perDim, perAxis, axes, divisors []int64
	kept := make([]int64, len(entries))
	for i, e := range entries {
		constants, perDim, divisors = append(constants, e.Constant), append(perDim, e.PerDim), append(divisors, max(e.Divisor, 1))
		if perAxis, axes = append(perAxis, e.PerAxis), append(axes, e.Axis); e.Keep {
			kept[i] = 1
		}
	}
	sum := f.vector(name, constants)
	addMultiple := func(factors []int64, of func() string) {
		if slices.ContainsFunc(factors, func(n int64) bool { return n != 0 }) {
			sum = f.add("Add", name, []string{sum, f.add("Mul", name+"_part", []string{of(), f.vector(name+"_factors", factors)})})
		}
	}
	addMultiple(perDim, f.dimSize)
	addMultiple(perAxis, func() string { return f.sizes(data, f.vector(name+"_axes", axes)) })
	addMultiple(kept, func() string { return old })
	if slices.ContainsFunc(divisors, func(n int64) bool { return n > 1 }) {
		sum = f.add("Div", name, []string{sum, f.vector(name+"_divisors", divisors)})
	}
	return sum
}

// sizes adds the nodes that compute the sizes of a value's given axes.
func (f *dimFixer) sizes(value, axes string) string {
	return f.add("Gather", value+"_sizes", []string{f.add("Shape", value+"_shape", []string{value}), axes})
}
