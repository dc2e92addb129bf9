package reference_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/base/valuepb"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
)

func TestMain(m *testing.M) { WithBinary(m) }

// A verdict says how the binary did on one model. Its outcome is passed, refused, differs or crashed;
// skipped if onnxruntime does not run the model; or tied if a quantized model differs only in how it rounds halves.
type verdict struct{ Name, Outcome, Detail string }

// A miss is a reason why some models do not pass.
type miss struct {
	outcome, reason string
	models          string // with spaces between
}

// countPassed fails on each model that neither passes nor has its miss listed, and on each listed miss that did not happen.
func countPassed(t *testing.T, verdicts []verdict, misses []miss) (passed, total int) {
	listed := map[string]miss{}
	for _, m := range misses {
		for name := range strings.FieldsSeq(m.models) {
			listed[name] = m
		}
	}
	for _, v := range verdicts {
		switch v.Outcome {
		case "skipped":
			continue
		case "passed":
			passed++
		case "tied": // which model that is depends on the processor, so it is not listed
			t.Logf("%s has a tie: %s", v.Name, v.Detail)
		case listed[v.Name].outcome:
			delete(listed, v.Name)
		default:
			t.Errorf("%s: %s: %s", v.Name, v.Outcome, v.Detail)
		}
		total++
	}
	for name, m := range listed {
		t.Errorf("%s is listed as %q because %s, and that did not happen", name, m.outcome, m.reason)
	}
	t.Logf("%d of %d passed, and %d were skipped", passed, total, len(verdicts)-total)
	return passed, total
}

var conformanceMisses = []miss{
	{"refused", "there is no JPEG 2000 decoder", "node/test_image_decoder_decode_jpeg2k_rgb"},
	{"refused", "runtimes disagree on an index outside its window", "node/test_maxunpool_export_with_output_shape"},
	{"refused", "Gradient has no kernel", "simple/test_gradient_of_add simple/test_gradient_of_add_and_mul"},
	{
		"differs", "the expected output has 1.9e-7, a rounding error of float32, where the exact result is 0",
		"node/test_dft_inverse node/test_dft_inverse_opset19",
	},
}

func TestTheBackendSuitePasses(t *testing.T) {
	const floor = 1898
	verdicts := Ask[[]verdict](t, "conformance.py", []map[string]any{{"Binary": Command(t).Path, "Pattern": ""}})[0]
	if passed, total := countPassed(t, verdicts, conformanceMisses); passed < floor || 100*passed < 98*total {
		t.Errorf("at least %d tests, and 98%%, must pass", floor)
	}
	for _, v := range verdicts {
		if v.Outcome == "refused" {
			Contains(t, v.Detail, eval.ErrUnsupported.Error())
		}
	}
}

// compareWithOnnxruntime also checks inference on each model that both engines run.
func compareWithOnnxruntime(t *testing.T, folder string) []verdict {
	paths, inputs := CorpusModels(t, folder), t.TempDir()
	verdicts := Ask[[]verdict](t, "corpus.py", []map[string]any{{"Binary": Command(t).Path, "Models": paths, "Folder": inputs}})[0]
	values := 0
	for i, path := range paths {
		verdicts[i].Name = strings.TrimSuffix(Must(filepath.Rel(Corpus(t, folder), path)), ".onnx")
		if outcome := verdicts[i].Outcome; outcome != "skipped" && outcome != "refused" {
			values += checkInferredTypes(t, path, filepath.Join(inputs, strconv.Itoa(i)))
		}
	}
	if t.Logf("compared %d values with their inferred types", values); values == 0 {
		t.Error("no value was compared")
	}
	return verdicts
}

// readInputs returns the inputs in a folder, and the sizes that they give to named dims.
func readInputs(t *testing.T, m *model.Model, folder string) (inputs map[string]eval.Value, dims map[string]int64) {
	inputs, dims = map[string]eval.Value{}, map[string]int64{}
	for i, port := range m.Graph().Inputs() {
		_, v, err := valuepb.Unmarshal(t.Context(), Read(filepath.Join(folder, fmt.Sprintf("input_%d.pb", i))), port.Type)
		OK(t, err)
		inputs[port.Name] = eval.ValueOf(v)
		for axis, dim := range port.Type.Shape {
			if dim.Name() != "" {
				dims[dim.Name()], _ = v.Type().Shape[axis].Size()
			}
		}
	}
	return inputs, dims
}

