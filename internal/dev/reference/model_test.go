package reference_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

type helper struct {
	rank  int
	apply func(b *model.Builder, x model.Wire) model.Wire
}

func counting(b *model.Builder, name string, from float32, dims ...int64) model.Wire {
	values := make([]float32, model.NewRawTensor(model.Float32, nil, dims...).Len())
	for i := range values {
		values[i] = from + float32(i)
	}
	return b.Initializer(name, model.NewTensor(values, dims...))
}

func unary(rank int, apply func(model.Wire) model.Wire) helper {
	return helper{rank, func(_ *model.Builder, x model.Wire) model.Wire { return apply(x) }}
}

var helpers = map[string]helper{
	"MatMul": {4, func(b *model.Builder, x model.Wire) model.Wire { return x.MatMul(counting(b, "w", 0, 4, 2)) }},
	"Gemm": {2, func(b *model.Builder, x model.Wire) model.Wire {
		return x.Reshape(-1, 4).Gemm(counting(b, "w", 0, 4, 2), model.Wire{})
	}},
	"GemmBias": {2, func(b *model.Builder, x model.Wire) model.Wire {
		return x.Reshape(-1, 4).Gemm(counting(b, "w", 0, 4, 2), counting(b, "c", 1, 2))
	}},
	"Arithmetic": {4, func(b *model.Builder, x model.Wire) model.Wire {
		c := counting(b, "c", 1, 3, 1, 1)
		return x.Add(c).Mul(x).Sub(x).Div(c)
	}},
	"Conv": {4, func(b *model.Builder, x model.Wire) model.Wire {
		return x.Conv(counting(b, "w", 0, 2, 3, 1, 1), model.Wire{})
	}},
	"ConvBias": {4, func(b *model.Builder, x model.Wire) model.Wire {
		return x.Conv(counting(b, "w", 0, 2, 3, 1, 1), counting(b, "c", 1, 2))
	}},
	"BatchNormalization": {4, func(b *model.Builder, x model.Wire) model.Wire {
		c := counting(b, "c", 1, 3)
		return x.BatchNormalization(c, c, c, c, 0.5)
	}},
	"Constant": {4, func(b *model.Builder, x model.Wire) model.Wire {
		return x.Add(b.Constant(model.Scalar(int64(2))).Cast(model.Float32))
	}},
	"Relu":              unary(4, model.Wire.Relu),
	"Sigmoid":           unary(4, model.Wire.Sigmoid),
	"Tanh":              unary(4, model.Wire.Tanh),
	"GlobalAveragePool": unary(4, model.Wire.GlobalAveragePool),
	"LeakyRelu":         unary(4, func(x model.Wire) model.Wire { return x.LeakyRelu(0.25) }),
	"SoftmaxLast":       unary(4, func(x model.Wire) model.Wire { return x.Softmax(-1) }),
	"SoftmaxInner":      unary(4, func(x model.Wire) model.Wire { return x.Softmax(1) }),
	"MaxPool":           unary(4, func(x model.Wire) model.Wire { return x.MaxPool([]int64{2, 2}) }),
	"AveragePool":       unary(4, func(x model.Wire) model.Wire { return x.AveragePool([]int64{2, 2}) }),
	"Flatten":           unary(2, func(x model.Wire) model.Wire { return x.Flatten(-1) }),
	"Transpose":         unary(4, func(x model.Wire) model.Wire { return x.Transpose(0, 2, 3, 1) }),
	"Concat":            unary(4, func(x model.Wire) model.Wire { return x.Concat(-1, x) }),
	"ReduceMean":        unary(2, func(x model.Wire) model.Wire { return x.ReduceMean(false, 1, -1) }),
	"ReduceSum":         unary(4, func(x model.Wire) model.Wire { return x.ReduceSum(true, -2) }),
	"ReduceAll":         unary(0, func(x model.Wire) model.Wire { return x.ReduceSum(false) }),
	"DropoutIdentity":   unary(4, func(x model.Wire) model.Wire { return x.Dropout(0.5).Identity() }),
	"Clip":              unary(4, func(x model.Wire) model.Wire { return x.Clip(-0.5, 0.25) }),
}

func TestBuilderHelpersAgreeWithNumpyAtEveryOpset(t *testing.T) {
	Python(t)
	type job struct {
		Path, Helper string
		Opset        int64
	}
	var jobs []job
	for opset := int64(7); opset <= 26; opset++ {
		for name, h := range helpers {
			b := model.NewBuilder("helper", opset)
			h.apply(b, b.Input("x", model.TensorOf(model.Float32, model.Dims(2, 3, 5, 4)...))).As("y")
			b.Output("y", model.TensorOf(model.Float32, make([]model.Dim, h.rank)...))
			jobs = append(jobs, job{save(t, Must(b.Build())), name, opset})
		}
	}
	for i, agrees := range Ask[bool](t, "builder_ops.py", jobs) {
		if !agrees {
			t.Errorf("%s at opset %d differs from numpy", jobs[i].Helper, jobs[i].Opset)
		}
	}
}

func TestTensorValuesAgreeWithNumpy(t *testing.T) {
	jobs := []struct{ Path string }{{Path("every_element_type.onnx")}, {Path("cnn_ts_fp16.onnx")}, {Path("wire_repacked.onnx")}}
	for i, answer := range Ask[map[string][]string](t, "tensor_values.py", jobs) {
		g := Must(codec.Load(jobs[i].Path)).Graph()
		for name, want := range answer {
			v, _ := g.Value(name)
			tensor, _ := v.Initializer()
			got := Must(tensor.Floats(math.MaxInt))
			if !slices.EqualFunc(got, want, func(got float64, text string) bool {
				want := Must(strconv.ParseFloat(text, 64))
				return got == want || math.IsNaN(got) && math.IsNaN(want)
			}) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
}
