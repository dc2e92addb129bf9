package endtoend_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

var fenced = regexp.MustCompile("(?s)```(sh|python)\n(.*?)```")

// runIn runs a program in a folder, with the real binary on its path.
func runIn(t *testing.T, folder, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = folder, append(os.Environ(), "PATH="+filepath.Dir(Command(t).Path)+":"+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

// follow runs the examples of a page of the manual in a folder.
func follow(t *testing.T, page, folder string) string {
	t.Helper()
	var printed []string
	for _, block := range fenced.FindAllStringSubmatch(string(Read(filepath.Join(Root(), page))), -1) {
		if block[1] == "sh" {
			printed = append(printed, runIn(t, folder, "sh", "-ec", block[2]))
		} else {
			printed = append(printed, runIn(t, folder, Python(t), "-c", block[2]))
		}
	}
	return strings.Join(printed, "")
}

func TestTheTourDoesWhatItSays(t *testing.T) {
	folder := t.TempDir()
	Contains(t, follow(t, "docs/tour.md", folder), "model.onnx: no problems",
		"cannot run", "float32[8,10]", "holds NaN", "changes to 1 weight", "adamw")
	Equal(t, Must(codec.Load(filepath.Join(folder, "part.onnx"))).Graph().NumNodes(), 2)
}

func TestTheExamplesOfTheReadmeAndTheGuidesRun(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"model.onnx", "old.onnx"} {
		OK(t, os.WriteFile(filepath.Join(folder, name), Read(Path("mlp_ts.onnx")), 0o644))
	}
	Contains(t, follow(t, "README.md", folder), "no problems", "no differences")
	Contains(t, follow(t, "docs/files.md", folder), "adam.onnx")
	Contains(t, follow(t, "docs/editing.md", t.TempDir()), "Saved pixels.onnx", "Saved merged.onnx")
	Contains(t, follow(t, "docs/transforms.md", t.TempDir()), "Saved simple.onnx")
	Contains(t, follow(t, "docs/opsets.md", t.TempDir()), "Converted to opset 11")
	Contains(t, follow(t, "docs/precision.md", t.TempDir()), "float nodes to float16")
}

func TestTheExamplesOfTrainRun(t *testing.T) {
	Python(t)
	Contains(t, follow(t, "docs/training.md", t.TempDir()), "1,800 samples, and 200 held out", "from step 570", "Saved trained.onnx")
}

func TestTheWalkThroughFineTunesAModel(t *testing.T) {
	python, folder := Python(t), t.TempDir()
	follow(t, "docs/training.md", folder)
	const accuracy = `import numpy, onnxruntime, sys
x = numpy.random.default_rng(1).standard_normal((1000, 4), numpy.float32)
print((onnxruntime.InferenceSession(sys.argv[1]).run(None, {"input": x})[0].argmax(1) == x.argmax(1)).mean())`
	share := func(name string) float64 {
		lines := strings.Fields(runIn(t, folder, python, "-c", accuracy, name))
		return Must(strconv.ParseFloat(lines[len(lines)-1], 64))
	}
	if before, after := share("model.onnx"), share("tuned.onnx"); before > 0.6 || after < 0.95 {
		t.Errorf("the accuracy went from %g to %g", before, after)
	}
}
