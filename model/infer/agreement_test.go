package infer_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/internal/base/op"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// Inference works out on symbolic sizes what package op does on numbers. These tests hold the two together.

// expectLastDim demands a size of the last axis of y, where the dim n has another.
func expectLastDim(t *rapid.T, m *model.Model, n, want int64) {
	y, _ := m.Graph().Value("y")
	dims := Must(infer.Options{Dims: map[string]int64{"n": n}}.Run(t.Context(), m)).Type(y).Shape
	if len(dims) == 0 || dims[len(dims)-1] != model.Fixed(want) {
		t.Fatalf("the shape is %v, and must end in %d", dims, want)
	}
}

func TestWindowsAgreeWithTheEngines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, least, most int) int { return rapid.IntRange(least, most).Draw(t, name) }
		size, kernel, stride := draw("size", 1, 12), draw("kernel", 1, 4), draw("stride", 1, 4)
		extra := draw("extra", 0, stride-1)
		settings := fmt.Sprintf("kernel_shape=%d, strides=%d, dilations=%d, pads=%d,%d auto_pad=%s",
			kernel, stride, draw("dilation", 1, 2),
			draw("before", 0, 2), draw("after", 0, 2),
			rapid.SampledFrom([]string{op.ExplicitPads, op.ValidPads, op.SameUpper, op.SameLower}).Draw(t, "auto_pad"))
		for _, node := range []string{
			"Conv x w", "MaxPool x", "MaxPool x ceil_mode=1", fmt.Sprintf("ConvTranspose x w output_padding=%d,", extra),
		} {
			m := Sketch(fmt.Sprintf("input x f32[1,1,n]; weight w f32[1,1,%d]; y = %s %s", kernel, node, settings))
			w := Must(op.Of(m.Graph().Node(0)).Window(1))
			want := w.Slide(0, size, kernel).Out
			if m.Graph().Node(0).OpType() == "ConvTranspose" {
				want = w.TransposedSlide(0, size, kernel, extra, -1).In
			}
			if want >= 0 {
				expectLastDim(t, m, int64(size), int64(want))
			}
		}
	})
}

func TestSlicesAgreeWithTheEngines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bound := rapid.OneOf(rapid.Int64Range(-8, 8), rapid.SampledFrom([]int64{-1 << 63, 1<<63 - 1}))
		size, start, end := rapid.Int64Range(0, 6).Draw(t, "size"), bound.Draw(t, "start"), bound.Draw(t, "end")
		step := rapid.SampledFrom([]int64{-3, -1, 1, 2}).Draw(t, "step")
		_, want := op.SliceRange(size, start, end, step)
		const sketch = "input x f32[n]; s = Constant value_ints=%d,; e = Constant value_ints=%d,; " +
			"k = Constant value_ints=%d,; y = Slice x s e _ k"
		expectLastDim(t, Sketch(fmt.Sprintf(sketch, start, end, step)), size, want)
	})
}
