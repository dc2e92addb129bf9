package minifloat

import (
	"math"
	"slices"
	"testing"

	"onnxtui/model/onnxpb"
)

func allFormats() map[onnxpb.TensorProto_DataType]*Format {
	all := map[onnxpb.TensorProto_DataType]*Format{}
	for elem, f := range formats {
		if f != nil {
			all[onnxpb.TensorProto_DataType(elem)] = f
		}
	}
	return all
}

func TestEveryNumberEncodesToItsPattern(t *testing.T) {
	for elem, f := range allFormats() {
		patterns := 1 << 8
		if f.specials != powersOfTwo {
			patterns = len(f.Values())
		}
		for bits, v := range f.Values()[:patterns] {
			got := f.Encode(float64(v))
			if isNaN := math.IsNaN(float64(v)); isNaN != math.IsNaN(float64(f.Values()[got])) || !isNaN && int(got) != bits {
				t.Fatalf("%s: %#x is %g, which encodes to %#x", elem, bits, v, got)
			}
		}
	}
}

// Rounding through float32 would lose the nudge, and so treat these as ties.
func TestNumbersBesideATieRoundOnce(t *testing.T) {
	for elem, f := range allFormats() {
		values := slices.DeleteFunc(slices.Clone(f.Values()[:f.signBit()]), func(v float32) bool { return !(float64(v) <= f.Max) })
		for i := range len(values) - 1 {
			low, high := float64(values[i]), float64(values[i+1])
			tie, even := (low+high)/2, []float64{low, high}[i%2]
			if f.specials == powersOfTwo {
				even = high
			}
			for v, want := range map[float64]float64{math.Nextafter(tie, 0): low, tie: even, math.Nextafter(tie, high): high} {
				if got := f.Round(v); got != want {
					t.Fatalf("%s rounds %x to %g, want %g", elem, v, got, want)
				}
			}
		}
	}
}

func TestNumbersBeyondTheRange(t *testing.T) {
	for _, c := range []struct {
		elem onnxpb.TensorProto_DataType
		v    float64
		want uint16
	}{
		{onnxpb.TensorProto_FLOAT16, 65519.99, 0x7bff},
		{onnxpb.TensorProto_FLOAT16, -65520, 0xfc00},
		{onnxpb.TensorProto_BFLOAT16, 1e300, 0x7f80},
		{onnxpb.TensorProto_FLOAT8E4M3FN, 464, 0x7e},
		{onnxpb.TensorProto_FLOAT8E4M3FN, 465, 0x7f},
		{onnxpb.TensorProto_FLOAT8E5M2FNUZ, math.Inf(1), 0x80},
		{onnxpb.TensorProto_FLOAT8E4M3FNUZ, -1e-9, 0},
		{onnxpb.TensorProto_FLOAT4E2M1, -100, 0xf},
		{onnxpb.TensorProto_FLOAT8E8M0, 0, 0},
	} {
		if got := Of(c.elem).Encode(c.v); got != c.want {
			t.Errorf("%s encodes %g as %#x, want %#x", c.elem, c.v, got, c.want)
		}
	}
}
