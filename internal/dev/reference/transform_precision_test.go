package reference_test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/op"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
	"onnxtui/model/transform"
)

const float16Tolerance = 0.03

// ownInputs returns the inputs that come with a model, or else asks for generated ones.
func ownInputs(path string) feed.Options {
	for _, from := range []string{strings.TrimSuffix(path, ".onnx") + ".npz", filepath.Join(filepath.Dir(path), "test_data_set_0")} {
		if _, err := os.Stat(from); err == nil {
			return feed.Options{From: from, Memory: 1 << 30}
		}
	}
	return feed.Options{Memory: 1 << 30}
}

// errorInOurEngine returns the largest [differenceOf] an output where float16 really is float16.
// It reports false if the first model does not run.
func errorInOurEngine(t *testing.T, before, after *model.Model, from feed.Options) (worst float64, ran bool) {
	inputs, err := from.Build(t.Context(), after)
	if err != nil {
		return 0, false
	}
	want, err := eval.NewPlan(before).Run(t.Context(), inputs.Values(), eval.Options{Memory: 1 << 30})
	if err != nil {
		return 0, false
	}
	got, err := eval.Run(t.Context(), after, inputs.Values())
	if err != nil {
		t.Log(err)
		return math.Inf(1), true
	}
	for name := range want {
		worst = max(worst, differenceOf(got[name], want[name]))
	}
	return worst, true
}

func hasNote(notes []string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.Join(notes, "\n"), part) })
}

func drawsNumbers(n model.Node) bool {
	return op.IsRandom(n) && (n.OpType() != "Dropout" || n.NumInputs() > 2)
}

func expectSettled(t *testing.T, own transformation, text string) {
	t.Helper()
	if again := Must(Must(command.Edits().Parse(text)).RunContext(t.Context(), own.After)); again.Model != own.After {
		t.Errorf("%s: a second `%s` changes it: %s", own.Name, text, again.Summary)
	}
}

// constantsOf returns the numbers in a model's weights and Constant nodes.
func constantsOf(m *model.Model) (numbers []float64) {
	tensors := m.Graph().Initializers()
	for n := range m.Graph().Nodes() {
		tensors = append(tensors, elements.OfNode(n)...)
	}
	for _, tensor := range tensors {
		numbers = append(numbers, Must(tensor.Floats(math.MaxInt))...)
	}
	return numbers
}

func TestFloat16AvoidsTheTraps(t *testing.T) {
	musts := map[string]func(m *model.Model) bool{
		"mask-constant-overflows": func(m *model.Model) bool { return !math.IsInf(slices.Min(constantsOf(m)), 0) },
		"epsilon-underflows":      func(m *model.Model) bool { return slices.Min(constantsOf(m)) > 0 },
		"resize-scales-shared": func(m *model.Model) bool {
			nodes := slices.Collect(m.Graph().Nodes())
			scales, _ := nodes[slices.IndexFunc(nodes, func(n model.Node) bool { return n.OpType() == "Resize" })].Input(2)
			return scales.IsWeight() && infer.Run(m).Elem(scales) == model.Float32
		},
	}
	for _, c := range trapsOf(t, "precision set") {
		sets := Must(filepath.Glob(strings.TrimSuffix(c.Path, "onnx") + "*npz"))
		if c.Name == "square-overflows-in-norm" {
			c.Command += " inputs=" + command.Quote(strings.TrimSuffix(c.Path, "onnx")+"2.npz")
		}
		all := transformAll(t, []string{c.Path}, c.Command, 0.005)
		expectOutcomes(t, all, "passed")
		if must := musts[c.Name]; must != nil && !must(all[0].After) {
			t.Errorf("%s: the result misses what it must have", c.Name)
		}
		for _, path := range sets {
			if worst, ran := errorInOurEngine(t, all[0].Before, all[0].After, feed.Options{From: path}); !ran || worst > 0.005 {
				t.Errorf("%s differs by %g in our engine", path, worst)
			}
		}
	}
}

