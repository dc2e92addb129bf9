package transform_test

import (
	"onnxtui/codec"
	"onnxtui/model/transform"
	"runtime/debug"
	"testing"
)

func TestProf(t *testing.T) {
	debug.SetGCPercent(400)
	m, _ := codec.Load("/tmp/onnxtui-workloads/deep.onnx")
	r, _ := transform.Simplify(t.Context(), m)
	t.Log(r.Summary)
}
