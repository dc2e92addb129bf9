package transform_test

import (
	"strings"
	"testing"

	"onnxtui/internal/app/feed"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// outputAt runs a model at some sizes of its dims, and returns its output y.
func outputAt(t *testing.T, m *model.Model, dims map[string]int64) model.Tensor {
	t.Helper()
	outputs, err := eval.Run(t.Context(), m, Must(feed.Options{Dims: dims}.Build(t.Context(), m)).Values())
	OK(t, err)
	y, _ := outputs["y"].Tensor()
	return y
}

func TestAConvertedSoftmaxTakesAnEmptyInput(t *testing.T) {
	for _, c := range []struct {
		past    string
		isNoted bool
	}{{"past", true}, {"?", true}, {"length", false}} {
		result := Must(convertTo(Sketch("opset ai.onnx 11; input x f32[2,3,"+c.past+"]; y = Softmax x axis=1; output y"), 13))
		Equal(t, strings.Contains(strings.Join(result.Notes, ""), "has no allowzero"), c.isNoted)
	}
	m := Sketch("opset ai.onnx 11; input x f32[2,3,4]; weight at i64[1] 2; e = Slice x at at at; y = Softmax e axis=1; output y")
	for _, version := range []int64{13, 14} {
		Equal(t, outputAt(t, Must(convertTo(m, version)).Model, nil).Type().String(), outputAt(t, m, nil).Type().String())
	}
}

func TestAConvertedEinsumBroadcastsAContractedDim(t *testing.T) {
	for _, shapes := range [][2]string{{"2,m", "k,2"}, {"2,k", "m,2"}, {"2,m", "3,2"}, {"2,3", "m,2"}} {
		m := withOutputTypes("input a i32[" + shapes[0] + "]; input b i32[" + shapes[1] + "]; y = Einsum a b equation=ij,jk->ik; output y")
		for _, version := range []int64{9, 11} {
			after := Must(convertTo(m, version)).Model
			for _, size := range []int64{1, 3} {
				dims := map[string]int64{"m": size}
				if strings.Contains(shapes[0]+shapes[1], "k") {
					dims["k"] = 3
				}
				Equal(t, Must(outputAt(t, after, dims).Ints(4)), Must(outputAt(t, m, dims).Ints(4)))
			}
		}
	}
	m := Sketch("input a f32[2,k]; input b f32[k,2]; y = Einsum a b equation=ij,jk->ik; output y")
	Equal(t, operatorsOf(Must(convertTo(m, 11)).Model), "MatMul")
}

func TestAConvertedPowerOfInt64IsExactOrNoted(t *testing.T) {
	const base = 1<<20 + 1
	powerOf := func(exponent string) *model.Model {
		return Sketch("weight x i64[1] 1048577; weight k i64[] " + exponent + "; y = Pow x k; output y")
	}
	for exponent, want := range map[string]int64{"2": base * base, "3": base * base * base} {
		result := Must(convertTo(powerOf(exponent), 11))
		Equal(t, Must(outputAt(t, result.Model, nil).Ints(1))[0], want)
		Equal(t, strings.Contains(strings.Join(result.Notes, ""), "2^53"), false)
	}
	Equal(t, strings.Contains(strings.Join(Must(convertTo(powerOf("5"), 11)).Notes, ""), "2^53"), true)
}
