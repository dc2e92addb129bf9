package diff

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/display"
	"onnxtui/internal/raw"
	"onnxtui/model"
	"onnxtui/model/stats"
)

func (m *matching) weights() {
	for a := range m.a.Values() {
		old, isWeight := a.Initializer()
		b, kept := m.values[a]
		if isWeight && !kept {
			m.add(Change{Part: "weight", Name: a.Name(), Graph: m.b}, Removed, "%s", old.Type())
		}
		if !isWeight || !kept {
			continue
		}
		at := m.at("weight", b)
		now, _ := b.Initializer()
		m.renamed("weight", a, b)
		details := append(m.tensors(old, now, &at), annotations(a, b)...)
		if a.IsInput() != b.IsInput() {
			details = append(details, map[bool]string{true: "is an input now", false: "is no input now"}[b.IsInput()])
		}
		m.changed(at, details)
	}
	for b := range m.b.Values() {
		if t, isWeight := b.Initializer(); isWeight && !m.taken[b] {
			m.add(m.at("weight", b), Added, "%s", t.Type())
		}
	}
}

func (c *comparison) tensors(a, b model.Tensor, at *Change) []string {
	if raw.Of(a) == raw.Of(b) && a.Type().String() == b.Type().String() {
		return nil
	}
	details := retyped(a.Type(), b.Type())
	valuesA, indicesA, sparseA := a.Sparse()
	valuesB, indicesB, sparseB := b.Sparse()
	switch {
	case !slices.Equal(a.Dims(), b.Dims()) || sparseA != sparseB:
		return details
	case sparseA:
		if len(c.tensors(indicesA, indicesB, &Change{})) > 0 {
			return append(details, "its sparse indices differ")
		}
		return c.tensors(valuesA, valuesB, at)
	}
	switch d, err := stats.Compare(c.ctx, a, b); {
	case err != nil:
		return append(details, "its values cannot be compared: "+err.Error())
	case d.Count > 0:
		at.Largest = max(at.Largest, d.Largest)
		return append(details, fmt.Sprintf("%s of %s differ, by at most %s", display.Count(d.Count), display.Plural(a.Len(), "value"), display.Approx(d.Largest)))
	}
	return details
}

// attributes leaves what is inside graphs to the caller.
func (c *comparison) attributes(a, b []model.Attribute, at *Change) (details []string) {
	pair(a, b, model.Attribute.Name, func(i, j int) {
		switch {
		case i < 0:
			details = append(details, fmt.Sprintf("gains %s = %s", b[j].Name(), brief(b[j].String())))
		case j < 0:
			details = append(details, fmt.Sprintf("loses %s = %s", a[i].Name(), brief(a[i].String())))
		case len(a[i].Tensors()) > 0 && len(a[i].Tensors()) == len(b[j].Tensors()):
			for k, t := range a[i].Tensors() {
				for _, detail := range c.tensors(t, b[j].Tensors()[k], at) {
					details = append(details, b[j].Name()+": "+detail)
				}
			}
		case !sameAttribute(a[i], b[j]):
			details = append(details, fmt.Sprintf("%s: %s → %s", b[j].Name(), brief(a[i].String()), brief(b[j].String())))
		}
	})
	return details
}

func sameAttribute(a, b model.Attribute) bool {
	x, y := raw.Of(a), raw.Of(b)
	if x.G != nil || len(x.GetGraphs()) > 0 {
		return (y.G != nil) == (x.G != nil) && len(x.GetGraphs()) == len(y.GetGraphs())
	}
	return x == y || proto.Equal(x, y)
}
