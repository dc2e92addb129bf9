package precision

import (
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

// summaryChunks is the number of chunks into which a large value is divided each time that it is computed.
const summaryChunks = 1024

// valueSummary summarizes the contents of one value over a run.
type valueSummary struct {
	// numbers holds all elements of a model output or a small value, and otherwise the minimum and maximum of each chunk. If a value is
	// computed many times, numbers covers the first times and the last time.
	numbers  []float32
	numEarly int // how many of the numbers come from the first times

	count, notFinite int64
	largest          float64 // the largest finite magnitude

	// isDiscrete marks integers and strings, which are compared for equality. numbers then holds hashes.
	isDiscrete bool
}

// runSummary holds the summaries of one run, keyed by the values of the original model.
type runSummary map[model.Value]*valueSummary

func (s *valueSummary) add(v array.Value, isWhole bool) {
	s.numbers = s.numbers[:s.numEarly]
	hasKeys := containsMaps(v.Type())
	array.Each(v, func(a *array.Array) {
		s.count += int64(a.Len())
		chunkSize := 1
		if !isWhole {
			chunkSize = max(a.Len()/summaryChunks, 1)
		}
		if !a.Elem.IsFloat() {
			if !hasKeys {
				s.addDiscrete(a, chunkSize)
			}
			return
		}
		numbers := array.Data[float32](a.As(model.Float32))
		if s.measure(numbers); chunkSize == 1 {
			s.numbers = append(s.numbers, numbers...)
			return
		}
		for chunk := range slices.Chunk(numbers, chunkSize) {
			low, high, _ := simd.MinMax(chunk)
			s.numbers = append(s.numbers, low, high)
		}
	})
	if s.numEarly < 4*summaryChunks {
		s.numEarly = len(s.numbers)
	}
}

func (s *valueSummary) addDiscrete(a *array.Array, chunkSize int) {
	s.isDiscrete = true
	for i := 0; i < a.Len(); i += chunkSize {
		var data []byte
		if elements := a.Range(i, min(i+chunkSize, a.Len())); a.Elem == model.String {
			data = []byte(strings.Join(array.Data[string](elements), "\x00"))
		} else {
			data = elements.Raw()
		}
		s.numbers = append(s.numbers, float32(crc32.ChecksumIEEE(data)>>8)) // 24 bits fit exactly in a float32
	}
}

func (s *valueSummary) measure(numbers []float32) {
	if sum, _ := simd.Moments(numbers, 0); isFinite(sum) && len(numbers) > 0 {
		low, high, _ := simd.MinMax(numbers)
		s.largest = max(s.largest, float64(-low), float64(high))
		return
	}
	for _, number := range numbers {
		if size := math.Abs(float64(number)); size <= math.MaxFloat32 {
			s.largest = max(s.largest, size)
		} else {
			s.notFinite++
		}
	}
}

// errorFrom returns the largest difference from the reference, relative to the reference's largest magnitude. For a discrete value, it
// returns the fraction that differs. It ignores elements whose magnitude is at least mask in both summaries, and returns 0 if either
// value was not computed.
func (s *valueSummary) errorFrom(reference *valueSummary, mask float64) float64 {
	switch {
	case s == nil || reference == nil:
		return 0
	case s.count != reference.count || len(s.numbers) != len(reference.numbers) || s.notFinite > reference.notFinite:
		return math.Inf(1)
	}
	var worst, largest, differing float64
	for i, number := range s.numbers {
		got, want := float64(number), float64(reference.numbers[i])
		if isFinite(want) && (math.Abs(want) < mask || math.Abs(got) < mask) {
			if worst, largest = max(worst, math.Abs(got-want)), max(largest, math.Abs(want)); got != want {
				differing++
			}
		}
	}
	switch {
	case differing == 0:
		return 0
	case math.IsNaN(worst):
		return math.Inf(1)
	case s.isDiscrete:
		return differing / float64(len(s.numbers))
	}
	return worst / largest
}

func isFinite(number float64) bool { return math.Abs(number) <= math.MaxFloat64 }

func containsMaps(t model.Type) bool {
	return t.Kind == model.MapKind || t.Inner != nil && containsMaps(*t.Inner)
}