// checkInferredTypes compares each value that a run computes, in subgraphs and functions too, with what
// inference says before and after it knows the sizes of the inputs. It returns the number of values.
func checkInferredTypes(t *testing.T, path, folder string) (values int) {
	m := Must(codec.Load(path))
	defer func() { OK(t, codec.Close(m)) }()
	inputs, dims := readInputs(t, m, folder)
	results := []*infer.Result{
		Must(infer.Options{Fresh: true}.Run(t.Context(), m)),
		Must(infer.Options{Fresh: true, Dims: dims}.Run(t.Context(), m)),
	}
	_, err := eval.NewPlan(m).Run(t.Context(), inputs, eval.Options{Observer: func(step eval.Step) error {
		for slot, computed := range step.Outputs {
			v, named := step.Node.Output(slot)
			if !named {
				continue
			}
			values++
			for _, result := range results {
				if result.Type(v).Contradicts(computed.Type()) {
					return fmt.Errorf("%s gives %s as %s, and inference says %s",
						step.Node.OpType(), v.Name(), computed.Type(), result.Type(v))
				}
			}
		}
		return nil
	}})
	if err != nil {
		t.Errorf("%s: %v", path, err)
	}
	return values
}

// Each also runs on the inputs that the binary makes up.
func TestExportedModelsAgreeWithOnnxruntime(t *testing.T) {
	for _, folder := range []string{"exports", "architectures"} {
		t.Run(folder, func(t *testing.T) {
			verdicts := compareWithOnnxruntime(t, folder)
			_, total := countPassed(t, verdicts, nil)
			Equal(t, total, len(verdicts))
			for _, path := range CorpusModels(t, folder) {
				Succeed(t, "run", path)
			}
		})
	}
}

var publicMisses = []miss{
	{
		"differs", "the outputs are random, and each engine has its own generator",
		`burn-onnx/bernoulli burn-onnx/dropout burn-onnx/opset_15 burn-onnx/random_normal burn-onnx/random_normal_like
		burn-onnx/random_uniform burn-onnx/random_uniform_like migraphx/multinomial_autoseed_dyn_test onnx/node/test_training_dropout
		onnx/node/test_training_dropout_default onnx/node/test_training_dropout_default_mask onnx/node/test_training_dropout_mask`,
	},
	{"differs", "BitShift by the type's width or more gives 0, and is undefined in onnxruntime's C++", "burn-onnx/opset_11"},
	{
		"differs", "onnxruntime gives no value for the mean and inverse deviation that the node names",
		"migraphx/skip_layer_normalization_2d_skip_test migraphx/skip_simplified_layer_normalization_bias_test",
	},

	// We give the outputs that the backend suite expects, and onnxruntime does not.
	{
		"differs", "onnxruntime applies Attention's softcap after the mask, and not before",
		`onnx/node/test_attention_3d_with_past_and_present_qk_matmul_softcap onnx/node/test_attention_4d_softcap_neginf_mask
		onnx/node/test_attention_4d_softcap_neginf_mask_poison onnx/node/test_attention_4d_with_qk_matmul_softcap`,
	},
	{
		"differs", "onnxruntime masks a score with the lowest float, and not with -inf",
		`onnx/node/test_attention_4d_with_past_and_present_qk_matmul_bias_3d_mask_causal
		onnx/node/test_attention_4d_with_past_and_present_qk_matmul_bias_4d_mask_causal`,
	},
	{"differs", "onnxruntime lacks the one-sided inverse DFT", "onnx/node/test_dft_irfft onnx/node/test_dft_irfft_opset19"},
	{
		"differs", "onnxruntime aligns Resize's corners to the rounded size, and not to the size times the scale",
		"onnx/node/test_resize_downsample_scales_cubic_align_corners onnx/node/test_resize_downsample_scales_linear_align_corners",
	},

	{"refused", "runtimes disagree on an index outside its window", "onnx/node/test_maxunpool_export_with_output_shape"},
	{"refused", "FastGelu's bias is a matrix, and must be a vector", "migraphx/gelu_fast_bias_test"},
	{
		"refused", `the reduction is "invalid"`,
		"migraphx/scatter_elements_invalid_reduction_test migraphx/scatternd_invalid_reduction_test",
	},
	{"refused", "the input has 2 features, and the coefficients are for 4", "onnxruntime-ruby/logreg_iris"},
}

func TestPublicModelsAgreeWithOnnxruntime(t *testing.T) {
	passed, total := countPassed(t, compareWithOnnxruntime(t, "public"), publicMisses)
	if 100*passed < 97*total {
		t.Error("that is under 97%")
	}
}
