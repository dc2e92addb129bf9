package recording

import (
	"math"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// Bins is the length of a value's histogram.
const Bins = 12

// A Value is what was recorded of one value.
type Value struct {
	runner.Statistics
	Type  model.Type
	Bytes int64

	// Histogram counts an even sample of the finite elements, from Min to Max. It is all zero if those are equal.
	Histogram [Bins]uint16

	// IsMask marks a value whose only huge or infinite numbers were stored in the model, such as an attention mask's -inf.
	IsMask bool

	// IsFromConstants marks a value that depends on no input's elements. Its infinities are taken to be meant, as is T5's Log of 0.
	IsFromConstants bool

	// Within is the iteration or the call in which the value was recorded.
	Within []eval.Scope

	// Tensors has one tensor, or those of a sequence or a map. It is nil if they were not kept.
	Tensors []*array.Array
}

// IsBroken reports whether the value holds NaN, or an infinity that is not meant.
func (v *Value) IsBroken() bool { return v.NaN > 0 || v.Inf > 0 && !v.IsMask && !v.IsFromConstants }

// OverflowsFloat16 reports whether a float32 value that is no mask has a number that would round to an infinity in float16.
func (v *Value) OverflowsFloat16() bool {
	const next = 1 << 16 // would follow the largest
	return v.Type.Elem == model.Float32 && !v.IsMask && v.Count > 0 && v.Largest() >= (Float16Max+next)/2
}

// Extreme returns the finite number that is furthest from zero.
func (v *Value) Extreme() float64 {
	if v.Max < -v.Min {
		return v.Min
	}
	return v.Max
}

func copyTensors(v array.Value) []*array.Array {
	tensors := []*array.Array{}
	array.Each(v, func(a *array.Array) {
		own := array.New(a.Elem, a.Shape...)
		own.CopyRun(0, a, 0, a.Len())
		tensors = append(tensors, own)
	})
	return tensors
}

// histogram samples by the golden ratio, since a fixed stride would keep to one column of a matrix.
func histogram(a *array.Array, low, high float64) (counts [Bins]uint16) {
	const sampleSize = 1024
	if !(low < high) || !array.IsReal(a.Elem) {
		return counts
	}
	if a.Len() > sampleSize {
		indexes := make([]int, sampleSize)
		for i := range indexes {
			_, fraction := math.Modf(float64(i) * math.Phi)
			indexes[i] = int(fraction * float64(a.Len()))
		}
		sample := array.New(a.Elem, sampleSize)
		sample.Take(a, indexes, 1)
		a = sample
	}
	for _, v := range array.Data[float64](a.As(model.Float64)) {
		if share := (v/2 - low/2) / (high/2 - low/2); share >= 0 && share <= 1 {
			counts[min(int(share*Bins), Bins-1)]++
		}
	}
	return counts
}