func TestFloat16OfExportedModelsAgreesInBothEngines(t *testing.T) {
	const text = "precision set float16"
	all := transformAll(t, exportedModels(t), text, float16Tolerance)
	expectOutcomes(t, all, "passed", "unchanged")
	for _, own := range all {
		if own.Outcome == "unchanged" && !hasNote([]string{own.Name}, "fp16", "quant", "sklearn") {
			t.Errorf("%s was not converted", own.Name)
		}
		if own.Outcome != "passed" {
			continue
		}
		expectSettled(t, own, text)
		worst, ran := errorInOurEngine(t, own.Before, own.After, ownInputs(own.Path))
		if worst > float16Tolerance && hasNote(own.Notes, "discrete choice") {
			t.Logf("%s differs by %.2g in our engine", own.Name, worst)
			worst = calibratedError(t, own)
		}
		if !ran || worst > float16Tolerance {
			t.Errorf("%s differs by %.2g in our engine", own.Name, worst)
		}
	}
}

// calibratedError converts a model as inputs= does. It is 0 if the conversion refuses, or says that the outputs differ.
func calibratedError(t *testing.T, own transformation) float64 {
	from := ownInputs(own.Path)
	options := transform.PrecisionOptions{Inputs: Must(from.Build(t.Context(), own.Before)).Values()}
	result, err := options.Set(t.Context(), own.Before, model.Float16)
	if err != nil || hasNote(result.Notes, "still differs") {
		t.Log(own.Name, err, result.Notes)
		return 0
	}
	worst, _ := errorInOurEngine(t, own.Before, result.Model, from)
	return worst
}

// A model that differs in our engine must have a note that names the cause, and inputs= must help.
func TestFloat16BreaksNoModelWithoutWarning(t *testing.T) {
	const text = "precision set float16"
	all := transformAll(t, sweptModels(t, 16), text, float16Tolerance)
	for i, own := range all {
		if own.Outcome == "differs" && hasNote(own.Notes, "discrete choice", "A loop carries") {
			all[i].Outcome = "warned"
			t.Logf("%s differs in onnxruntime: %s", own.Name, own.Detail)
		}
		if own.After == nil || own.After == own.Before {
			continue
		}
		expectSettled(t, own, text)
		if slices.ContainsFunc(nodesOf(own.Before, ""), drawsNumbers) {
			continue
		}
		if worst, _ := errorInOurEngine(t, own.Before, own.After, ownInputs(own.Path)); worst > float16Tolerance {
			if t.Logf("%s differs by %.2g in our engine", own.Name, worst); !hasNote(own.Notes, "discrete choice", "A loop carries") {
				t.Errorf("%s has no note on it", own.Name)
			}
			if worst = calibratedError(t, own); worst > float16Tolerance {
				t.Errorf("%s differs by %.2g in our engine, even with inputs=", own.Name, worst)
			}
		}
	}
	expectOutcomes(t, all, "passed", "warned", "unchanged", "skipped", "declined", "unreadable")
}

// onnxruntime's CPU provider runs little in bfloat16, and with io=convert the model takes other inputs than the judge gives it.
func TestOtherPrecisionsLeaveModelsValid(t *testing.T) {
	retyped := regexp.MustCompile(`Unexpected input data type|tensor to be added has a different|float16\[.*want float32\[`)
	for _, text := range []string{"precision set bfloat16", "precision set float16 io=convert", "precision set float32"} {
		all := transformAll(t, sweptModels(t, 48), text, 8*float16Tolerance)
		for i, own := range all {
			switch {
			case own.Outcome == "invalid":
			case own.Outcome == "differs" && hasNote(own.Notes, "discrete choice", "A loop carries"),
				own.Outcome == "refused" && hasNote(own.Notes, "CPU provider"):
				all[i].Outcome = "warned"
			case strings.HasSuffix(text, "io=convert") && retyped.MatchString(own.Detail):
				all[i].Outcome = "skipped"
			}
			if own.After != nil {
				expectSettled(t, own, text)
			}
		}
		t.Log(text)
		expectOutcomes(t, all, "passed", "warned", "unchanged", "skipped", "declined", "unreadable")
	}
}
