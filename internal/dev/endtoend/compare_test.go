package endtoend_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	. "onnxtui/internal/dev/fixture"
)

type comparedPair struct {
	A, B   string
	Agree  bool
	MaxAbs float64 `json:"max_abs"`
	Cosine float64
	SNR    float64 `json:"snr_db"`
}

type compareReport struct {
	Agree           bool
	Outputs, Values []comparedPair
	Cause           *struct{ Node, Value, Message string }
	Quantized       []struct{ Name, Warning string }
}

func sketchFile(t *testing.T, text string) string {
	return Write(t, "model.onnx", Must(proto.Marshal(SketchProto(text))))
}

func compared(t *testing.T, status int, args ...string) compareReport {
	t.Helper()
	outcome := Execute(t, append([]string{"compare", "--json"}, args...)...)
	Equal(t, []any{outcome.Status, outcome.Stderr}, []any{status, ""})
	return decode[compareReport](t, outcome.Stdout)
}

const scaling = "input x f32[8]; output y; weight w f32[] 2; a = Mul x w name=scale; y = Neg a"

func TestCompareNamesTheWeightThatDiffers(t *testing.T) {
	a, b := sketchFile(t, scaling), sketchFile(t, strings.Replace(scaling, "f32[] 2", "f32[] 2.5", 1))
	same := compared(t, 0, a, a)
	Equal(t, []any{same.Agree, same.Cause == nil, same.Outputs}, []any{true, true, []comparedPair{{"y", "y", true, 0, 1, 999}}})

	r := compared(t, 1, a, b, "--input", "x=ones")
	Equal(t, []any{r.Agree, r.Cause.Node, r.Cause.Value, len(r.Values), r.Outputs[0].MaxAbs}, []any{false, "scale", "w", 2, 0.5})
	compared(t, 0, a, b, "--rtol", "0.3")
	compared(t, 0, a, b, "--input", "x=ones", "--rtol", "0", "--atol", "0.5")
	compared(t, 1, a, b, "--input", "x=ones", "--rtol", "0", "--atol", "0.49")

	Contains(t, Execute(t, "compare", a, b).Stdout, "A and B disagree.", "rtol 0.0001", "█", "^ cause", `weight "w" is 2.5, but 2 in A`)
	plain := Execute(t, "compare", a, b, "--ascii", "--all").Stdout
	Equal(t, []bool{strings.Contains(plain, "#"), strings.Contains(plain, `\u`)}, []bool{true, false})
}

func TestCompareGivesNumbersForWhatCannotBeMeasured(t *testing.T) {
	a := sketchFile(t, scaling)
	for _, other := range []string{
		scaling + "; output z; z = Abs x", strings.Replace(scaling, "Neg a", "Sqrt a", 1), strings.Replace(scaling, "Neg a", "Size a", 1),
		strings.Replace(scaling, "Neg a", "Unheard a", 1),
	} {
		for _, files := range [][]string{{a, sketchFile(t, other)}, {sketchFile(t, other), a}} {
			files = append(files, "--input", "x=-1")
			r := compared(t, 1, files...)
			last := r.Outputs[len(r.Outputs)-1]
			Equal(t, []any{last.Agree, last.MaxAbs > 1e300, last.SNR}, []any{false, true, -999.0})
			Equal(t, Execute(t, append([]string{"compare", "--all"}, files...)...).Status, 1)
		}
	}
}

func TestCompareListsQuantizedTensors(t *testing.T) {
	const head = "input x f32[64]; output y; "
	a := sketchFile(t, head+"y = Identity x")
	b := sketchFile(t, head+"weight s f32[] 1; weight z i8[]; q = QuantizeLinear x s z; y = DequantizeLinear q s z")
	r := compared(t, 1, a, b)
	Equal(t, []string{r.Cause.Value, r.Quantized[0].Name}, []string{"s", "q"})
	Contains(t, Execute(t, "compare", a, b).Stdout, "Quantized tensors", "-128..127", "q: scale too large")
}

func TestCompareRefusesWrongUsage(t *testing.T) {
	a := sketchFile(t, scaling)
	for mention, args := range map[string][]string{
		"a second file": {a}, "one or two files": {a, a, a},
		"no engine": {a, "--engine", "builtin,tvm"}, "give a number": {a, a, "--rtol", "-1"},
		"two separated by a comma": {a, "--engine", "builtin,builtin,builtin"}, "missing.onnx": {a, "missing.onnx"},
	} {
		outcome := Execute(t, append([]string{"compare"}, args...)...)
		Equal(t, outcome.Status, 2)
		Contains(t, outcome.Stderr, mention)
	}
}

func TestCompareRunsOneModelOnTwoEngines(t *testing.T) {
	r := compared(t, 0, Path("mlp_ts.onnx"), "--engine", "builtin,onnxruntime", "--python", Python(t))
	Equal(t, len(r.Values) > 3, true)
}

func TestTheExamplesOfComparingRun(t *testing.T) {
	folder := t.TempDir()
	for name, source := range map[string]string{"old.onnx": "mlp_ts.onnx", "new.onnx": "mlp_dynamo.onnx"} {
		OK(t, os.WriteFile(filepath.Join(folder, name), Read(Path(source)), 0o644))
	}
	Contains(t, follow(t, "docs/comparing.md", folder), "A and B agree", "Values", `"agree":true`)
}
