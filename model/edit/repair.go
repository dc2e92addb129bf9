package edit

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// NameAll names the unnamed graphs, and renames the nodes whose name is invalid UTF-8 or duplicates an earlier node of their graph.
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
			p.Node = append(p.Node, identityNode(out.GetName(), own.GetName()))
			return own
		})
	})
}

// Refresh drops the value_info that contradicts the inferred types, and corrects inputs and outputs that contradict them.
// It also adds missing shapes to the model's outputs, and makes negative dimensions unknown.
func Refresh(types *infer.Result) *model.Model {
	uncertain, inConflict := map[model.Node]bool{}, map[model.Node]bool{}
	for _, c := range types.Conflicts() {
		uncertain[c.Node], inConflict[c.Node] = c.Conditional && len(c.Node.Subgraphs()) > 0, true
	}
	return changeAll(types.Model(), func(g *model.Graph, p *onnxpb.GraphProto) bool {
		refresh := func(list *[]*onnxpb.ValueInfoProto) bool {
			return changeEach(list, func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
				v, defined := g.Value(info.GetName())
				if !defined {
					return info
				}
				n, _, _ := v.Producer()
				declared := model.TypeFromProto(info.GetType())
				right, stale := correctedType(declared, v, types, list == &p.Output && g == g.Model().Graph())
				// If the producer has a shape conflict, the declaration is stale only if it also contradicts the inferred type.
				stale = stale || inConflict[n] && declared.Contradicts(types.Type(v))
				switch {
				case !stale || uncertain[n]:
					return withoutNegativeDims(info, declared)
				case list == &p.ValueInfo && info.GetDocString() == "" && len(info.GetMetadataProps()) == 0:
					return nil
				}
				return withType(info, right)
			})
		}
		return anyOf(refresh(&p.Input), refresh(&p.ValueInfo), refresh(&p.Output))
	})
}

// correctedType returns the type that v should be declared with, and whether the declaration must change.
func correctedType(declared model.Type, v model.Value, types *infer.Result, needsShape bool) (model.Type, bool) {
	actual := types.Declarable(v)
	t, isWeight := v.Initializer()
	if isWeight {
		actual = t.Type()
	} else if v.IsInput() {
		actual.Shape, actual.Ranked = nil, false // the shape of a loop-carried value may change between iterations
	}
	if !declared.Contradicts(actual) || v.IsInput() && declared.Kind != actual.Kind {
		return actual, needsShape && !declared.Ranked && actual.Ranked && isDeclarable(&actual)
	}
	if !actual.Ranked && actual.Kind == declared.Kind {
		actual.Shape, actual.Ranked = declared.Shape, declared.Ranked
	}
	return actual, true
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
