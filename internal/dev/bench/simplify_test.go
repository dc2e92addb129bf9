//go:build unix

package bench_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "onnxtui/internal/dev/fixture"
)

// optimize has onnxruntime apply its basic optimizations to argv[1], and save the result as argv[2].
const optimize = `import onnxruntime
options = onnxruntime.SessionOptions()
options.graph_optimization_level, options.optimized_model_filepath = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC, argv[2]
onnxruntime.InferenceSession(argv[1], options)`

const checkAndSave = `model = onnx.load(argv[1])
onnx.checker.check_model(model, full_check=True)
onnx.save(model, argv[2])`

func BenchmarkSimplify(b *testing.B) {
	out := filepath.Join(b.TempDir(), "out.onnx")
	anew := func(j job) job {
		return func() (time.Duration, float64) {
			defer os.Remove(out)
			return j()
		}
	}
	simplifying := func(b *testing.B, name string) job {
		return anew(ours(b, "edit", Workload(b, name), "-o", out, "-e", "graph simplify"))
	}
	b.Run("bert_base", func(b *testing.B) {
		compare(b, simplifying(b, "bert_base"), anew(python(b, optimize, Workload(b, "bert_base"), out)))
	})
	b.Run("deep", func(b *testing.B) {
		compare(b, simplifying(b, "deep"), anew(python(b, checkAndSave, Workload(b, "deep"), out)))
	})
	b.Run("growth", func(b *testing.B) { compare(b, simplifying(b, "deep"), simplifying(b, "deep10k")) })
}

func BenchmarkPrune(b *testing.B) {
	path, out := Workload(b, "branches"), filepath.Join(b.TempDir(), "out.onnx")
	for _, command := range []string{"graph prune", "fix"} {
		b.Run(command, func(b *testing.B) {
			compare(b, ours(b, "edit", path, "-o", out, "-e", command), python(b, "onnx.save(onnx.load(argv[1]), argv[2])", path, out))
		})
	}
}
