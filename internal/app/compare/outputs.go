package compare

import (
	"cmp"
	"slices"
	"strconv"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// An outputPair is a pair of outputs. Its valuePair compares the values that the observer saw, which an engine may compute without
// optimizations. returned compares the values that the engines returned.
type outputPair struct {
	*valuePair
	returned Difference
}

// outputRecords returns a record for each output. An output that was not computed gets a record with an empty shapeKey.
func (r *sideRun) outputRecords() (records []*valueRecord) {
	seen := map[model.Value]bool{}
	for _, port := range r.graph.Outputs() {
		if v, defined := r.graph.Value(port.Name); defined && !seen[v] {
			seen[v], records = true, append(records, cmp.Or(r.records[v], &valueRecord{value: v}))
		}
	}
	return records
}

// pairOutputs goes from the strongest evidence to the weakest. Outputs of the same name always pair, since callers fetch them by name.
func (p *matcher) pairOutputs() {
	inA, inB := p.a.outputRecords(), p.b.outputRecords()
	unpaired := map[string]*valueRecord{}
	for _, a := range inA {
		unpaired[a.value.Name()] = a
	}
	counterparts := map[*valueRecord]*valueRecord{}
	pairBy := func(choose func(b *valueRecord) *valueRecord) {
		for _, b := range inB {
			if counterparts[b] != nil {
				continue
			}
			if a := choose(b); a != nil && unpaired[a.value.Name()] == a {
				counterparts[b] = a
				delete(unpaired, a.value.Name())
			}
		}
		inA = slices.DeleteFunc(inA, func(a *valueRecord) bool { return unpaired[a.value.Name()] == nil })
	}
	first := func(fits func(a *valueRecord) bool) *valueRecord {
		if i := slices.IndexFunc(inA, func(a *valueRecord) bool { return unpaired[a.value.Name()] != nil && fits(a) }); i >= 0 {
			return inA[i]
		}
		return nil
	}
	pairBy(func(b *valueRecord) *valueRecord { return unpaired[b.value.Name()] })
	for _, limit := range []float64{sameDistance, 0.01, 0.1, relatedDistance} {
		pairBy(func(b *valueRecord) *valueRecord {
			return first(func(a *valueRecord) bool { return distance(a, b) <= limit })
		})
	}
	pairBy(func(b *valueRecord) *valueRecord {
		return first(func(a *valueRecord) bool { return a.value == p.matches[b.value] })
	})
	pairBy(func(b *valueRecord) *valueRecord {
		return first(func(a *valueRecord) bool {
			return a.shapeKey == b.shapeKey && a.isFloatOrQuantized() == b.isFloatOrQuantized()
		})
	})
	if len(inA) == 1 && len(inB) == len(counterparts)+1 {
		pairBy(func(*valueRecord) *valueRecord { return inA[0] })
	}
	for _, b := range inB {
		if a := counterparts[b]; a != nil {
			p.outputs = append(p.outputs, &outputPair{valuePair: p.addPair(a, b)})
		} else {
			p.report.OnlyInB = append(p.report.OnlyInB, b.value)
		}
	}
	for _, a := range inA {
		p.report.OnlyInA = append(p.report.OnlyInA, a.value)
	}
}

// pairExtraOutputs pairs an output that only B has with an intermediate value of A, if that is certainly the same value.
func (p *matcher) pairExtraOutputs() {
	var renamed []string
	for _, pair := range p.outputs {
		if pair.A.Name() != pair.B.Name() {
			renamed = append(renamed, strconv.Quote(pair.B.Name())+" with "+strconv.Quote(pair.A.Name()))
		}
	}
	if len(renamed) > 0 {
		p.note("Outputs with different names were paired: %s.", display.List(renamed, 4))
	}
	p.report.OnlyInB = slices.DeleteFunc(p.report.OnlyInB, func(v model.Value) bool {
		pair := p.pairs[v]
		if pair == nil || !pair.isEquivalent || pair.A.Name() != v.Name() {
			return false
		}
		p.note("%q is an output only in %s, and was compared with the value inside %s.", v.Name(), p.b.Name, p.a.Name)
		p.outputs = append(p.outputs, &outputPair{valuePair: pair})
		return true
	})
	slices.SortStableFunc(p.outputs, func(x, y *outputPair) int { return x.B.OutputIndex() - y.B.OutputIndex() })
	p.noteUnpaired(p.report.OnlyInA, p.a, p.b)
	p.noteUnpaired(p.report.OnlyInB, p.b, p.a)
}

func (j *job) noteUnpaired(outputs []model.Value, own, other *sideRun) {
	var names []string
	for _, v := range outputs {
		names = append(names, strconv.Quote(v.Name()))
	}
	if len(names) > 0 {
		j.note("%s has no counterpart for %s of %s: %s.",
			other.Name, display.Plural(len(names), "output"), own.Name, display.List(names, 4))
	}
}

func (j *job) measureOutputs() error {
	j.report.EmptyOutputs = 0 // a quantized model is measured again
	for i, o := range j.outputs {
		t := j.toleranceFor(o.a, o.b)
		if o.returned = j.measureOutput(o.valuePair, &t); i == 0 || t.Rtol > j.report.Tolerance.Rtol {
			j.report.Tolerance = t
		}
	}
	return nil
}

func (j *job) measureOutput(pair *valuePair, t *Tolerance) Difference {
	x, y := raw.Of(j.a.outputs[pair.A.Name()]), raw.Of(j.b.outputs[pair.B.Name()])
	if y == nil {
		return mismatch("no value in %s", j.b.Name)
	} else if x == nil && (pair.A.IsOutput() || pair.a.shapeKey == "") {
		return mismatch("no value in %s", j.a.Name)
	}
	a, paramsA := j.a.decode(pair.A, x)
	b, paramsB := j.b.decode(pair.B, y)
	switch {
	case x == nil:
		a = j.load(pair.a)
	case paramsA != nil && paramsB != nil && paramsA.Elem == paramsB.Elem && paramsA.Elem.IsInteger():
		// A caller gets the integers and not their scale. Different rounding moves an element by one step.
		if a, b = flatten(x), flatten(y); j.Rtol == nil && j.Atol == nil {
			*t = Tolerance{Atol: new(float64(array.FromBool(!j.roundsIdentically)))}
		}
	case pair.a.elem != pair.b.elem && a.shapeKey == b.shapeKey:
		j.note("The output %q is %s in %s and %s in %s.", pair.B.Name(), pair.a.elem, j.a.Name, pair.b.elem, j.b.Name)
	}
	d := measure(j.ctx, a, b, *t)
	if d.Agree && !slices.ContainsFunc(a.parts, func(part *array.Array) bool { return part.Len() > 0 }) {
		j.report.EmptyOutputs++
		j.note("The output %q is empty on both sides, so no element was compared.", pair.B.Name())
	}
	if d.Agree && runner.Measure(j.ctx, y, 1).NaN > 0 {
		j.note("The output %q holds NaN on both sides, in the same places.", pair.B.Name())
	}
	return d
}
