package compare

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// A Difference is how far a value is from the reference's. Elements that are NaN, the same infinity or a mask on both sides
// agree, and are left out of the measures.
type Difference struct {
	Agree bool

	// MaxAbs is the largest |a-b|, and SNR is in dB. Equal values have an SNR of +Inf. None of the measures is ever NaN.
	MaxAbs, Cosine, SNR float64

	// Error is |a-b|/|a| in the 2-norm. It is 1 if only a is all zeros, and for strings the square root of the fraction of elements that
	// differ.
	Error float64

	// Mismatch says why Error and MaxAbs are +Inf, as in "shape [1,8], not [1,4]".
	Mismatch string
}

var equal = Difference{Agree: true, Cosine: 1, SNR: math.Inf(1)}

func mismatch(format string, args ...any) Difference {
	return Difference{MaxAbs: math.Inf(1), SNR: math.Inf(-1), Error: math.Inf(1), Mismatch: fmt.Sprintf(format, args...)}
}

// Percent writes a relative error, as in "0.31%", or as a plain ratio, such as "3e-07", if the error is tiny or huge.
func Percent(relative float64) string {
	switch {
	case relative == 0:
		return "0"
	case math.IsInf(relative, 0):
		return "inf"
	case relative < 1e-5 || relative >= 1e4:
		return fmt.Sprintf("%.2g", relative)
	case relative >= 0.995:
		return display.Count(int64(math.Round(100*relative))) + "%"
	}
	return fmt.Sprintf("%.2g%%", 100*relative)
}

// Decibels writes an SNR. It returns "exact" for equal values, and "" for NaN, which stands for an unknown SNR.
func Decibels(snr float64) string {
	switch {
	case math.IsNaN(snr):
		return ""
	case math.IsInf(snr, 1):
		return "exact"
	}
	return fmt.Sprintf("%.0f dB", cmp.Or(math.Round(snr), 0)) // cmp.Or turns -0 into 0
}

// diffSums accumulates a difference. The elements are divided by unit before they are multiplied, so that no product overflows.
type diffSums struct {
	aa, bb, ab, dd, unit        float64
	maxAbs                      float64
	differing, outsideTolerance int // numbers of elements
	nonFinite                   int // on one side only, or of different kinds
	example                     [2]float64
}

func measure(ctx context.Context, a, b flatValue, t Tolerance) Difference {
	if a.shapeKey != b.shapeKey {
		return mismatch("shape %s, not %s", display.Truncate(b.shapeKey, 60), display.Truncate(a.shapeKey, 60))
	}
	if slices.EqualFunc(a.parts, b.parts, isIdentical) {
		return equal
	}
	s := accumulate(ctx, a, b, t)
	if s.nonFinite > 0 {
		return mismatch("%s, not %s, in %s", formatNumber(s.example[1]), formatNumber(s.example[0]), display.Plural(s.nonFinite, "element"))
	}
	if s.differing == 0 {
		return equal
	}
	d := Difference{Agree: s.outsideTolerance == 0, MaxAbs: s.maxAbs, Error: 1}
	if s.aa > 0 {
		d.Error = math.Sqrt(s.dd / s.aa)
	}
	if cosine := s.ab / math.Sqrt(s.aa) / math.Sqrt(s.bb); !math.IsNaN(cosine) {
		d.Cosine = min(max(cosine, -1), 1)
	}
	d.Error = max(d.Error, 1e-300) // what differs must never read as equal
	d.SNR = 0 - 20*math.Log10(d.Error)
	return d
}

func formatNumber(v float64) string {
	if math.IsInf(v, 0) {
		return map[bool]string{true: "inf", false: "-inf"}[v > 0]
	}
	return display.Approx(v)
}

func isIdentical(a, b *array.Array) bool {
	if a.Elem == model.String {
		return b.Elem == model.String && slices.Equal(array.Data[string](a), array.Data[string](b))
	}
	return array.StoredAs(a.Elem) == array.StoredAs(b.Elem) && bytes.Equal(rawBytes(a), rawBytes(b))
}

