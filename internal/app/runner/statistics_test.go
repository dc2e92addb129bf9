package runner_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/stats"
)

func TestAValueHasTheStatisticsOfAnEqualWeight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		elems := []model.Elem{model.Float32, model.Float32, model.Float16, model.Float64, model.Int8, model.Int64, model.Bool}
		elem := rapid.SampledFrom(elems).Draw(t, "elem")
		numbers := make([]float64, rapid.SampledFrom([]int{1, 2, 7, 33, 4095, 4097, 70_001}).Draw(t, "length"))
		mean := rapid.SampledFrom([]float64{0, -3, 1e4}).Draw(t, "mean")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for i := range numbers {
			numbers[i] = mean + 10*random.NormFloat64()
		}
		unusual := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 3e38, 1e-40}
		for _, v := range rapid.SliceOfN(rapid.SampledFrom(unusual), 0, 3).Draw(t, "unusual") {
			numbers[random.IntN(len(numbers))] = v
		}
		a := array.Of(numbers, len(numbers)).As(elem)
		got, want := runner.Measure(t.Context(), a, 3), stats.Of(t.Context(), a.Tensor(), nil)
		Equal(t, []int64{got.Count, got.Zeros, got.NaN, got.Inf}, []int64{want.Finite, want.Zeros, want.NaN, want.Inf})
		if want.Finite == 0 {
			return
		}
		Equal(t, []float64{got.Min, got.Max}, []float64{want.Min, want.Max})
		slack := 1e-5*want.Std + 1e-12*math.Abs(want.Mean)
		if agree := math.Abs(got.Mean-want.Mean) <= slack && math.Abs(got.Std()-want.Std) <= slack; !agree {
			t.Fatalf("the mean is %g and the spread %g; want %g and %g", got.Mean, got.Std(), want.Mean, want.Std)
		}
	})
}
