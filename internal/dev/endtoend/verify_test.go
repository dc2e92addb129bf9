package endtoend_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

func TestAnOldErrorDoesNotBlockATransform(t *testing.T) {
	path := Write(t, "model.onnx", Must(codec.Marshal(Sketch("input x f32[7]; weight i i64[] 7; y = Gather x i; output y f32[]"))))
	Succeed(t, "edit", path, "--in-place", "-e", "precision set float16")
}

func TestVerifySavesOnlyWhatItHasChecked(t *testing.T) {
	const scaled = "input x f32[n,2]; weight k f32[] 3; a = Identity x; y = Mul a k; output y f32[n,2]"
	const masked = "input x f32[4]; weight mask f32[4] 0 0 -1e9 -2e9; a = Neg x name=negate; y = Add a mask; output y f32[4]"
	const summed = "input x f32[n,2]; weight axis i64[1] 0; y = ReduceSum x axis name=sum; output y f32[?,2]"
	for _, c := range []struct {
		sketch, command string
		flags           []string
		status          int
		mention         string
	}{
		{scaled, "graph simplify", nil, 0, "The outputs agree on generated inputs of two sizes: the largest difference is 0."},
		{scaled, "graph simplify", []string{"--input", "x=1,2"}, 0, "agree on the given inputs"},
		{scaled, "weight set k 3.1", []string{"--input", "x=1,10"}, 1, `the largest difference is 1, in "y"`},
		{scaled, "weight set k 3.1", []string{"--rtol", "0.1"}, 0, "agree"},
		{"weight k f32[] -1; y = Log k; output y f32[]", "graph simplify", nil, 0, "holds NaN on both sides"},
		{strings.Replace(summed, "[n,2]", "[?,2]", 1), "node bypass sum", nil, 1, "differ at axis 0 of x=2"},
		{"input x f32[0]; y = Neg x name=n; output y f32[0]", "node bypass n", nil, 1, "Every output is empty"},
		{masked, "node bypass negate", nil, 1, "The outputs differ"},
		{summed, "node bypass sum", nil, 1, "differ at n=2"},
		{
			"opset ai.onnx 20; opset acme 1; input x f32[2]; y = acme.Spin x; output y f32[2]",
			"meta set a b", nil, 1, "could not be verified",
		},
	} {
		path := Write(t, "model.onnx", Must(codec.Marshal(Sketch(c.sketch))))
		out := filepath.Join(t.TempDir(), "out.onnx")
		done := Execute(t, append([]string{"edit", path, "-o", out, "-e", c.command, "--verify"}, c.flags...)...)
		_, err := os.Stat(out)
		Contains(t, done.Stdout+done.Stderr, c.mention)
		Equal(t, [2]any{done.Status, err == nil}, [2]any{c.status, c.status == 0})
	}
	Contains(t, Execute(t, "edit", Path("mlp_ts.onnx"), "-o", filepath.Join(t.TempDir(), "o.onnx"), "--seed", "1").Stderr, "needs --verify")
}
