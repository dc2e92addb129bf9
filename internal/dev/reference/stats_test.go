package reference_test

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/base/npy"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/stats"
)

func TestStatisticsAndExportsAgreeWithNumpy(t *testing.T) {
	type job struct{ Path, Exports string }
	type answer struct {
		Exported bool
		Numbers  []float64
		Counts   []int64
	}
	var jobs []job
	for _, path := range append(CorpusModels(t, "exports"), Corpus(t, "oddities", "every_element_type.onnx")) {
		jobs = append(jobs, job{path, t.TempDir()})
		for i, tensor := range Must(codec.Load(path)).Graph().Initializers() {
			OK(t, npy.Save(t.Context(), tensor, filepath.Join(jobs[len(jobs)-1].Exports, fmt.Sprint(i, ".npy")), nil))
		}
	}
	compared := 0
	for j, answers := range Ask[[]answer](t, "weight_stats.py", jobs) {
		tensors := Must(codec.Load(jobs[j].Path)).Graph().Initializers()
		for i, got := range stats.All(t.Context(), tensors, nil) {
			want, numbers := answers[i], []float64{got.Min, got.Max, got.Mean, got.Std}
			same := want.Exported && (want.Counts == nil || fmt.Sprint(want.Counts) == fmt.Sprint([]int64{got.Zeros, got.NaN, got.Inf}))
			for k, number := range want.Numbers {
				same = same && math.Abs(numbers[k]-number) <= 1e-9*max(-got.Min, got.Max)
			}
			if compared++; !same {
				t.Errorf("%s in %s has %+v, want %+v", tensors[i].Name(), filepath.Base(jobs[j].Path), got, want)
			}
		}
	}
	t.Log(compared, "tensors")
}
