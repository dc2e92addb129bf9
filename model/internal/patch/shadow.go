package patch

import (
	"onnxtui/model"
)

// Unshadow renames each value of a subgraph whose name a graph around it has too, so that a name means one value wherever it is seen.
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
				l := &inliner{Patch: p, call: outermost, names: map[model.Value]string{}, isInPlace: true}
				p.Replace(outermost, l.withSubgraphs(outermost))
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
