package reference_test

import (
	"slices"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

func TestTheCheckerFindsMostMutantsThatDoNotRun(t *testing.T) {
	type mutant struct {
		Path, Change string
		Runs         bool
	}
	var failing, found int
	for _, mutant := range Ask[[]mutant](t, "mutants.py", []struct{ Folder string }{{t.TempDir()}})[0] {
		m := Must(codec.Unmarshal(Read(mutant.Path)))
		// Their outputs declare no shapes, which is a problem of a value.
		problems := slices.DeleteFunc(checker.Check(m), func(p checker.Problem) bool { return !p.HasNode() || p.Severity == checker.Note })
		if mutant.Change == "" && len(problems) > 0 {
			t.Errorf("%s is sound, but has: %s", mutant.Path, problems[0].Message)
		}
		if mutant.Runs && len(problems) > 0 && problems[0].Rule == "operand" && problems[0].Severity == checker.Error {
			t.Errorf("%s runs, but has the error: %s", mutant.Path, problems[0].Message)
		}
		if !mutant.Runs {
			failing, found = failing+1, found+min(len(problems), 1)
		}
	}
	if t.Logf("found %d of %d", found, failing); failing == 0 || 950*found < 863*failing {
		t.Error("the checker has regressed from 863 of 950")
	}
}

func TestRunCasesFareInTheRuntimeAsTheySay(t *testing.T) {
	Python(t)
	cases := RunCases()
	var jobs []modelFile
	for _, c := range cases {
		for _, sketch := range []string{c.Healthy, c.Faulty} {
			jobs = append(jobs, modelFile{Write(t, "model.onnx", Must(codec.Marshal(Sketch(sketch))))})
		}
	}
	runs := Ask[bool](t, "runs.py", jobs)
	for i, c := range cases {
		if !runs[2*i] {
			t.Errorf("the healthy twin does not run: %q", c.Healthy)
		}
		if runs[2*i+1] != (c.Outcome == "runs") {
			t.Errorf("the outcome is not %q: %q", c.Outcome, c.Faulty)
		}
	}
}
