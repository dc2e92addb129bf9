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
