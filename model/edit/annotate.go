package edit

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// Annotate writes inferred types into the value_info of the main graph and its subgraphs. Pass types inferred with
// [infer.Options.Strict], so that they are valid in every run. It returns the number of values whose declaration changed.
func Annotate(types *infer.Result) (*model.Model, int) {
	total := 0
	m := changeGraphs(types.Model().Graph(), func(g *model.Graph, p *onnxpb.GraphProto) bool {
		before, at := total, map[string]int{}
		p.ValueInfo = slices.Clone(p.GetValueInfo())
		for i, info := range slices.Backward(p.GetValueInfo()) {
			at[info.GetName()] = i
		}
		for v := range g.Values() {
			t := withDeclaredDims(types.Declarable(v), v.Type())
			if _, _, computed := v.Producer(); !computed || v.IsOutput() || !isDeclarable(&t) || t.Equal(v.Type()) {
				continue
			}
			total++
			if i, declared := at[v.Name()]; declared {
				p.ValueInfo[i] = withType(p.GetValueInfo()[i], t)
			} else {
				p.ValueInfo = append(p.ValueInfo, &onnxpb.ValueInfoProto{Name: new(v.Name()), Type: t.Proto()})
			}
		}
		return total > before
	})
	return m, total
}

// withDeclaredDims fills the unknown dimensions of t from the declared type.
func withDeclaredDims(t, declared model.Type) model.Type {
	if t.Kind != declared.Kind || declared.Contradicts(t) {
		return t
	}
	if t.Inner != nil && declared.Inner != nil {
		t.Inner = new(withDeclaredDims(*t.Inner, *declared.Inner))
	}
	if !t.Ranked {
		t.Shape, t.Ranked = declared.Shape, declared.Ranked
	}
	for axis, d := range declared.Shape {
		if size, _ := d.Size(); size >= 0 && t.Shape[axis] == (model.Dim{}) {
			t.Shape[axis] = d
		}
	}
	return t
}
