package diff

import "onnxtui/model"

// matchInputs matches graph inputs by name, and then by position.
func (m *matching) matchInputs() {
	a, b := m.a.Inputs(), m.b.Inputs()
	match := func(nameA, nameB string) {
		x, okA := m.a.Value(nameA)
		if y, okB := m.b.Value(nameB); okA && okB && y.IsInput() {
			m.matchValues(x, y)
		}
	}
	for _, in := range a {
		match(in.Name, in.Name)
	}
	for i := range min(len(a), len(b)) {
		match(a[i].Name, b[i].Name)
	}
}

// matchInitializers matches initializers mainly by their consumers, because exporters also renumber the names of initializers.
func (m *matching) matchInitializers() {
	byUse := func(sameName bool) {
		for i, j := range m.aToB {
			for slot := 0; j > 0 && slot < min(m.a.Node(i).NumInputs(), m.b.Node(j-1).NumInputs()); slot++ {
				x, _ := m.a.Node(i).Input(slot)
				y, _ := m.b.Node(j - 1).Input(slot)
				if x.IsWeight() && y.IsWeight() && (!sameName || x.Name() == y.Name()) {
					m.matchValues(x, y)
				}
			}
		}
	}
	byName := func(unusedOnly bool) {
		for x := range m.a.Values() {
			if y, _ := m.b.Value(x.Name()); x.IsWeight() && y.IsWeight() && (!unusedOnly || !x.IsUsed() || !y.IsUsed()) {
				m.matchValues(x, y)
			}
		}
	}
	byUse(true)
	byName(true)
	m.matchSwappedInitializers()
	byUse(false)
	byName(false)
}

// matchSwappedInitializers finds two initializers of different types that have swapped input slots in a node.
func (m *matching) matchSwappedInitializers() {
	const maxInputs = 8
	weight := func(n model.Node, slot int) (model.Value, string) {
		if v, ok := n.Input(slot); ok && v.IsWeight() {
			return v, v.Type().String()
		}
		return model.Value{}, ""
	}
	for i, j := range m.aToB {
		if j == 0 {
			continue
		}
		a, b := m.a.Node(i), m.b.Node(j-1)
		for slot := range min(a.NumInputs(), b.NumInputs(), maxInputs) {
			x, was := weight(a, slot)
			_, now := weight(b, slot)
			for other := 0; was != "" && was != now && other < min(a.NumInputs(), b.NumInputs(), maxInputs); other++ {
				_, otherWas := weight(a, other)
				if y, otherNow := weight(b, other); otherNow == was && otherWas == now {
					m.matchValues(x, y)
				}
			}
		}
	}
}
