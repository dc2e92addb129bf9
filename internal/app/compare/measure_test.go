package compare

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func vector[T array.Element](elements ...T) *array.Array { return array.Of(elements, len(elements)) }

func TestMeasuresFollowTheirDefinitions(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		a := rapid.SliceOfN(rapid.Float64Range(1, 100), 1, 20).Draw(r, "a")
		b := rapid.SliceOfN(rapid.Float64Range(-100, -1), len(a), len(a)).Draw(r, "b")
		rtol, atol := rapid.Float64Range(0, 50).Draw(r, "rtol"), rapid.Float64Range(0, 100).Draw(r, "atol")
		var aa, bb, ab, dd, largest float64
		agree := true
		for i := range a {
			d := a[i] - b[i]
			aa, bb, ab, dd, largest = aa+a[i]*a[i], bb+b[i]*b[i], ab+a[i]*b[i], dd+d*d, max(largest, d)
			agree = agree && d <= atol+rtol*a[i]
		}
		d := measure(t.Context(), flatten(vector(a...)), flatten(vector(b...)), Tolerance{Rtol: rtol, Atol: &atol})
		Equal(r, []any{d.Agree, d.MaxAbs}, []any{agree, largest})
		if math.Abs(d.Error-math.Sqrt(dd/aa))+math.Abs(d.Cosine-ab/math.Sqrt(aa*bb))+math.Abs(d.SNR-10*math.Log10(aa/dd)) > 1e-9 {
			r.Fatalf("%+v", d)
		}
	})
}

func TestMeasuresOfOddValues(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	scores := func(mask, last float64) *array.Array { return vector(3, mask, mask, last).As(model.Float32) }
	sequence := func(items ...array.Value) array.Value { return array.Sequence{Items: items} }
	for name, c := range map[string]struct {
		a, b  array.Value
		agree bool
		error float64
	}{
		"a mask of -inf":          {scores(-inf, 4), scores(-inf, 5), false, 0.2},
		"a mask of the lowest":    {scores(-math.MaxFloat32, 4), scores(-math.MaxFloat32, 5), false, 0.2},
		"a mask of -10,000":       {scores(-1e4, 4), scores(-1e4, 5), false, 0.2},
		"a mask in float16":       {scores(-math.MaxFloat32, 4), scores(-65504, 4).As(model.Float16), true, 0},
		"a mask on one side":      {scores(-inf, 4), scores(0, 4), false, inf},
		"large and no mask":       {vector(-3e4, -4e4), vector(-3e4, -5e4), false, 0.2},
		"NaN on both sides":       {vector(nan, 1), vector(-nan, 1), true, 0},
		"NaN on one side":         {vector(1.0, 1), vector(nan, 1), false, inf},
		"opposite infinities":     {vector(inf), vector(-inf), false, inf},
		"tiny":                    {vector(3e-20, 4e-20), vector(3e-20, 5e-20), false, 0.2},
		"huge":                    {vector(3e200, 4e200), vector(3e200, 5e200), false, 0.2},
		"one huge outlier":        {vector(1, 1, 4e200), vector(1, 1, 5e200), false, 0.25},
		"zeros":                   {vector(0.0), vector(1e-9), false, 1},
		"signed zeros":            {vector(0.0), vector(math.Copysign(0, -1)), true, 0},
		"empty":                   {vector[float32](), vector[float64](), true, 0},
		"two integer types":       {vector[int64](1, 2), vector[int32](1, 2), true, 0},
		"shapes":                  {vector(1.0, 2), vector(1.0, 2).Reshaped(1, 2), false, inf},
		"strings":                 {vector("a", "b", "c", "d"), vector("a", "b", "c", "e"), false, 0.5},
		"strings against numbers": {vector("1"), vector(1.0), false, inf},
		"complex":                 {vector(3 + 4i), vector[complex64](3 + 5i), false, 0.2},
		"sequences":               {sequence(vector(3.0), vector(4.0)), sequence(vector(3.0), vector(5.0)), false, 0.2},
		"lengths of sequences":    {sequence(vector(3.0)), sequence(), false, inf},
		"an empty optional":       {array.Optional{}, array.Optional{Value: vector(1.0)}, false, inf},
		"maps in other orders": {
			array.Map{Keys: vector("a", "b"), Values: vector(1.0, 2)}, array.Map{Keys: vector("b", "a"), Values: vector(2.0, 1)}, true, 0,
		},
		"the keys of maps": {
			array.Map{Keys: vector[int64](100_000), Values: vector(1.0)},
			array.Map{Keys: vector[int64](100_001), Values: vector(1.0)}, false, inf,
		},
	} {
		d := measure(t.Context(), flatten(c.a), flatten(c.b), Tolerance{Rtol: float32Rtol})
		if d.Agree != c.agree || d.Error != c.error && !(math.Abs(d.Error-c.error) < 1e-6) || math.IsNaN(d.Cosine+d.MaxAbs) ||
			math.IsNaN(d.SNR) {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestLargeIntegersAreComparedExactly(t *testing.T) {
	for name, c := range map[string]struct {
		a, b         *array.Array
		atol, maxAbs float64
	}{
		"neighbours":                  {vector[int64](1 << 60), vector[int64](1<<60 + 1), 0, 1},
		"the largest uint64":          {vector[uint64](math.MaxUint64), vector[uint64](math.MaxUint64 - 1), 0, 1},
		"beyond atol":                 {vector[int64](1 << 62), vector[int64](1<<62 + 100), 5, 100},
		"within atol":                 {vector[int64](1<<62 + 511), vector[int64](1<<62 + 513), 5, 2},
		"far apart":                   {vector[int64](math.MinInt64), vector[int64](math.MaxInt64), 0, 1 << 64},
		"the same bits in two types":  {vector[int64](-1), vector[uint64](math.MaxUint64), 0, 1 << 64},
		"like a mask":                 {vector[int32](1, -10_000), vector[int32](1, -10_005), 0, 5},
		"small and of opposite signs": {vector[int64](-2), vector[int32](3), 0, 5},
	} {
		a, b, tolerance := flatten(c.a), flatten(c.b), Tolerance{Atol: &c.atol}
		d, differing := measure(t.Context(), a, b, tolerance), accumulate(t.Context(), a, b, tolerance).differing
		if d.Agree != (c.maxAbs <= c.atol) || d.MaxAbs != c.maxAbs || differing != 1 {
			t.Errorf("%s: %+v, and %d differ", name, d, differing)
		}
	}
}

func TestStringsAreNotIdenticalToNumbers(t *testing.T) {
	Equal(t, isIdentical(vector("1"), vector(1.0)), false)
}
