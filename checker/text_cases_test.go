package checker_test

import (
	"os"
	"path/filepath"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

func checkText(t *testing.T, text string) []checker.Problem {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnxtxt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	m := Must(codec.Load(path))
	defer func() { _ = codec.Close(m) }()
	return checker.Check(m)
}

func TestScanDirectionsMayComeFromTheCaller(t *testing.T) {
	Equal(t, messages(checkText(t, `<ir_version: 8, opset_import: ["": 18, "local": 1]>
		g (float[3,2] x) => (float[3,2] y) { y = local.F <order = [1]> (x) }
		<domain: "local", opset_import: ["": 18]>
		F <order> (a) => (b) {
			b = Scan (a) <num_scan_inputs = 1, scan_input_directions: ints = @order,
				body = step (float[2] row) => (float[2] out) { out = Neg (row) }>
		}`)), "")
}

func TestAWarningAboutAnAttributeDoesNotHideAnError(t *testing.T) {
	problems := checkText(t, `<ir_version: 8, opset_import: ["": 16]>
		g (float[3] x, int64[1] i, int32[1] u) => (float[3] y) { y = ScatterElements <reduction = "max"> (x, i, u) }`)
	if checker.Count(problems, checker.Error) != 1 || checker.Count(problems, checker.Warning) != 1 {
		t.Errorf("want an error for the types and a warning for the reduction, and got:%s", messages(problems))
	}
}
