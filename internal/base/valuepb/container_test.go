package valuepb_test

import (
	"testing"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/valuepb"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func TestATensorIsNotReadAsAnEmptyContainer(t *testing.T) {
	file := Must(valuepb.Marshal("x", array.Of([]float32{1, 2}, 2)))
	for _, kind := range []model.Kind{model.SequenceKind, model.OptionalKind} {
		_, _, err := valuepb.Unmarshal(t.Context(), file, model.Type{Kind: kind, Inner: new(model.TensorOf(model.Float32))})
		Refused(t, err, "does not hold")
	}
}

func TestAMapWithKeysButNoValuesIsRefused(t *testing.T) {
	file := []byte{0x10, 7, 0x18, 5, 0x2a, 0} // int64 keys, the key 5, and an empty list of values
	declared := model.Type{Kind: model.MapKind, Elem: model.Int64, Inner: new(model.TensorOf(model.Float32))}
	_, _, err := valuepb.Unmarshal(t.Context(), file, declared)
	Refused(t, err, "one scalar for each key")
}
