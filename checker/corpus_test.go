package checker_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/train"
)

// outcome checks a file, and returns the worst that is found and all that is said.
func outcome(t *testing.T, path string) (worst, said string) {
	t.Helper()
	m, err := codec.Load(path)
	if err != nil {
		return "unreadable", strings.TrimPrefix(err.Error(), path)
	}
	problems := Must(checker.Options{Weights: true}.Check(t.Context(), m))
	OK(t, codec.Close(m))
	if worst = "clean"; len(problems) > 0 && problems[0].Severity > checker.Note {
		worst = problems[0].Severity.String()
	}
	return worst, messages(problems)
}

func messages(problems []checker.Problem) string {
	var all strings.Builder
	for _, p := range problems {
		all.WriteString("\n  " + p.Rule + ": " + p.Message)
	}
	return all.String()
}

// expectOutcomes holds the files of a folder to its expected.json, and returns their names.
func expectOutcomes(t *testing.T, folder, suffix string) (names []string) {
	t.Helper()
	var cases []struct {
		Name, Outcome string
		Mentions      []string
	}
	OK(t, json.Unmarshal(Read(Corpus(t, folder, "expected.json")), &cases))
	for _, c := range cases {
		worst, said := outcome(t, Corpus(t, folder, c.Name+suffix))
		names = append(names, c.Name)
		if worst != c.Outcome && (c.Outcome != "flagged" || worst != "error" && worst != "warning") {
			t.Errorf("%s is %s, want %s:%s", c.Name, worst, c.Outcome, said)
		}
		Contains(t, strings.ToLower(said), c.Mentions...)
	}
	return names
}

func TestReportedTroubleIsNamed(t *testing.T) { expectOutcomes(t, "reports", "/model.onnx") }

func TestRunFailuresAreNamedAndTheirTwinsHaveNoProblem(t *testing.T) {
	for _, name := range expectOutcomes(t, "run-failures", ".onnx") {
		_, said := outcome(t, Corpus(t, "run-failures", name+".ok.onnx"))
		Equal(t, said, "")
	}
}

func TestVerdictsAgreeWithTheReferences(t *testing.T) {
	var verdicts map[string]struct{ Full, Ort, Skip string }
	OK(t, json.Unmarshal(Read(Corpus(t, "verdicts.json")), &verdicts))
	var files, caught [3]int // by how many refuse
	for name, v := range verdicts {
		if v.Skip != "" {
			continue
		}
		refusals := len(slices.DeleteFunc([]string{v.Full, v.Ort}, func(verdict string) bool { return verdict == "ok" }))
		worst, said := outcome(t, Corpus(t, name))
		files[refusals]++
		switch failed := worst == "error" || worst == "unreadable"; {
		case refusals == 0 && failed:
			t.Errorf("both accept %s, but:%s", name, said)
		case failed || refusals == 1 && worst == "warning":
			caught[refusals]++
		case refusals > 0:
			t.Logf("%d refuse %s, which is %s: %.200s | %.200s", refusals, name, worst, v.Full, v.Ort)
		}
	}
	t.Logf("both accept %d; one refuses %d, of which %d are flagged; both refuse %d, of which %d have an error",
		files[0], files[1], caught[1], files[2], caught[2])
	if files[1]-caught[1] > 2 || files[2]-caught[2] > 2 {
		t.Error("the checker has regressed from missing two files of each kind")
	}
}

func TestOdditiesHaveNoError(t *testing.T) {
	for _, path := range CorpusModels(t, "oddities") {
		if worst, said := outcome(t, path); worst == "error" || worst == "unreadable" {
			t.Errorf("%s:%s", filepath.Base(path), said)
		}
	}
}

func TestExportsFitTheRuntimeAndTrainingAddsNoProblem(t *testing.T) {
	for _, path := range CorpusModels(t, "exports") {
		m := Must(codec.Load(path))
		before := messages(checker.Check(m))
		if strings.Contains(before, "runtime-") {
			t.Errorf("%s:%s", filepath.Base(path), before)
		}
		for _, o := range train.Optimizers() {
			trained, err := train.AddOptimizer(m, o)
			if err != nil {
				continue // it has nothing to train
			}
			trained = Must(train.AddScheduler(trained.Model, Must(train.NewScheduler("cosine"))))
			Equal(t, messages(checker.Check(trained.Model)), before)
		}
	}
}
