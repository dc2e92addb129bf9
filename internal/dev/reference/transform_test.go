package reference_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A transformation is what a command made of one file.
type transformation struct {
	Path          string
	Before, After *model.Model // After is nil if the command refused
	Notes         []string

	// The verdict's outcome is also unreadable, declined if the command refused, unchanged, or invalid by onnx's full check.
	// Refused is onnxruntime's refusal of the result, and skipped a valid result whose original onnxruntime does not run.
	// Tied is a result that agrees on the first inputs, and on the second rounds a quantized value the other way.
	verdict
}

// transformAll applies a command to each file, and has the references judge the results. The tolerance is a share of the
// largest element of an output. A model with dynamic dims runs at two sizes.
func transformAll(t *testing.T, paths []string, text string, tolerance float64) []transformation {
	t.Helper()
	line, folder := Must(command.Edits().Parse(text)), t.TempDir()
	all := make([]transformation, len(paths))
	var jobs []map[string]any
	var judged []*transformation
	for i, path := range paths {
		own := &all[i]
		own.Path, own.Name = path, shortName(path)
		m, err := codec.Load(path)
		if err != nil {
			own.Outcome = "unreadable"
			continue
		}
		t.Cleanup(func() { OK(t, codec.Close(m)) })
		result, err := line.RunContext(t.Context(), m)
		switch own.Before, own.After, own.Notes = m, result.Model, result.Notes; {
		case err != nil:
			own.After, own.Outcome, own.Detail = nil, "declined", err.Error()
		case result.Model == m:
			own.Outcome = "unchanged"
		default:
			out := filepath.Join(folder, strconv.Itoa(i), "model.onnx")
			OK(t, os.Mkdir(filepath.Dir(out), 0o777))
			Must(codec.SaveOptions{}.Save(t.Context(), result.Model, out))
			jobs, judged = append(jobs, map[string]any{"Before": path, "After": out, "Tolerance": tolerance}), append(judged, own)
		}
	}
	if jobs != nil {
		for i, v := range Ask[verdict](t, "transforms.py", jobs) {
			judged[i].Outcome, judged[i].Detail = v.Outcome, v.Detail
		}
	}
	return all
}

func shortName(path string) string {
	return filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".onnx")
}

// expectOutcomes fails on each transformation whose outcome is not among those given, and logs how often each occurred.
func expectOutcomes(t *testing.T, all []transformation, outcomes ...string) {
	t.Helper()
	counts := map[string]int{}
	for _, own := range all {
		if counts[own.Outcome]++; !slices.Contains(outcomes, own.Outcome) {
			t.Errorf("%s: %s: %s", own.Name, own.Outcome, own.Detail)
		}
	}
	t.Log(counts)
}

func exportedModels(t *testing.T) []string {
	return slices.Concat(CorpusModels(t, "exports"), CorpusModels(t, "architectures"))
}

// sweptModels returns every stride-th of the conformance models and the public ones. ONNXTUI_SWEEP=all takes each.
func sweptModels(t *testing.T, stride int) (paths []string) {
	if os.Getenv("ONNXTUI_SWEEP") == "all" {
		stride = 1
	}
	public := slices.DeleteFunc(CorpusModels(t, "public"), func(path string) bool { return strings.Contains(path, "/public/onnx/") })
	for i, path := range slices.Concat(Ask[[]string](t, "transforms.py", []struct{}{{}})[0], public) {
		if i%stride == 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

// A trap is a model that tempts a command into a wrong result.
type trap struct{ Name, Command, Path string }

// trapsOf returns the traps whose commands start with some words.
func trapsOf(t *testing.T, words string) (traps []trap) {
	OK(t, json.Unmarshal(Read(Corpus(t, "traps", "expected.json")), &traps))
	for i := range traps {
		traps[i].Path = Corpus(t, "traps", traps[i].Name+".onnx")
	}
	return slices.DeleteFunc(traps, func(c trap) bool { return !strings.HasPrefix(c.Command, words) })
}

// countOperators counts the nodes of all graphs, by operator and under "" in all.
func countOperators(m *model.Model) map[string]int {
	counts := map[string]int{}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			counts[n.OpType()]++
			counts[""]++
		}
	}
	return counts
}

// differenceOf returns the largest difference of two values as a share of the largest finite element that is wanted.
// It is infinite if they differ in their shapes, their integers or their text.
func differenceOf(got, want eval.Value) (worst float64) {
	wanted, isTensor := want.Tensor()
	if !isTensor {
		if len(got.Items()) != len(want.Items()) {
			return math.Inf(1)
		}
		for i, item := range want.Items() {
			worst = max(worst, differenceOf(got.Items()[i], item))
		}
		return worst
	}
	given, _ := got.Tensor()
	isText := wanted.Elem() == model.String
	if !slices.Equal(given.Dims(), wanted.Dims()) ||
		isText && !slices.Equal(Must(given.Texts(math.MaxInt32)), Must(wanted.Texts(math.MaxInt32))) {
		return math.Inf(1)
	}
	if isText {
		return 0
	}
	numbers, largest := Must(given.Floats(math.MaxInt32)), 0.0
	for i, x := range Must(wanted.Floats(math.MaxInt32)) {
		if math.Abs(x) < math.Inf(1) && wanted.Elem().IsFloat() {
			largest = max(largest, math.Abs(x))
		}
		if y := numbers[i]; math.IsNaN(x) != math.IsNaN(y) {
			return math.Inf(1)
		} else if x != y && !math.IsNaN(x) {
			worst = max(worst, math.Abs(x-y))
		}
	}
	if worst == 0 {
		return 0
	}
	return worst / largest
}
