package infer_test

import (
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/infer"
)

func TestStrictTrustsOnlyTheInputsDeclarations(t *testing.T) {
	const reshape = "input x f32[2,6]; weight s i64[2] 3 4; y = Reshape x s;"
	for sketch, want := range map[string][2]string{
		reshape:                                   {"f32[3,4]", "f32[3,4]"},
		reshape + "input s i64[2]":                {"f32[3,4]", "f32[?,?]"},
		reshape + "input s i64[2]; ir 3":          {"f32[3,4]", "f32[3,4]"},
		"weight w f32[2]; input w f32; y = Neg w": {"f32[2]", "f32[...]"},
		"input x f32[4]; t = NonZero x; declare t i64[1,3]; y = Neg t": {"i64[1,3]", "i64[1,?]"},
		"input x f32[4]; input c bool[]; graph g {; t = NonZero x; output t i64[1,3]; }; y = If c then_branch=@g else_branch=@g": {
			"i64[1,3]", "i64[1,?]",
		},
		"input x f32[4]; input n i64[]; graph g {; input i; input go; input s f32[4]; " +
			"t = Concat s s axis=0; output go; output t; output s; };" +
			"last,y = Loop n _ x body=@g": {"f32[?,4]", "f32[?,?]"},
	} {
		m := Sketch(sketch)
		Equal(t, [2]string{typeOfY(infer.Run(m)), typeOfY(Must(infer.Options{Strict: true}.Run(t.Context(), m)))}, want)
	}
}
