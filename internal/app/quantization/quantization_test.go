package quantization_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"onnxtui/internal/app/quantization"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// ramp returns the input x, with 100 numbers in even steps.
func ramp(low, high float32) map[string]eval.Value {
	x := make([]float32, 100)
	for i := range x {
		x[i] = low + (high-low)*float32(i)/99
	}
	return map[string]eval.Value{"x": eval.ValueOf(array.Of(x, 50, 2))}
}

func quantizer(scale, zero string) *model.Model {
	return Sketch("input x f32[50,2]; output y; weight s f32[] " + scale + "; weight z u8[] " + zero +
		"; q = QuantizeLinear x s z name=quantize; y = DequantizeLinear q s z")
}

func TestARowDescribesItsTensor(t *testing.T) {
	m := quantizer("0.5", "100")
	row := analysed(t, m, nil, ramp(-9, 90))[0]
	Equal(t, math.IsNaN(row.SNR), true)
	q, _ := m.Graph().Value("q")
	s, _ := m.Graph().Value("s")
	row.SNR = 0
	// 78 to 90 lie beyond 77.5, and share the last level.
	Equal(t, row, quantization.Tensor{
		Value: q, Node: m.Graph().Node(0), Elem: model.Uint8, Scales: 1, Scale: 0.5, ZeroPoint: 100, ScaleValue: s, Low: -50, High: 77.5,
		Min: -9, Max: 90, Clipped: 0.13, LevelsUsed: 88, Levels: 256, Warning: "13% of the elements are clipped",
	})
}

func TestWarningsAboutAnActivation(t *testing.T) {
	for _, c := range []struct{ name, scale, zero, warning string }{
		{"fitting", "0.1", "128", ""},
		{"a folded Relu", "0.04", "0", ""},
		{"a folded Relu6", "0.023529412", "0", ""},
		{"too large", "4", "128", "scale too large: only 5 of 256 levels are used"},
		{"too small", "0.0025", "128", "scale too small: 96% of the elements are clipped"},
		{"far too large", "100", "128", "all elements are 0; the scale may be far too large"},
		{"zero", "0", "128", "its scale is 0"},
		{"not a number", "NaN", "128", "its scale is not finite"},
	} {
		Equal(t, []string{c.name, analysed(t, quantizer(c.scale, c.zero), nil, ramp(-9, 9))[0].Warning}, []string{c.name, c.warning})
	}
}

const layer = `input x f32[50,2]; output y; weight w_quantized i8[2,2] 127 -60 40 100; weight ws f32[2] 0.005 0.007; weight wz i8[2]
	weight xs f32[] 0.01; weight xz u8[] 128; weight ys f32[] 0.01; weight yz u8[] 128
	xq = QuantizeLinear x xs xz; yq = QLinearMatMul xq xs xz w_quantized ws wz ys yz; y = DequantizeLinear yq ys yz`

func TestAWrongScaleRanksAboveWhatItSpoils(t *testing.T) {
	float := Sketch("input x f32[50,2]; output y; weight w f32[2,2] 0.635 -0.42 0.2 0.701; y = MatMul x w")
	for _, reference := range []*model.Model{nil, float} {
		for _, row := range analysed(t, Sketch(layer), reference, ramp(-1, 1)) {
			Equal(t, []any{row.Warning, row.IsWeight, row.SNR > 30}, []any{"", row.Scales == 2, reference != nil})
		}
		for _, scale := range []string{"xs", "ws", "ys"} {
			for factor, word := range map[float64]string{40: "too large", 0.025: "too small"} {
				rows := analysed(t, Scaled(Sketch(layer), scale, factor), reference, ramp(-1, 1))
				Equal(t, rows[0].ScaleValue.Name(), scale)
				Contains(t, rows[0].Warning, word)
				if next := rows[1].Warning; next != "" {
					Contains(t, next, "this may come from", rows[0].Value.Name())
				}
			}
		}
	}
}

func TestAFailureKeepsTheRowsBeforeIt(t *testing.T) {
	broken := Sketch(strings.Replace(layer, "yq = QLinearMatMul xq", "bad = Reshape xq xs; yq = QLinearMatMul bad", 1))
	rows, err := quantization.Options{}.Run(t.Context(), broken, ramp(-1, 1))
	_, failed := errors.AsType[*eval.Failure](err)
	Equal(t, []any{failed, len(rows)}, []any{true, 2})
}
