package stats_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/x448/float16"
	"pgregory.net/rapid"

	"onnxtui/codec"
	"onnxtui/internal/base/elements"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/stats"
)

// naiveStats computes the statistics in the obvious way.
func naiveStats(values []float64) (s stats.Stats) {
	var finite []float64
	for _, v := range values {
		half := float16.Fromfloat32(float32(v))
		switch {
		case math.IsNaN(v):
			s.NaN++
		case math.IsInf(v, 0):
			s.Inf++
		case v == 0:
			s.Zeros++
		case half.IsInf(0):
			s.Overflow++
		case half.Float32() == 0:
			s.Vanish++
		}
		if v-v == 0 {
			finite, s.Mean = append(finite, v), s.Mean+v
		}
	}
	if s.Finite = int64(len(finite)); s.Finite == 0 {
		return s
	}
	s.Min, s.Max, s.Mean = slices.Min(finite), slices.Max(finite), s.Mean/float64(s.Finite)
	for _, v := range finite {
		s.Std += (v - s.Mean) * (v - s.Mean)
	}
	s.Std = math.Sqrt(s.Std / float64(s.Finite))
	return s
}

func agree(t T, got stats.Stats, elem model.Elem, values []float64) {
	t.Helper()
	want := naiveStats(values)
	if elem.IsInteger() && len(values) > 0 {
		want.ExactMin, want.ExactMax = strconv.Itoa(int(want.Min)), strconv.Itoa(int(want.Max))
	}
	scale := max(-want.Min, want.Max)
	isClose := math.Abs(got.Mean-want.Mean) <= 1e-9*scale && math.Abs(got.Std-want.Std) <= 1e-7*want.Std+1e-15*scale
	if want.Finite == 0 && math.IsNaN(got.Min+got.Mean) || isClose {
		got.Mean, got.Std = want.Mean, want.Std
	}
	if want.Finite == 0 {
		got.Min, got.Max = 0, 0
	}
	Equal(t, got, want)
}

func TestEveryWayOfScanningAgreesWithThePlainOne(t *testing.T) {
	for _, elem := range []model.Elem{
		model.Float32, model.Float16, model.BFloat16, model.Float8E4M3FN, model.Int8, model.Int4, model.Uint2, model.Int16,
	} {
		for _, size := range []int{0, 4, 4000, 700_004} {
			data := make([]byte, size)
			Must(rand.NewChaCha8([32]byte{}).Read(data))
			tensor := model.NewRawTensor(elem, data, max(int64(size*8/elem.Bits())-1, 0))
			agree(t, stats.Of(t.Context(), tensor, nil), elem, Must(tensor.Floats(math.MaxInt)))
		}
	}
}

func TestTheLimitsOfFloat16AndASmallSpreadOnALargeMean(t *testing.T) {
	edges := []float32{65519.996, 65520, -65520, 0x1p-25, 0x1.000002p-25, 0, 1e7, 1e7 + 1, float32(math.NaN()), float32(math.Inf(-1))}
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOf(rapid.SampledFrom(edges)).Draw(t, "values")
		tensor := model.NewTensor(values, int64(len(values)))
		agree(t, stats.Of(context.Background(), tensor, nil), model.Float32, Must(tensor.Floats(math.MaxInt)))
	})
}

func TestElementsAreFoundWhereTheyAre(t *testing.T) {
	for _, name := range []string{"every_element_type.onnx", "sparse_initializer.onnx"} {
		for _, tensor := range Must(codec.Load(Path(name))).Graph().Initializers() {
			if tensor.Elem() == model.String || tensor.Elem().IsComplex() || tensor.Len() == 0 {
				continue
			}
			var dense []float64
			OK(t, elements.Dense(t.Context(), tensor, nil, func(part model.Tensor) error {
				dense = append(dense, Must(part.Floats(math.MaxInt))...)
				return nil
			}))
			agree(t, stats.Of(t.Context(), tensor, nil), tensor.Elem(), dense)
			indexes := []int64{tensor.Len() - 1, 0, tensor.Len() / 2, 0}
			for i, e := range Must(elements.Gather(t.Context(), tensor, indexes)) {
				Equal(t, math.Float64bits(e.Value), math.Float64bits(dense[indexes[i]]))
			}
		}
	}
}

func TestMissingDataIsAnError(t *testing.T) {
	Refused(t, stats.Of(t.Context(), model.NewRawTensor(model.Float32, make([]byte, 8), 1<<40), nil).Err, "less data")
}
