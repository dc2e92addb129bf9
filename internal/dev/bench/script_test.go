//go:build unix

package bench_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

// eachNumbered repeats a text for i from 0, with those numbers for I and the next ones for J.
func eachNumbered(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.NewReplacer("I", fmt.Sprint(i), "J", fmt.Sprint(i+1)).Replace(text))
	}
	return all.String()
}

// BenchmarkScript sets 10,000 lines on 10,000 nodes against 1,000 on 1,000.
func BenchmarkScript(b *testing.B) {
	for name, lines := range map[string]string{
		"value rename": "value rename vI wI", "node add": "node add Mul after=vI inputs=0.5", "output add": "output add vI",
		"node bypass": "node bypass nI", "mixed": "node add Neg after=vI outputs=oI\noutput add oI\nnode rename @I mI",
	} {
		b.Run(name, func(b *testing.B) {
			editing := func(count int) job {
				m := Sketch("input v0 f32[n,4];" + eachNumbered(count+1, "vJ = Relu vI name=nI;") +
					fmt.Sprintf("output v%d f32[n,4]", count+1))
				script := Write(b, "script.txt", []byte(eachNumbered(count, lines+"\n")))
				return ours(b, "edit", Write(b, "m.onnx", Must(codec.Marshal(m))),
					"-o", filepath.Join(b.TempDir(), "out.onnx"), "-f", script)
			}
			compare(b, editing(10_000), editing(1_000))
		})
	}
}
