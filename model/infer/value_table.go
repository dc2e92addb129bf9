package infer

import (
	"slices"

	"onnxtui/model"
)

// A valueTable holds the inferred values, by graph and index.
type valueTable map[*model.Graph][]*value

func (t valueTable) get(v model.Value) *value {
	if values := t[v.Graph()]; values != nil && v.Index() < len(values) {
		return values[v.Index()].orUnknown()
	}
	return unknown
}

func (t valueTable) set(v model.Value, known *value) {
	values := t[v.Graph()]
	if v.Index() >= len(values) {
		values = slices.Grow(values, v.Index()+1)
		values = values[:cap(values)]
		t[v.Graph()] = values
	}
	values[v.Index()] = known
}

// merge keeps, for each value, only the facts that also hold in other.
func (t valueTable) merge(other valueTable) {
	for g, values := range other {
		if t[g] == nil {
			t[g] = values
		}
		for i := range min(len(values), len(t[g])) {
			t[g][i] = joinTypes(t[g][i], values[i])
		}
	}
}
