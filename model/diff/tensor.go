package diff

import (
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/module"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

func (m *matching) weights() {
	for a := range m.a.Values() {
		old, isWeight := a.Initializer()
		b, kept := m.matches[a]
		if isWeight && !kept {
			m.add(Change{Part: Weight, Name: a.Name(), Module: module.OfWeight(a), Graph: m.b}, Removed, "%s", old.Type())
		}
		if !isWeight || !kept {
			continue
		}
		at := m.changeAt(Weight, b)
		now, _ := b.Initializer()
		m.addIfRenamed(Weight, a, b)
		details := m.tensors(old, now, &at)
		if !a.IsInput() && b.IsInput() {
			details = append(details, "is an input now")
		} else if a.IsInput() && !b.IsInput() {
			details = append(details, "is no longer an input")
		}
		m.addIfChanged(at, details, documentationChanges(a, b))
	}
	for b := range m.b.Values() {
		if t, isWeight := b.Initializer(); isWeight && !m.isMatched[b] {
			m.add(m.changeAt(Weight, b), Added, "%s", t.Type())
		}
	}
}

func (c *comparison) tensors(a, b model.Tensor, at *Change) []string {
	if raw.Of(a) == raw.Of(b) && a.Type().Equal(b.Type()) {
		return nil
	}
	details := typeChanges(a.Type(), b.Type())
	valuesA, indicesA, sparseA := a.Sparse()
	valuesB, indicesB, sparseB := b.Sparse()
	switch {
	case sparseA != sparseB:
		return append(details, "it is sparse in only one model, so its elements are not compared")
	case !slices.Equal(a.Dims(), b.Dims()):
		return details
	case sparseA:
		if len(c.tensors(indicesA, indicesB, &Change{})) > 0 {
			return append(details, "its sparse indices differ")
		}
		return c.tensors(valuesA, valuesB, at)
	}
	d, err := elements.Compare(c.ctx, a, b)
	summary := fmt.Sprintf("%s of %s differ", display.Count(d.Count), display.Plural(a.Len(), "element"))
	switch {
	case err != nil:
		return append(details, "its elements cannot be compared: "+err.Error())
	case math.IsInf(d.Largest, 0):
		at.Largest = d.Largest
		return append(details, summary+", some as NaN or infinity")
	case d.Count > 0 && d.Largest == 0: // strings, or zeros with different signs
		return append(details, summary)
	case d.Count > 0:
		at.Largest = max(at.Largest, d.Largest)
		return append(details, summary+", by at most "+display.Approx(d.Largest))
	}
	return details
}
