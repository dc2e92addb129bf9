package edit

import (
	"slices"

	"onnxtui/internal/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// Annotate writes inferred types into the value_info of the main graph and its
// subgraphs. It returns the number of values whose declaration it changed.
func Annotate(types *infer.Result) (*model.Model, int) {
	total := 0
	m := changeGraphs(types.Model().Graph(), func(g *model.Graph, p *onnxpb.GraphProto) bool {
		before, at := total, map[string]int{}
		p.ValueInfo = slices.Clone(p.GetValueInfo())
		for i, info := range slices.Backward(p.GetValueInfo()) {
			at[info.GetName()] = i
		}
		for v := range g.Values() {
			t := types.Type(v)
			if _, _, computed := v.Producer(); !computed || v.IsOutput() || !isDeclarable(&t) || t.String() == v.Type().String() {
				continue
			}
			total++
			if i, declared := at[v.Name()]; declared {
				p.ValueInfo[i] = raw.Shallow(p.GetValueInfo()[i])
				p.ValueInfo[i].Type = t.Proto()
			} else {
				p.ValueInfo = append(p.ValueInfo, &onnxpb.ValueInfoProto{Name: new(v.Name()), Type: t.Proto()})
			}
		}
		return total > before
	})
	return m, total
}

// isDeclarable reports whether t has its element types, which runtimes insist on.
func isDeclarable(t *model.Type) bool {
	switch {
	case t == nil || t.Kind == model.Unknown:
		return false
	case t.Kind == model.TensorKind || t.Kind == model.SparseTensorKind:
		return t.Elem != model.Undefined
	}
	return t.Kind == model.OpaqueKind || isDeclarable(t.Inner)
}
