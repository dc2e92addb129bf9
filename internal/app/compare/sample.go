package compare

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

const sampleSize = 128

// sampleOf takes the same positions from all arrays of one length. Masked and non-finite elements count as zeros.
func sampleOf(a *array.Array) []float32 {
	const goldenRatio = 0.6180339887498949 // its multiples align with no axis
	if n := a.Len(); n > sampleSize {
		positions := make([]int, sampleSize)
		for i := range positions {
			_, fraction := math.Modf(float64(i+1) * goldenRatio)
			positions[i] = int((float64(i) + fraction) / sampleSize * float64(n))
		}
		taken := array.New(a.Elem, sampleSize)
		taken.Take(a, positions, 1)
		a = taken
	}
	sample := append([]float32{}, array.Data[float32](a.As(model.Float32))...)
	for i, v := range sample {
		if !(v > highestMask && v < 1e30) {
			sample[i] = 0
		}
	}
	return sample
}

// Distances between samples.
const (
	sameDistance    = 1e-5 // only rounding sets them apart
	relatedDistance = 0.7  // unrelated values are at about 1.4, or 1 if they are all positive
	incomparable    = 9    // they cannot be measured
)

// areComparable reports whether two values are float or quantized tensors of one shape.
func areComparable(a, b *valueRecord) bool {
	return a.sample != nil && b.sample != nil && a.shapeKey == b.shapeKey
}

// distance returns |a-b| over the larger of |a| and |b|.
func distance(a, b *valueRecord) float64 {
	if !areComparable(a, b) {
		return incomparable
	}
	var aa, bb, dd float64
	for i, v := range a.sample {
		x, y := float64(v), float64(b.sample[i])
		aa, bb, dd = aa+x*x, bb+y*y, dd+(x-y)*(x-y)
	}
	if dd == 0 {
		return 0
	}
	return math.Sqrt(dd / max(aa, bb))
}

// isDistinctive reports whether a value has at least two distinct elements in its sample. A tensor that is filled with one number cannot be
// identified by its elements.
func (r *valueRecord) isDistinctive() bool {
	return len(r.sample) > 1 && slices.ContainsFunc(r.sample, func(v float32) bool { return v != r.sample[0] })
}

// A fingerprint is equal for a value and its copies.
type fingerprint struct {
	// shapeKey is as in [flatValue]. Only values with the same shapeKey can be measured.
	shapeKey string

	// projection is a linear hash of the sample: nearly equal values have nearly equal projections.
	projection float64
}

func projectionOf(sample []float32) (sum float64) {
	for i, v := range sample {
		sum += float64(v) * (float64(i*i%251) - 125.37)
	}
	return sum
}

// A candidateIndex holds A's values of one shapeKey, and finds the few that may be near another value without trying all.
type candidateIndex struct{ inOrder, projected []*valueRecord }

func byProjection(a, b *valueRecord) int { return cmp.Compare(a.projection, b.projection) }

func newCandidateIndex(records []*valueRecord) candidateIndex {
	return candidateIndex{records, slices.SortedStableFunc(slices.Values(records), byProjection)}
}

// near returns the values at about the same relative position in the model, the nearest first, and those with a similar projection.
func (s candidateIndex) near(b *valueRecord, position float64) (candidates []*valueRecord) {
	const window = 32
	middle := int(position * float64(len(s.inOrder)))
	for i := range 2 * window {
		if at := middle + (i+1)/2*(1-i%2*2); at >= 0 && at < len(s.inOrder) {
			candidates = append(candidates, s.inOrder[at])
		}
	}
	if len(candidates) == len(s.inOrder) {
		return candidates
	}
	at, _ := slices.BinarySearchFunc(s.projected, b, byProjection)
	return append(candidates, s.projected[max(at-window/2, 0):min(at+window/2, len(s.projected))]...)
}

// byShapeKey returns the distinctive outputs of a run's nodes, in order.
func (r *sideRun) byShapeKey() map[string][]*valueRecord {
	lists := map[string][]*valueRecord{}
	for _, n := range r.executed {
		for _, result := range r.resultsOf(n) {
			if result.isDistinctive() {
				lists[result.shapeKey] = append(lists[result.shapeKey], result)
			}
		}
	}
	return lists
}
