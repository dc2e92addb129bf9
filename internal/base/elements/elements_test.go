package elements_test

import (
	"math"
	"testing"

	"onnxtui/internal/base/elements"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func TestHistogramAndNaNSearch(t *testing.T) {
	tensor := model.NewTensor([]float64{0, math.Inf(1), 1, math.NaN(), 4, 3.9, math.NaN()}, 7)
	Equal(t, Must(elements.Histogram(t.Context(), tensor, 0, 4, 4, nil)), []int64{1, 1, 0, 2})
	Equal(t, Must(elements.NotFinite(t.Context(), tensor, 0, 9, true, nil)), []int64{3, 6})
	Equal(t, Must(elements.NotFinite(t.Context(), tensor, 0, 2, false, nil)), []int64{1, 3})
	Equal(t, Must(elements.NotFinite(t.Context(), tensor, 7, 1, false, nil)), nil)
}

func TestAComplexValueDiffersOnce(t *testing.T) {
	of := func(parts ...float64) model.Tensor {
		return model.NewRawTensor(model.Complex64, Must(model.Float32.Encode(parts)), 2)
	}
	Equal(t, Must(elements.Compare(t.Context(), of(1, 2, 3, 4), of(0, 0, 3, 4))), elements.Difference{Count: 1, Largest: 2})
}
