//go:build unix

package bench_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	. "onnxtui/internal/dev/fixture"
)

var trainees = []string{"cnn", "vit", "decoder", "resnet", "lstm"}

const trainingSteps = "8"

// trainingLoop is the loop of the manual on the batch in argv[2]. Like ours, its time is that of all steps.
const trainingLoop = `import numpy, onnxruntime, time
from sys import argv
options = onnxruntime.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = int(argv[4]), 3
session, batch, state = onnxruntime.InferenceSession(argv[1], options), dict(numpy.load(argv[2])), {}
names = [output.name for output in session.get_outputs()]
start = time.perf_counter()
for _ in range(int(argv[3])):
    state = {n.removesuffix(".next"): v for n, v in zip(names, session.run(names, batch | state)) if n.endswith(".next")}
print('{"seconds": %f}' % (time.perf_counter() - start))`

// trainable returns a network with a loss and AdamW, and its batch.
func trainable(b *testing.B, name string) (path, batch string) {
	original, path := Workload(b, "train_"+name), filepath.Join(b.TempDir(), "train.onnx")
	Succeed(b, "edit", original, "-o", path, "-e", "loss add cross-entropy", "-e", "optimizer add adamw lr=1e-4")
	return path, inputsOf(original)
}

func training(b *testing.B, path, batch, steps, threads string) func() *exec.Cmd {
	out := filepath.Join(b.TempDir(), "trained.onnx")
	return func() *exec.Cmd {
		return Command(b, "train", path, "--data", batch, "-o", out, "--batch", "64", "--steps", steps, "--threads", threads, "--json")
	}
}

func BenchmarkTrainingSteps(b *testing.B) {
	for _, threads := range []string{"1", "2"} {
		for _, name := range trainees {
			b.Run("threads="+threads+"/"+name, func(b *testing.B) {
				path, batch := trainable(b, name)
				compare(b, selfTimed(b, training(b, path, batch, trainingSteps, threads)), selfTimed(b, func() *exec.Cmd {
					return exec.CommandContext(b.Context(), Python(b), "-c", trainingLoop, path, batch, trainingSteps, threads)
				}))
			})
		}
	}
}

// BenchmarkLongTraining has for its peer a short run, whose memory it should not exceed.
func BenchmarkLongTraining(b *testing.B) {
	path, batch := trainable(b, "lstm")
	compare(b, selfTimed(b, training(b, path, batch, "200", "1")), selfTimed(b, training(b, path, batch, trainingSteps, "1")))
}
