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
		if !mutant.Runs {
			failing, found = failing+1, found+min(len(problems), 1)
		}
	}
	if t.Logf("found %d of %d", found, failing); failing == 0 || 100*found < 85*failing {
		t.Error("that is under 85%")
	}
}
