package edit

import (
	"slices"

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
