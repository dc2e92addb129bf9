package edit

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"onnxtui/internal/display"
	"onnxtui/internal/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// NameAll names the graphs that have no name, and renames the nodes whose name
// is not UTF-8 or is that of an earlier node of their graph.
func NameAll(m *model.Model) *model.Model {
	return changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		taken, seen := map[string]bool{}, map[string]int{}
		for _, n := range p.GetNode() {
			taken[n.GetName()] = true
		}
		renamed := changeEach(&p.Node, func(_ int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
			old := n.GetName()
			if seen[old]++; old == "" || seen[old] == 1 && utf8.ValidString(old) {
				return n
			}
			name := display.Escape(old)
			for ; taken[name]; seen[old]++ {
				name = fmt.Sprint(display.Escape(old), "_", max(seen[old], 2))
			}
			n = raw.Shallow(n)
			n.Name, taken[name] = &name, true
			return n
		})
		if _, nested := g.Owner(); p.GetName() == "" && (nested || g.Function() == nil) {
			p.Name = new(g.Label())
			return true
		}
		return renamed
	})
}

// OwnOutputs adds an Identity node wherever a subgraph returns an outer value directly.
func OwnOutputs(m *model.Model) *model.Model {
	namer := m.Namer()
	return changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		_, nested := g.Owner()
		return nested && changeEach(&p.Output, func(_ int, out *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
			if v, defined := g.Value(out.GetName()); !defined || v.Graph() == g {
				return out
			}
			own := raw.Shallow(out)
			own.Name = new(namer.Fresh(out.GetName() + "_" + g.Label()))
			p.Node = append(p.Node, &onnxpb.NodeProto{OpType: new("Identity"), Input: []string{out.GetName()}, Output: []string{own.GetName()}})
			return own
		})
	})
}

// Refresh drops the value_info that contradicts the inferred types, and corrects
// such inputs and outputs. It also gives the model's outputs the shapes that they
// lack, and makes negative dims unknown.
func Refresh(types *infer.Result) *model.Model {
	uncertain := map[model.Node]bool{}
	for _, c := range types.Conflicts() {
		uncertain[c.Node] = c.Conditional && len(c.Node.Subgraphs()) > 0
	}
	return changeAll(types.Model(), func(g *model.Graph, p *onnxpb.GraphProto) bool {
		refresh := func(droppable, required bool) func(int, *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
			return func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
				v, defined := g.Value(info.GetName())
				if !defined {
					return info
				}
				declared, actual := model.TypeFromProto(info.GetType()), types.Type(v)
				n, _, computed := v.Producer()
				t, isWeight := v.Initializer()
				if isWeight {
					actual = t.Type()
				}
				stale := (isWeight || computed && !uncertain[n]) && declared.Contradicts(actual)
				switch {
				case stale && droppable && info.GetDocString() == "" && len(info.GetMetadataProps()) == 0:
					return nil
				case stale && !actual.Ranked && declared.Ranked && actual.Kind == declared.Kind:
					declared.Elem = actual.Elem
					return withType(info, declared)
				case stale || required && !declared.Ranked && actual.Ranked && isDeclarable(&actual):
					return withType(info, actual)
				}
				return withoutNegativeDims(info, declared)
			}
		}
		return anyOf(changeEach(&p.Input, refresh(false, false)), changeEach(&p.ValueInfo, refresh(true, false)),
			changeEach(&p.Output, refresh(false, g == g.Model().Graph())))
	})
}

func withType(info *onnxpb.ValueInfoProto, t model.Type) *onnxpb.ValueInfoProto {
	info = raw.Shallow(info)
	info.Type = t.Proto()
	return info
}

func withoutNegativeDims(info *onnxpb.ValueInfoProto, t model.Type) *onnxpb.ValueInfoProto {
	isNegative := func(d model.Dim) bool {
		size, fixed := d.Size()
		return fixed && size < 0
	}
	if !slices.ContainsFunc(t.Shape, isNegative) {
		return info
	}
	for i, d := range t.Shape {
		if isNegative(d) {
			t.Shape[i] = model.Dim{}
		}
	}
	return withType(info, t)
}
