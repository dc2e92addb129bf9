package verify_test

import (
	"context"
	"strings"
	"testing"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/verify"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func withDims(m *model.Model, script string) *model.Model {
	for args := range strings.SplitSeq(script, ";") {
		m = Must(command.New("dim set", strings.Fields(args)).Run(m)).Model
	}
	return m
}

func TestABatchIsComparedWithItsSamples(t *testing.T) {
	for _, c := range []struct {
		sketch, script string
		want           verify.Outcome
		mention        string
	}{
		{"input x f32[1,4,6]; weight s i64[2] 4 6; a = Reshape x s; y = Softmax a", "x 0 n", verify.Agrees, "batch of 3"},
		{"input x f32[3,4]; y = Transpose x", "x 0 ?", verify.Agrees, "batch of 4"},
		{"input x f32[64,4]; y = Relu x", "x 0 n", verify.Agrees, "batch of 3"},
		{"input x f32[2,4]; input z f32[2,4]; y = Mul x z", "x 0 5; z 0 5", verify.Agrees, "batch of 5"},
		{"input x f32[1,4]; y = Softmax x axis=0", "x 0 n", verify.Differs, "sample 0"},
		{"input x f32[2,4]; y = ReduceMean x", "x 0 n", verify.Differs, "mixed"},
		{"input x f32[1,4]; weight a i64[1] 0; y = Squeeze x a name=culprit", "x 0 n", verify.Differs, "culprit"},
		{"input x f32[1,4]; y = some.where.Custom x", "x 0 n", verify.Unverified, "original does not run"},
		{"input x f32[1,4]; y = RandomUniformLike x", "x 0 n", verify.Unverified, "random"},
	} {
		before := Sketch(c.sketch + "; output y f32")
		batch, found := verify.FindBatch(before, withDims(before, c.script))
		Equal(t, found, true)
		verdict := Must(verify.Options{}.RunBatch(context.Background(), batch))
		Contains(t, verdict.Message, c.mention)
		Equal(t, verdict.Outcome, c.want)
	}
}

func TestOnlyAFixedDimThatMayCountSamplesIsABatch(t *testing.T) {
	before := Sketch("input x f32[n,3,8]; y = Relu x; output y f32")
	for _, script := range []string{"x 0 batch", "x 0 4", "x 2 width"} {
		_, found := verify.FindBatch(before, withDims(before, script))
		Equal(t, found, false)
	}
}

func TestABatchNeedsASample(t *testing.T) {
	withBatch := func(size string) *model.Model { return Sketch("input x f32[" + size + ",4]; y = Relu x; output y f32") }
	_, found := verify.FindBatch(withBatch("1"), withBatch("0"))
	Equal(t, found, false)
	batch, _ := verify.FindBatch(withBatch("1"), withBatch("-1"))
	Contains(t, Must(verify.Options{}.RunBatch(t.Context(), batch)).Message, "batch of 3")
}

func TestANegativeSizeIsDynamic(t *testing.T) {
	before := Sketch("input x f32[-1,4]; y = Relu x; output y f32")
	verdict := Must(verify.Options{}.Run(t.Context(), before, withDims(before, "x 0 n")))
	Contains(t, verdict.Message, "The outputs agree")
}

func TestALimitOfTheEngineIsNotADifference(t *testing.T) {
	before := Sketch("input x f32[1,65536]; y = Relu x; output y f32")
	custom := Sketch("opset ai.onnx 20; opset some.where 1; input x f32[1,65536]; y = some.where.Custom x; output y f32")
	large := Sketch("input x f32[1,65536]; weight s i64[2] 64 65536; e = Expand x s; y = ReduceMax e; output y f32")
	var o verify.Options
	o.Memory = 1 << 20
	for after, mention := range map[*model.Model]string{custom: "Custom", large: "limit"} {
		verdict := Must(o.Run(t.Context(), before, after))
		Contains(t, verdict.Message, mention)
		Equal(t, []any{verdict.Message, verdict.Outcome}, []any{verdict.Message, verify.Unverified})
	}
	batch, _ := verify.FindBatch(before, withDims(before, "x 0 64"))
	verdict := Must(o.RunBatch(t.Context(), batch))
	Contains(t, verdict.Message, "limit")
	Equal(t, []any{verdict.Message, verdict.Outcome}, []any{verdict.Message, verify.Unverified})
}
