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

func TestALoopCarriedValueMayBeEmpty(t *testing.T) {
	m := Sketch("input x f32[1]; input n i64[]; weight none f32[0]; weight zero i64[] 0; graph g {; input i; input go; input s; " +
		"size = Size s; empty = Equal size zero; t = Concat s x axis=0; output go; output t; output empty; };" +
		"last,y = Loop n _ none body=@g")
	empty, _ := m.Graph().Node(0).Subgraphs()[0].Value("empty")
	Equal(t, Must(infer.Options{Strict: true}.Run(t.Context(), m)).Elements(empty), []string{"?"})
}

func TestALoopThatMayNotRunMayReturnItsUnknownInput(t *testing.T) {
	m := Sketch("input x f32[3]; input n i64[]; u = acme.Op x; graph g {; input i; input go; input s; " +
		"t = Neg x; output go; output t; }; y = Loop n _ u body=@g")
	Equal(t, typeOfY(Must(infer.Options{Strict: true}.Run(t.Context(), m))), "f32[...]")
}

func TestALoopThatMayNotRunMayReturnItsOptionalInput(t *testing.T) {
	m := Sketch("input x f32[3]; input z f32[5]; input n i64[]; o = Optional z; graph g {; input i; input go; input s; " +
		"t = Neg x; output go; output t; }; y = Loop n _ o body=@g")
	Equal(t, typeOfY(Must(infer.Options{Strict: true}.Run(t.Context(), m))), "f32[...]")
}
