package reference_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/transform"
)

// peerNodes holds the nodes, in all graphs, that the better of onnxslim 0.1.90 and onnxscript 0.5.6 leaves.
var peerNodes = map[string]int{
	"bert_dynamo": 95, "bert_ort_fused": 102, "bert_quant_dynamic": 172, "bert_ts": 120, "cnn_ts": 10, "cnn_ts_fp16": 10,
	"cnn_ts_opset9": 10, "convnext_dynamo": 104, "decoder_ts": 16, "detector_ts": 44, "gpt2_dynamo": 119, "gpt2_ort_session": 101,
	"gpt2_ts": 217, "llama_dynamo": 164, "llama_dynamo_external": 164, "llama_dynamo_opset23": 96, "llama_kv_ts": 215,
	"llama_quant_int4": 164, "llama_ts": 213, "lstm_dynamo": 429, "lstm_quant_dynamic": 24, "mlp_dynamo": 6, "mlp_ts": 6,
	"mobilenet_v3_ts": 123, "resnet18_dynamo": 49, "resnet18_quant_qdq": 140, "resnet18_quant_qoperator": 36, "resnet18_ts": 49,
	"resnet18_ts_functions": 25, "sklearn_forest": 1, "sklearn_pipeline_zipmap": 12, "speech_ts": 25, "swin_ts": 250, "t5_ts": 149,
	"unet_ts": 29, "unet_ts_opset11": 29, "warp_ts": 11, "whisper_dynamo": 218,
}

const roundingTolerance = 1e-4

func TestSimplifiedExportsAgreeAndAreSmallerThanThePeers(t *testing.T) {
	all := transformAll(t, exportedModels(t), "graph simplify", roundingTolerance)
	expectOutcomes(t, all, "passed", "unchanged")
	own, peers := 0, 0
	for _, result := range all {
		nodes, best := countOperators(result.After)[""], peerNodes[filepath.Base(result.Name)]
		if own, peers = own+nodes, peers+best; 10*nodes > 11*best {
			t.Errorf("%s has %d nodes, and a peer leaves %d", result.Name, nodes, best)
		}
		Equal(t, result.After.Metadata(), result.Before.Metadata())
		Equal(t, result.After.Graph().Inputs(), result.Before.Graph().Inputs())
		Equal(t, result.After.Graph().Outputs(), result.Before.Graph().Outputs())
		saved := filepath.Join(t.TempDir(), "model.onnx")
		Must(codec.SaveOptions{}.Save(t.Context(), result.After, saved))
		if again := Must(transform.Simplify(t.Context(), Must(codec.Load(saved)))); again.Summary != "" {
			t.Errorf("%s changes again: %s", result.Name, again.Notes)
		}
	}
	if t.Logf("%d nodes, and %d by the peers", own, peers); 100*own > 95*peers {
		t.Error("that is more than 0.95 of the peers'")
	}
}

func TestSimplifyingChangesNoOutput(t *testing.T) {
	expectOutcomes(t, transformAll(t, sweptModels(t, 7), "graph simplify", roundingTolerance),
		"passed", "unchanged", "skipped", "declined", "unreadable")
}

func TestInliningChangesNoOutput(t *testing.T) {
	paths := slices.DeleteFunc(slices.Concat(exportedModels(t), sweptModels(t, 1), CorpusModels(t, "oddities")), func(path string) bool {
		m, err := codec.Load(path)
		hasOverloads := strings.Contains(path, "function_overloads") // which onnxruntime does not tell apart
		return err != nil || hasOverloads || len(m.Functions()) == 0 && codec.Close(m) == nil
	})
	all := transformAll(t, paths, "function inline", 0)
	expectOutcomes(t, all, "passed", "skipped", "declined")
	for _, result := range all {
		Equal(t, result.After == nil || len(result.After.Functions()) == 0, true)
	}
}

func has(counts map[string]int) func(*model.Model) bool {
	return func(m *model.Model) bool {
		for operator, count := range counts {
			if countOperators(m)[operator] != count {
				return false
			}
		}
		return true
	}
}

func hasNoFunction(m *model.Model) bool {
	return len(m.Functions()) == 0 && !strings.Contains(Must(m.Proto()).String(), "ref_attr_name")
}

// musts holds what a trap's result must satisfy, beside passing the full check and keeping its inputs and outputs.
var musts = map[string]func(*model.Model) bool{
	"random-not-constant":         has(map[string]int{"RandomNormal": 2, "Dropout": 1}),
	"dequantize-of-weights":       has(map[string]int{"DequantizeLinear": 2, "QuantizeLinear": 1}),
	"zero-pad-before-maxpool":     has(map[string]int{"Pad": 1}),
	"cast-round-trip":             has(map[string]int{"Cast": 2}),
	"constant-if-lifted":          has(map[string]int{"If": 0}),
	"inline-names-clash":          hasNoFunction,
	"inline-attribute-references": hasNoFunction,
	"fold-bloats":                 func(m *model.Model) bool { return len(Must(codec.Marshal(m))) < 10_000 },
	"overridable-initializer": func(m *model.Model) bool {
		gain, _ := m.Graph().Value("gain")
		return gain.IsWeight() && gain.IsInput() && gain.IsUsed()
	},
}

func TestSimplifyingAndInliningAvoidTheTraps(t *testing.T) {
	for _, words := range []string{"graph simplify", "function inline"} {
		var paths []string
		for _, c := range trapsOf(t, words) {
			paths = append(paths, c.Path)
		}
		all := transformAll(t, paths, words, roundingTolerance)
		expectOutcomes(t, all, "passed", "unchanged")
		for _, result := range all {
			Equal(t, result.After.Graph().DeclaredInputs(), result.Before.Graph().DeclaredInputs())
			Equal(t, result.After.Graph().Outputs(), result.Before.Graph().Outputs())
			if must := musts[filepath.Base(result.Name)]; must != nil && !must(result.After) {
				t.Errorf("%s: the result has %v", result.Name, countOperators(result.After))
			}
		}
	}
}
