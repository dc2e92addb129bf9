package quant_test

import (
	"testing"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/quant"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/eval"
)

// Each model's output is its weight q as real numbers, so the engine is the reference.
func TestDecodingAgreesWithTheEngine(t *testing.T) {
	const six = "weight q i8[2,3] 1 -2 3 4 5 -6; "
	const identity = "opset com.microsoft 1; weight z f32[16,16]; x = EyeLike z; y = Transpose p; "
	const nibbles = "weight q u8[2,1,8] 1 35 69 103 137 171 205 239 16 50 84 118 152 186 220 254; weight s f32[2] 0.5 2; "
	for name, text := range map[string]string{
		"one scale":       six + "weight s f32[] 0.5; weight z i8[] 2; y = DequantizeLinear q s z",
		"the first axis":  six + "weight s f32[2] 0.5 2; weight z i8[2] 1 -1; y = DequantizeLinear q s z axis=0",
		"the last axis":   six + "weight s f32[3] 0.5 2 4; y = DequantizeLinear q s axis=-1",
		"blocks":          six + "weight s f32[2,2] 1 2 4 8; y = DequantizeLinear q s axis=1 block_size=2",
		"blocks of rows":  six + "weight s f32[1,3] 1 2 4; y = DequantizeLinear q s axis=0 block_size=2",
		"a Constant":      six + "s = Constant value_float=0.25; y = DequantizeLinear q s",
		"moved first":     six + "weight s f32[] 0.5; m = Identity q; y = DequantizeLinear m s",
		"MatMulNBits":     identity + nibbles + "p = com.microsoft.MatMulNBits x q s K=16 N=2 bits=4 block_size=16",
		"its zero points": identity + nibbles + "weight o u8[2] 3 9; p = com.microsoft.MatMulNBits x q s o K=16 N=2 bits=4 block_size=16",
		"GatherBlockQuantized": `opset com.microsoft 1; weight q u8[2,8] 1 35 69 103 137 171 205 239 16 50 84 118 152 186 220 254
			weight s f32[2,1] 0.5 2; weight i i64[2] 0 1; y = com.microsoft.GatherBlockQuantized q i s block_size=16`,
	} {
		t.Run(name, func(t *testing.T) {
			m := Sketch("opset ai.onnx 21; output y; " + text)
			q, _ := m.Graph().Value("q")
			codes, grid := quant.NewDecoder(t.Context(), m.Graph()).Decode(q, quant.Constant(t.Context(), q))
			want := raw.Of(Must(eval.Run(t.Context(), m, nil))["y"]).(*array.Array)
			Equal(t, grid.Dequantize(codes), want)
			Equal(t, grid.Quantize(want), codes)
		})
	}
}

func TestScalesThatDoNotFitGiveNoGrid(t *testing.T) {
	for _, text := range []string{
		"weight s f32[2]; y = DequantizeLinear q s axis=1", "weight s f32[3]; y = DequantizeLinear q s axis=7",
		"weight s f32[3]; weight z u8[2]; y = DequantizeLinear q s z", "weight s f32[0]; y = DequantizeLinear q s",
		"input s f32[]; y = DequantizeLinear q s", "y = DequantizeLinear q", "weight s f32[2,2]; y = DequantizeLinear q s block_size=-2",
		"weight s f32[2]; y = com.microsoft.MatMulNBits q q s K=-16 N=2 bits=4 block_size=16",
		"weight s f32[2]; y = com.microsoft.MatMulNBits q q s K=99999999999999 N=99999999999 bits=3",
		"weight s f32[2]; y = com.microsoft.MatMulNBits q q s K=99999999999999 N=2",
	} {
		g := Sketch("weight q u8[2,3]; " + text).Graph()
		q, _ := g.Value("q")
		if _, grid := quant.NewDecoder(t.Context(), g).Decode(q, quant.Constant(t.Context(), q)); grid != nil {
			t.Errorf("%s: %+v", text, grid)
		}
	}
}
