package reference_test

import (
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/command"
	. "onnxtui/internal/fixture"
	"onnxtui/model"
)

// A comparison has no Original if the edited model only has to load.
type comparison struct {
	Original, Edited string
	about            string
}

func edited(t *testing.T, path string, script ...string) string {
	t.Helper()
	m := Must(codec.Load(path))
	for _, text := range script {
		result, err := Must(command.Edits().Parse(text)).Run(m)
		if err != nil {
			t.Fatalf("%s: %s: %v", filepath.Base(path), text, err)
		}
		m = result.Model
	}
	return savedModel(t, m)
}

func savedModel(t *testing.T, m *model.Model) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "model.onnx")
	OK(t, codec.Save(m, out))
	return out
}

func compareAll(t *testing.T, jobs []comparison) {
	t.Helper()
	for i, same := range Ask[bool](t, "same_outputs.py", jobs) {
		if !same {
			t.Errorf("%s changes the outputs of %s", jobs[i].about, jobs[i].Original)
		}
	}
}

// onExports runs a script on every export, which must leave its outputs as they are.
func onExports(t *testing.T, script func(m *model.Model) []string) {
	t.Helper()
	var jobs []comparison
	for _, path := range CorpusModels(t, "exports") {
		commands := script(Must(codec.Load(path)))
		out := edited(t, path, commands...)
		if problems := checker.Check(Must(codec.Load(out))); checker.Count(problems, checker.Error) > 0 {
			t.Errorf("%s has, after %.80q: %s", path, commands, problems[0].Message)
		}
		jobs = append(jobs, comparison{path, out, strings.Join(commands[:1], "; ")})
	}
	compareAll(t, jobs)
}

func TestFixedModelsPassBothReferences(t *testing.T) {
	var jobs []comparison
	for _, name := range []string{
		"unsorted-nodes", "duplicate-node-names", "missing-opset-import", "stale-value-info", "external-renamed",
		"ir-too-new", "opset-too-new", "ir3-initializer-not-input", "subgraph-returns-outer-value", "external-shape-tensor", "dim-minus-one",
	} {
		jobs = append(jobs, comparison{Edited: edited(t, Corpus(t, "reports", name, "model.onnx"), "fix")})
	}
	compareAll(t, jobs)
}

func TestFixAndAnnotateKeepTheOutputs(t *testing.T) {
	onExports(t, func(*model.Model) []string { return []string{"fix", "graph annotate"} })
}
