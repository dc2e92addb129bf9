//go:build unix

package endtoend_test

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	. "onnxtui/internal/dev/fixture"
)

func TestReportsFitATerminalOf80ColumnsAndCutNoName(t *testing.T) {
	const name = "model.encoder.layers.11.self_attention.query_projection.weight"
	path := sketched(t, "input x f32[batch,3]; weight "+name+" f32[3] 0.12345 -0.5 1e6; "+name+"_scaled = Mul x "+name+
		"; output "+name+"_scaled f32[batch,3]")
	for command, parts := range map[string][]string{
		"weights " + path:            {name, "F16 OVERFLOW", "0 in every row: ZEROS, NAN, INF, F16 UNDERFLOW"},
		"shapes " + path:             {name + "_scaled", "float32[batch,3]"},
		"run --dim batch=50 " + path: {name + "_scaled", "MEAN"},
		"compare --help":             {"--rtol", "Exit status"},
	} {
		term := Launch(t, 80, 200, strings.Fields(command)...).Shows(parts...)
		Equal(t, term.Ends(), 0)
		for line := range strings.Lines(ansi.Strip(term.Written())) {
			if line = strings.TrimRight(line, "\r\n"); ansi.StringWidth(line) > 80 && !strings.Contains(line, path) {
				t.Errorf("%s: too wide: %q", command, line)
			}
		}
	}
}
