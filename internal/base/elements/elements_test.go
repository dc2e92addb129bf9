package elements_test

import (
	"math"
	"testing"

	"google.golang.org/protobuf/proto"

	"onnxtui/codec"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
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

type countingSource struct {
	raw.Source
	bytes int
}

func (s *countingSource) ReadAt(p []byte, offset int64) (int, error) {
	s.bytes += len(p)
	return s.Source.ReadAt(p, offset)
}

func TestTheEndOfAnInlineWeightIsReadOnItsOwn(t *testing.T) {
	const size = 100_000
	floats, doubles := make([]float32, size), make([]float64, size)
	floats[size-1], doubles[size-1] = 7, 7
	for _, w := range []*onnxpb.TensorProto{
		{DataType: new(int32(model.Float64)), RawData: Must(model.Float64.Encode(doubles))},
		{DataType: new(int32(model.Float32)), FloatData: floats},
		{DataType: new(int32(model.Float64)), DoubleData: doubles},
	} {
		w.Dims = []int64{size}
		graph := &onnxpb.GraphProto{Initializer: []*onnxpb.TensorProto{w}}
		m := Must(codec.Unmarshal(Must(proto.Marshal(&onnxpb.ModelProto{Graph: graph}))))
		source := &countingSource{Source: raw.Of(m).Source}
		raw.Of(m).Source = source
		got := Must(elements.Gather(t.Context(), m.Graph().Initializers()[0], []int64{size - 1, size - 2}))
		Equal(t, got, []elements.Element{{Value: 7, Text: "7"}, {Text: "0"}})
		if source.bytes == 0 || source.bytes > 100 {
			t.Errorf("%d bytes were read for two values", source.bytes)
		}
		_, err := elements.Gather(t.Context(), m.Graph().Initializers()[0], []int64{size})
		Refused(t, err, "less data")
	}
}

func TestNaNsAreEqualWhateverTheirSign(t *testing.T) {
	a := model.NewTensor([]float64{math.NaN(), 0}, 2)
	b := model.NewTensor([]float64{math.Copysign(math.NaN(), -1), math.Copysign(0, -1)}, 2)
	Equal(t, Must(elements.Compare(t.Context(), a, b)), elements.Difference{Count: 1}) // only the zeros differ
}
