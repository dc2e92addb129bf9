package model_test

import (
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// Each number is just above a tie, by less than float32 can hold.
func TestAFloat64IsRoundedOnce(t *testing.T) {
	Equal(t, Must(model.Float16.Encode([]float64{1 + 0x1p-11 + 0x1p-30})), []byte{0x01, 0x3c})
	Equal(t, Must(model.BFloat16.Encode([]float64{1 + 0x1p-8 + 0x1p-30})), []byte{0x81, 0x3f})
}
