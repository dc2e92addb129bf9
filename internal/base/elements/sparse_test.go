package elements_test

import (
	"testing"

	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

func TestDenseRefusesARepeatedSparseIndex(t *testing.T) {
	m := model.FromProto(&onnxpb.ModelProto{Graph: &onnxpb.GraphProto{SparseInitializer: []*onnxpb.SparseTensorProto{{
		Values: raw.Of(model.NewTensor([]float32{1, 2}, 2)), Indices: raw.Of(model.NewTensor([]int64{2, 2}, 2)), Dims: []int64{3},
	}}}})
	err := elements.Dense(t.Context(), m.Graph().Initializers()[0], nil, func(model.Tensor) error { return nil })
	Refused(t, err, "sparse indices")
}

func TestSparseCoordinatesMustEachLieInTheirAxis(t *testing.T) {
	flatten := func(coordinates ...int64) ([]int64, error) {
		m := model.FromProto(&onnxpb.ModelProto{Graph: &onnxpb.GraphProto{SparseInitializer: []*onnxpb.SparseTensorProto{{
			Values:  raw.Of(model.NewTensor([]float32{1}, 1)),
			Indices: raw.Of(model.NewTensor(coordinates, 1, int64(len(coordinates)))), Dims: []int64{4, 4},
		}}}})
		return elements.SparseIndexes(m.Graph().Initializers()[0])
	}
	Equal(t, Must(flatten(1, 3)), []int64{7})
	for _, coordinates := range [][]int64{{0, 5}, {2, -1}, {1 << 62, 1}, {2}} {
		_, err := flatten(coordinates...)
		Refused(t, err, "sparse indices")
	}
}
