package endtoend_test

import (
	"path/filepath"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

func TestReportsShowTheModuleThatReadsAWeight(t *testing.T) {
	save := func(name, values string) string {
		path := filepath.Join(t.TempDir(), "m.onnx")
		Must(codec.SaveOptions{}.Save(t.Context(), Sketch("input x f32[2]; output y f32[2]; weight "+name+" f32["+values+
			"; y = Mul x "+name+" name=/enc/gate/Mul"), path))
		return path
	}
	a, b, other := save("val_7", "2] 1 2"), save("val_7", "2] 1 5"), save("val_8", "] 3")
	printed := func(args ...string) string {
		out, _ := Command(t, args...).Output() // differences give the status 1
		return string(out)
	}
	Contains(t, printed("weights", a), "val_7 (enc.gate)")
	Contains(t, printed("weights", a, "--json"), `"name":"val_7"`, `"module":"enc.gate"`)
	Contains(t, printed("diff", a, b), "val_7 (enc.gate)")
	Contains(t, printed("diff", a, other, "--json"), `"name":"val_8","module":"enc.gate"`)
	Contains(t, printed("compare", a, b), `"val_7" (enc.gate)`)
}
