package compare_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/onnxruntime"
	"onnxtui/internal/base/quant"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

var (
	trials     = flag.Int("trials", 4, "how many weights of each model to change")
	everyModel = flag.Bool("every-model", false, "run every model on both engines, which starts Python several times for each")
)

func export(t *testing.T, name string) *model.Model {
	return Must(codec.Load(Corpus(t, "exports", name+".onnx")))
}

// eachNetwork gives an architecture the inputs that lie beside it.
func eachNetwork(t *testing.T, test func(*testing.T, *model.Model, map[string]eval.Value)) {
	for _, path := range append(CorpusModels(t, "exports"), CorpusModels(t, "architectures")...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m, options := Must(codec.Load(path)), feed.Options{From: strings.TrimSuffix(path, "onnx") + "npz"}
			if _, err := os.Stat(options.From); err != nil {
				options.From = ""
			}
			test(t, m, Must(options.Build(t.Context(), m)).Values())
		})
	}
}

func floatWeights(m *model.Model) (names []string) {
	for v := range m.Graph().Values() {
		if w, isWeight := v.Initializer(); isWeight && w.Elem().IsFloat() && w.Len() > 0 && v.IsUsed() {
			names = append(names, v.Name())
		}
	}
	return names
}

// perturbWeight changes a weight in one of several ways, from slight to total.
func perturbWeight(m *model.Model, name string, random *rand.Rand) (*model.Model, string) {
	v, _ := m.Graph().Value(name)
	w, _ := v.Initializer()
	one := random.IntN(int(w.Len()))
	ways := []struct {
		name   string
		change func(i int, was float64) float64
	}{
		{"times 1.05", func(_ int, was float64) float64 { return 1.05 * was }},
		{"times 40", func(_ int, was float64) float64 { return 40 * was }},
		{"with noise", func(_ int, was float64) float64 { return was*(1+0.2*random.NormFloat64()) + 0.02*random.Float64() }},
		{"with one element more", func(i int, was float64) float64 { return was + map[bool]float64{true: 2}[i == one] }},
		{"made random", func(int, float64) float64 { return 0.2 * random.Float64() }},
	}
	way := ways[random.IntN(len(ways))]
	return WithWeight(m, name, way.change), way.name
}

// A score counts the changes that were traced to their weight, and those that left the outputs within the tolerance.
type score struct{ found, missed, harmless int }

func (s *score) check(t *testing.T, r *compare.Report, weight, how string) {
	t.Helper()
	switch c := r.Cause; {
	case r.Agree:
		s.harmless++
		t.Logf("%q %s changes the first output by %s", weight, how, compare.Percent(r.Outputs[0].Error))
	case c != nil && c.Value != (model.Value{}) && c.Value.Name() == weight && slices.Contains(c.Node.Inputs(), weight):
		s.found++
	default:
		s.missed++
		t.Errorf("%q %s: %s", weight, how, c.Message)
	}
}

func (s *score) finish(t *testing.T) {
	if t.Logf("%+v", *s); s.found < s.harmless {
		t.Error("most changes did not show")
	}
}

// changeWeights compares A with copies of B that each have one weight changed, every other one with other names too.
func (s *score) changeWeights(t *testing.T, a, b *model.Model, inputs map[string]eval.Value) {
	random, names := rand.New(rand.NewPCG(1, uint64(b.Graph().NumNodes()))), floatWeights(b)
	for i := 0; i < *trials && len(names) > 0; i++ {
		name := names[random.IntN(len(names))]
		changed, how := perturbWeight(b, name, random)
		if i%2 == 1 {
			renumbered, newNames := Renumbered(changed, random)
			changed, name, how = renumbered, newNames[name], fmt.Sprintf("(was %q) %s", name, how)
		}
		s.check(t, run(t, a, changed, inputs), name, how)
	}
}

func TestAChangedWeightIsNamed(t *testing.T) {
	var s score
	eachNetwork(t, func(t *testing.T, m *model.Model, inputs map[string]eval.Value) { s.changeWeights(t, m, m, inputs) })
	s.finish(t)
}

// relatives lists files of one network with equal weights, and the least share of B's float values that have a counterpart in A.
var relatives = []struct {
	a, b   string
	paired float64
}{
	{"bert_ts", "bert_dynamo", 0.7}, {"bert_dynamo", "bert_ts", 0.25}, {"gpt2_ts", "gpt2_dynamo", 0.6}, {"gpt2_dynamo", "gpt2_ts", 0.15},
	{"llama_ts", "llama_dynamo", 0.8}, {"llama_dynamo", "llama_ts", 0.25}, {"mlp_ts", "mlp_dynamo", 1},
	{"llama_dynamo", "llama_dynamo_opset23", 0.9}, {"bert_ts", "bert_ort_fused", 1}, {"gpt2_ts", "gpt2_ort_session", 0.6},
	{"resnet18_ts", "resnet18_ts_functions", 1}, {"cnn_ts", "cnn_ts_opset9", 1}, {"cnn_ts", "cnn_ts_fp16", 1},
}

