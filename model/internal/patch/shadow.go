package patch

import (
	"onnxtui/model"
)

// Unshadow renames each subgraph value that shadows a value of an enclosing graph, so that each name in scope refers to one value.
func Unshadow(m *model.Model) *model.Model {
	p := New(m)
	for g := range m.Graphs() {
		outermost, nested := g.Owner()
		for owner, isInner := outermost, nested; isInner; owner, isInner = owner.Graph().Owner() {
			outermost = owner
		}
		if !nested || p.Replaces(outermost) {
			continue
		}
		for v := range g.Values() {
			if shadowsOuterValue(v) {
				in := &inliner{Patch: p, call: outermost, names: map[model.Value]string{}, isInPlace: true}
				p.Replace(outermost, in.withSubgraphs(outermost))
				break
			}
		}
	}
	return p.Apply()
}

func shadowsOuterValue(v model.Value) bool {
	owner, nested := v.Graph().Owner()
	if !nested {
		return false
	}
	_, isOuter := owner.Graph().Value(v.Name())
	return isOuter
}
