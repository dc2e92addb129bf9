package reference_test

import (
	"testing"

	. "onnxtui/internal/dev/fixture"
)

func TestARunReadsAndWritesNumpysFiles(t *testing.T) {
	type job struct {
		Binary, Given, Declared, Order string
		Compressed                     bool
	}
	var jobs []job
	for _, types := range [][2]string{
		{"f4", "f4"}, {"f8", "f4"}, {">f4", "f4"}, {"f4", "f2"}, {"f2", "f2"}, {"i4", "i8"}, {">i8", "i4"}, {"i8", "f4"}, {"f8", "i8"},
		{"u1", "u1"}, {"?", "?"}, {"?", "i8"}, {"c8", "c8"}, {"U2", "U2"},
	} {
		jobs = append(jobs, job{Command(t).Path, types[0], types[1], "C", false}, job{Command(t).Path, types[0], types[1], "F", true})
	}
	for i, differences := range Ask[[]string](t, "npz_files.py", jobs) {
		if len(differences) > 0 {
			t.Errorf("%+v: %q", jobs[i], differences)
		}
	}
}