var quantizedRelatives = []struct {
	a, b   string
	paired float64
}{
	{"resnet18_ts", "resnet18_quant_qdq", 1}, {"resnet18_ts", "resnet18_quant_qoperator", 1}, {"bert_ts", "bert_quant_dynamic", 0.8},
	{"llama_dynamo", "llama_quant_int4", 1}, {"resnet18_quant_qdq", "resnet18_quant_qoperator", 1},
}

func TestFilesOfOneNetworkLineUp(t *testing.T) {
	for _, files := range slices.Concat(relatives, quantizedRelatives) {
		t.Run(files.a+"-"+files.b, func(t *testing.T) {
			a, b := export(t, files.a), export(t, files.b)
			renumbered, _ := Renumbered(b, rand.New(rand.NewPCG(1, 2)))
			for i, b := range []*model.Model{b, renumbered} {
				r := run(t, a, b, generatedInputs(t, b))
				t.Logf("%d of %d paired", len(r.Values), r.Computed)
				if !r.Agree || float64(len(r.Values)) < (files.paired-0.1*float64(i))*float64(r.Computed) {
					t.Errorf("agree is %v, with %d of %d values paired", r.Agree, len(r.Values), r.Computed)
				}
				// A false pair would be far apart.
				for _, p := range r.Values {
					if p.Error > 3*r.Tolerance.Rtol {
						t.Errorf("%q and %q differ by %s", p.A.Name(), p.B.Name(), compare.Percent(p.Error))
					}
				}
			}
		})
	}
}

func TestAChangedWeightIsNamedInAnotherExportersFile(t *testing.T) {
	var s score
	for _, files := range relatives {
		t.Run(files.a+"-"+files.b, func(t *testing.T) {
			b := export(t, files.b)
			s.changeWeights(t, export(t, files.a), b, generatedInputs(t, b))
		})
	}
	s.finish(t)
}

// The two exports of ResNet have other biases in the three convolutions that downsample. onnxruntime's outputs differ by 10% too.
func TestTheExportsOfResNetDifferInThreeBiases(t *testing.T) {
	b := export(t, "resnet18_dynamo")
	r := run(t, export(t, "resnet18_ts"), b, generatedInputs(t, b))
	Contains(t, r.Cause.Message, `Conv "node_Conv_262"`, `weight "relu_4_bias"`)
	Equal(t, len(slices.DeleteFunc(r.Worst(100), func(p compare.Pair) bool { return p.Added < 1e-4 })), 3)
}

func TestAWrongScaleIsNamedAgainstTheFloatModel(t *testing.T) {
	var s score
	for _, files := range quantizedRelatives[:4] {
		t.Run(files.b, func(t *testing.T) {
			a, b, random := export(t, files.a), export(t, files.b), rand.New(rand.NewPCG(1, 2))
			inputs, encodings := generatedInputs(t, b), quant.Find(b.Graph())
			scales := slices.DeleteFunc(floatWeights(b), func(name string) bool {
				for _, e := range encodings {
					if e.Scale.Name() == name {
						return false
					}
				}
				return true
			})
			for i := range *trials {
				name, factor := scales[random.IntN(len(scales))], []float64{40, 1.0 / 40}[i%2]
				s.check(t, run(t, a, Scaled(b, name, factor), inputs), name, fmt.Sprint("times ", factor))
			}
		})
	}
	s.finish(t)
}

func TestAModelAgreesWithItselfOnBothEngines(t *testing.T) {
	engine := onnxruntime.Engine{Python: Python(t)}
	eachNetwork(t, func(t *testing.T, m *model.Model, inputs map[string]eval.Value) {
		if !*everyModel && !regexp.MustCompile(`bert_ts|fp16|qoperator|int4|zipmap|decoder|detector`).MatchString(t.Name()) {
			return
		}
		t.Parallel()
		r := Must(compare.Options{}.Run(t.Context(), compare.Side{Model: m}, compare.Side{Model: m, Engine: engine}, inputs))
		if !r.Agree {
			t.Errorf("%s", r.Cause.Message)
		}
		if len(r.Values) != r.Computed ||
			slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, "estimate") }) {
			t.Errorf("%d of %d values are paired: %q", len(r.Values), r.Computed, r.Notes)
		}
	})
}
