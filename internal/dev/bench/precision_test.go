//go:build unix

package bench_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "onnxtui/internal/dev/fixture"
)

// BenchmarkFloat16 has for its peer the least that a converter in Python must do: load, convert each weight and save.
func BenchmarkFloat16(b *testing.B) {
	const withNumpy = `model = onnx.load(argv[1])
for t in model.graph.initializer:
    t.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(t).astype(numpy.float16), t.name))
onnx.save(model, argv[2])`
	path, out := Workload(b, "heavy"), filepath.Join(b.TempDir(), "out.onnx")
	anew := func(j job) job {
		return func() (time.Duration, float64) {
			defer os.Remove(out)
			return j()
		}
	}
	compare(b, anew(ours(b, "edit", path, "-o", out, "-e", "precision set float16")), anew(python(b, withNumpy, path, out)))
}
