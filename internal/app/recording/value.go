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

	// Histogram counts an evenly spread sample of the finite elements, in bins from Min to Max. It is all zero if Min equals Max.
	Histogram [Bins]uint16

	// IsMask marks a value whose only huge or infinite numbers come from the model or from an input, such as an attention mask's -inf.
	IsMask bool

	// IsFromConstants marks a value that depends on no input's elements. Its infinities count as intentional, like T5's Log of 0.
	IsFromConstants bool

	// Within is the iteration or the call in which the value was recorded.
	Within []eval.Scope

	// Tensors has one tensor, or those of a sequence or a map. It is nil if they were not kept.
	Tensors []*array.Array
}

// IsBroken reports whether the value holds NaN, or an unintended infinity.
func (v *Value) IsBroken() bool { return v.NaN > 0 || v.Inf > 0 && !v.IsMask && !v.IsFromConstants }

// OverflowsFloat16 reports whether a float32 value that is not a mask has an element that would round to an infinity in float16.
func (v *Value) OverflowsFloat16() bool {
	const next = 1 << 16 // the number that would follow float16's maximum
	return v.Type.Elem == model.Float32 && !v.IsMask && v.Largest() >= (Float16Max+next)/2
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

// histogram samples positions by the golden ratio, since a fixed stride could stay in one column of a matrix.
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
		if fraction := (v/2 - low/2) / (high/2 - low/2); fraction >= 0 && fraction <= 1 {
			counts[min(int(fraction*Bins), Bins-1)]++
		}
	}
	return counts
}
