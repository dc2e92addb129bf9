package compare

import (
	"context"
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// Weights finds the reference model's float weight from which a quantized weight was made.
type Weights struct {
	byName  map[string]model.Value
	byShape map[string][]model.Value
	samples map[weightView]sampledWeight
}

// A weightView is a weight as it is stored, or with its last two axes swapped, as some quantized operators take it.
type weightView struct {
	value        model.Value
	isTransposed bool
}

type sampledWeight struct {
	weightView
	elem   model.Elem
	sample []float32
}

// NewWeights lists the weights and constants of a model, without reading them.
func NewWeights(m *model.Model) *Weights {
	w := &Weights{map[string]model.Value{}, map[string][]model.Value{}, map[weightView]sampledWeight{}}
	for g := range m.Graph().Graphs() {
		for v := range g.Values() {
			if t, isStored := elements.OfValue(v); isStored && t.Elem().IsFloat() && t.Elem().Bits() > 8 {
				shape := array.ShapeOf(t.Dims()).String()
				w.byName[v.Name()], w.byShape[shape] = v, append(w.byShape[shape], v)
			}
		}
	}
	return w
}

// A WeightMatch is how a weight differs from the reference's.
type WeightMatch struct {
	A model.Value
	Difference

	// Factor is the k for which b ≈ k·a, if that scaling explains nearly all of the error. Otherwise Factor is 0.
	Factor float64
}

// Match finds the reference's weight for a dequantized weight, by name or else by cosine similarity.
func (w *Weights) Match(ctx context.Context, name string, numbers *array.Array) (WeightMatch, bool) {
	found, isFound := w.find(ctx, name, numbers)
	if !isFound {
		return WeightMatch{}, false
	}
	return matchOf(ctx, found.value, found.read(ctx), numbers), true
}

func matchOf(ctx context.Context, v model.Value, a, b *array.Array) WeightMatch {
	const minCosine = 0.98
	if a == nil || b == nil {
		return WeightMatch{A: v, Difference: mismatch("unreadable data")}
	}
	m := WeightMatch{A: v, Difference: measure(ctx, flatten(a), flatten(b), Tolerance{})}
	if m.Cosine > minCosine && m.Error > 0 {
		s := accumulate(ctx, flatten(a), flatten(b), Tolerance{})
		if factor := s.ab / s.aa; math.Abs(factor-1) > 0.97*m.Error {
			m.Factor = factor
		}
	}
	return m
}

func (v weightView) read(ctx context.Context) *array.Array {
	a := quant.Constant(ctx, v.value)
	if a == nil || !v.isTransposed {
		return a
	}
	return a.View(a.Shape.Layout().Transposed(lastTwoSwapped(a.Rank())...))
}

func lastTwoSwapped(rank int) []int {
	perm := make([]int, rank)
	for i := range perm {
		perm[i] = i
	}
	slices.Reverse(perm[max(rank-2, 0):])
	return perm
}

func (w *Weights) find(ctx context.Context, name string, numbers *array.Array) (best sampledWeight, found bool) {
	const maxCandidates, minCosine = 512, 0.9
	shapes := map[bool]array.Shape{false: numbers.Shape}
	if numbers.Rank() > 1 {
		shapes[true] = numbers.Shape.Layout().Transposed(lastTwoSwapped(numbers.Rank())...).Shape
	}
	sample, highest := sampleOf(numbers), math.Inf(-1)
	try := func(v model.Value) {
		t, _ := elements.OfValue(v)
		for _, isTransposed := range []bool{false, true} {
			if shape, applies := shapes[isTransposed]; applies && slices.Equal(array.ShapeOf(t.Dims()), shape) {
				candidate := w.sampled(ctx, weightView{v, isTransposed})
				if c := cosine(candidate.sample, sample); candidate.sample != nil && c > highest {
					best, highest, found = candidate, c, true
				}
			}
		}
	}
	for _, prefix := range namePrefixes(name) {
		if v, isNamed := w.byName[prefix]; isNamed && !found {
			try(v)
		}
	}
	if found && (highest > minCosine || !slices.ContainsFunc(sample, func(v float32) bool { return v != 0 })) {
		return best, true
	}
	isNamed, named := found, best
	for _, isTransposed := range []bool{false, true} {
		if list := w.byShape[shapes[isTransposed].String()]; len(sample) >= 8 && len(list) <= maxCandidates {
			for _, v := range list {
				try(v)
			}
		}
	}
	if highest > minCosine {
		return best, true
	}
	return named, isNamed
}

func (w *Weights) sampled(ctx context.Context, v weightView) sampledWeight {
	if _, isKnown := w.samples[v]; !isKnown {
		w.samples[v] = sampledWeight{weightView: v}
		if a := v.read(ctx); a != nil {
			w.samples[v] = sampledWeight{v, a.Elem, sampleOf(a)}
		}
	}
	return w.samples[v]
}

func cosine(a, b []float32) float64 {
	var aa, bb, ab float64
	for i, v := range a {
		x, y := float64(v), float64(b[i])
		aa, bb, ab = aa+x*x, bb+y*y, ab+x*y
	}
	if aa == 0 || bb == 0 {
		return 0
	}
	return ab / math.Sqrt(aa*bb)
}
