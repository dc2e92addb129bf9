package reference_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

type modelFile struct{ Path string }

// annotateAll annotates models that pass the onnx package's full check, which they must still do afterwards.
func annotateAll(t *testing.T, models map[string]*model.Model) {
	t.Helper()
	var jobs []modelFile
	var names []string
	for name, m := range models {
		if result := Must(command.New("graph annotate", nil).Run(m)); result.Model != m {
			jobs, names = append(jobs, modelFile{savedModel(t, result.Model)}), append(names, name)
		}
	}
	t.Logf("%d of %d models gained declarations", len(jobs), len(models))
	for i, refusal := range Ask[string](t, "full_check.py", jobs) {
		if refusal != "" {
			t.Errorf("%s: %.300s", names[i], refusal)
		}
	}
}

func TestAnnotatedCorpusPassesTheFullCheck(t *testing.T) {
	Python(t)
	var verdicts map[string]struct{ Full, Skip string }
	OK(t, json.Unmarshal(Read(Corpus(t, "verdicts.json")), &verdicts))
	var paths []string
	for name, v := range verdicts {
		if v.Full == "ok" && v.Skip == "" {
			paths = append(paths, Corpus(t, name))
		}
	}
	var others []modelFile
	for _, folder := range []string{"architectures", "fixed-batch", "traps", "run-failures"} {
		for _, path := range CorpusModels(t, folder) {
			others = append(others, modelFile{path})
		}
	}
	for i, refusal := range Ask[string](t, "full_check.py", others) {
		if refusal == "" {
			paths = append(paths, others[i].Path)
		}
	}
	models := map[string]*model.Model{}
	for _, path := range paths {
		models[path] = Must(codec.Load(path))
		defer codec.Close(models[path]) //nolint:errcheck // it was only read
	}
	annotateAll(t, models)
}

func TestAnnotatedWindowsPassTheFullCheck(t *testing.T) {
	models := map[string]*model.Model{}
	for _, opset := range []int{19, 22} {
		for _, op := range []string{
			"MaxPool x ceil_mode=1", "AveragePool x ceil_mode=1", "LpPool x ceil_mode=1", "ConvTranspose x w output_padding=1,",
		} {
			for _, padding := range []string{"pads=0,0", "pads=1,1", "auto_pad=SAME_UPPER"} {
				for stride := 2; stride <= 4; stride++ {
					sketch := fmt.Sprintf("opset ai.onnx %d; input x f32[1,1,7]; weight w f32[1,1,2];"+
						"a = %s %s kernel_shape=2, strides=%d,; b = Flatten a; y = Relu b; output y f32[?,?]", opset, op, padding, stride)
					models[sketch] = Sketch(sketch)
				}
			}
		}
	}
	annotateAll(t, models)
}