// accumulate requires a and b to have the same shapeKey.
func accumulate(ctx context.Context, a, b flatValue, t Tolerance) *diffSums {
	unit, magnitudes := 0.0, make([]magnitude, len(a.parts))
	for i, part := range a.parts {
		if part.Elem != model.String {
			magnitudes[i] = magnitudeOf(ctx, part)
			unit = max(unit, magnitudes[i].mean)
		}
	}
	if unit < 1e-300 {
		unit = 1
	}
	for ; ; unit *= 1e100 { // the mean omits outliers, whose squares may overflow
		s := &diffSums{unit: unit}
		for i, x := range a.parts {
			s.add(ctx, x, b.parts[i], magnitudes[i], t)
		}
		if !math.IsInf(s.aa, 0) {
			return s
		}
	}
}

func (s *diffSums) add(ctx context.Context, x, y *array.Array, m magnitude, t Tolerance) {
	if x.Elem == model.String {
		s.addTexts(array.Data[string](x), array.Data[string](y))
		return
	}
	l, from := limits{t.Rtol, t.Rtol * m.mean, m.mask, x.Elem != y.Elem}, 0
	if t.Atol != nil {
		l.atol = *t.Atol
	}
	eachBlock(ctx, func(blocks ...[]float64) {
		to := from + len(blocks[0])
		s.addNumbers(blocks[0], blocks[1], integerDistances(x.Range(from, to), y.Range(from, to)), l)
		from = to
	}, x, y)
}

type limits struct {
	rtol, atol  float64
	mask        float64 // elements up to it are masked
	typesDiffer bool
}

// isMasked reports whether both elements are masked. Another type may use another fill value, such as -65,504 in float16.
func (l limits) isMasked(a, b float64) bool {
	return a <= l.mask && (math.Abs(a-b) <= -1e-3*a && a > math.Inf(-1) || l.typesDiffer && b <= highestMask)
}

// addNumbers takes |x-y| from distances if the elements are integers, which are never masks.
func (s *diffSums) addNumbers(x, y, distances []float64, l limits) {
	perUnit := 1 / s.unit
	for i, a := range x {
		b := y[i]
		d := math.Abs(a - b)
		if distances != nil {
			d = distances[i]
		} else if !(d <= math.MaxFloat64) || a <= l.mask {
			if a == b || math.IsNaN(a) && math.IsNaN(b) || l.isMasked(a, b) {
				continue
			} else if !(d <= math.MaxFloat64) {
				s.nonFinite, s.example = s.nonFinite+1, [2]float64{a, b}
				continue
			}
		}
		if d > 0 {
			s.differing++
		}
		if d > s.maxAbs {
			s.maxAbs = d
		}
		if d > l.atol+l.rtol*math.Abs(a) {
			s.outsideTolerance++
		}
		a, b, d = a*perUnit, b*perUnit, d*perUnit
		s.aa, s.bb, s.ab, s.dd = s.aa+a*a, s.bb+b*b, s.ab+a*b, s.dd+d*d
	}
}

// integerDistances returns |x-y| for each element, or nil unless both arrays hold integers. It subtracts before it converts to float64,
// which cannot tell large integers apart.
func integerDistances(x, y *array.Array) []float64 {
	if !x.Elem.IsInteger() || !y.Elem.IsInteger() {
		return nil
	}
	split := func(a *array.Array, bits int64) (abs uint64, isNegative bool) {
		if bits < 0 && !a.Elem.IsUnsigned() {
			return -uint64(bits), true
		}
		return uint64(bits), false
	}
	distances, others := make([]float64, x.Len()), array.Data[int64](y.As(model.Int64))
	for i, bits := range array.Data[int64](x.As(model.Int64)) {
		a, aIsNegative := split(x, bits)
		b, bIsNegative := split(y, others[i])
		if distances[i] = float64(max(a, b) - min(a, b)); aIsNegative != bIsNegative {
			distances[i] = float64(a) + float64(b)
		}
	}
	return distances
}

func (s *diffSums) addTexts(x, y []string) {
	for i := range x {
		if s.aa, s.bb = s.aa+1, s.bb+1; x[i] == y[i] {
			s.ab++
		} else {
			s.differing, s.outsideTolerance, s.dd, s.maxAbs = s.differing+1, s.outsideTolerance+1, s.dd+1, max(s.maxAbs, 1)
		}
	}
}

// Tensors compares two tensors at the default tolerance for the least precise of the given element types.
func Tensors(ctx context.Context, a, b *array.Array, computedIn ...model.Elem) Difference {
	p := precisionOf(a.Elem)
	for _, elem := range computedIn {
		if a.Elem.IsFloat() {
			p = p.lower(precisionOf(elem))
		}
	}
	return measure(ctx, flatten(a), flatten(b), Tolerance{Rtol: p.rtol})
}
