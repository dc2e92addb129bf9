package quantization_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/quantization"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

var trials = flag.Int("trials", 8, "how many scales of each model to change; 0 is all")

func export(t *testing.T, name string) *model.Model {
	return Must(codec.Load(Corpus(t, "exports", name+".onnx")))
}

func analysed(t *testing.T, m, float *model.Model, inputs map[string]eval.Value) []quantization.Tensor {
	t.Helper()
	tensors, err := quantization.Options{Float: float}.Run(t.Context(), m, inputs)
	OK(t, err)
	return tensors
}

func TestHealthyModelsHaveNoWarnings(t *testing.T) {
	for name, float := range map[string]string{
		"resnet18_quant_qdq": "resnet18_ts", "resnet18_quant_qoperator": "resnet18_ts", "bert_quant_dynamic": "bert_ts",
		"lstm_quant_dynamic": "lstm_dynamo", "llama_quant_int4": "llama_dynamo",
	} {
		m := export(t, name)
		Equal(t, []bool{quantization.IsQuantized(m), quantization.IsQuantized(export(t, float))}, []bool{true, false})
		inputs := Must(feed.Options{Dims: compare.Dims(export(t, float), m)}.Build(t.Context(), m)).Values()
		for _, reference := range []*model.Model{nil, export(t, float)} {
			tensors, known := analysed(t, m, reference, inputs), 0
			for _, row := range tensors {
				if row.Warning != "" {
					t.Errorf("%s: %s: %s", name, row.Value.Name(), row.Warning)
				}
				if row.SNR > 15 {
					known++
				}
			}
			t.Logf("%s: %d of %d have an SNR", name, known, len(tensors))
			if len(tensors) < 5 || reference == nil && known > 0 || reference != nil && 3*known < len(tensors) {
				t.Errorf("%s: %d of %d tensors have a good SNR", name, known, len(tensors))
			}
		}
	}
}

func TestAWrongScaleTopsTheTable(t *testing.T) {
	for _, name := range []string{"resnet18_quant_qdq", "resnet18_quant_qoperator"} {
		m := export(t, name)
		inputs := Must(feed.Options{}.Build(t.Context(), m)).Values()
		var scales []string
		for _, row := range analysed(t, m, nil, inputs) {
			scales = append(scales, row.ScaleValue.Name())
		}
		slices.Sort(scales)
		scales = slices.Compact(scales)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(scales), func(i, j int) { scales[i], scales[j] = scales[j], scales[i] })
		for _, float := range []*model.Model{nil, export(t, "resnet18_ts")} {
			if *trials > 0 {
				scales = scales[:min(*trials, len(scales))]
			}
			for _, factor := range []float64{40, 1.0 / 40} {
				found := 0
				for _, scale := range scales {
					if top := analysed(t, Scaled(m, scale, factor), float, inputs)[0]; top.ScaleValue.Name() == scale && top.Warning != "" {
						found++
					} else {
						t.Errorf("%s: %s times %g: the top row is %s: %s", name, scale, factor, top.Value.Name(), top.Warning)
					}
				}
				t.Logf("%s, times %g, float model %v: %d of %d", name, factor, float != nil, found, len(scales))
			}
		}
	}
}
