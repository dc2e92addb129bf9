package infer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

func typeOfY(r *infer.Result) string {
	y, _ := r.Model().Graph().Value("y")
	return r.Type(y).Short()
}

func TestShapes(t *testing.T) {
	for sketch, want := range map[string]string{
		`input x f32[batch,seq,64]; weight heads i64[2] 4 -1; s = Shape x end=2
		 t = Concat s heads axis=0; y = Reshape x t`: "f32[batch,seq,4,16]",
		`input k f32[1,past,8]; input x f32[1,seq,8]; y = Concat k x axis=1`: "f32[1,past+seq,8]",
		`input x f32[1,3,h,32]; weight w f32[8,3,3,3]
		 y = Conv x w strides=2,2 pads=1,1,1,1`: "f32[1,8,(h+1)//2,16]",
		`input x f32[n,3]; y = NonZero x`:                                            "i64[2,?]",
		`input x f32[n]; t = com.example.Odd x; declare t i32[n,2]; y = Transpose t`: "i32[2,n]",
		`input x f32[n]; y = Relu t; t = Neg x`:                                      "f32[n]",
		`function F {; input a; b = Flatten a axis=$k; output b; }; input x f32[2,3,4]; t = local.F x k=1; y = local.F x k=2`: "f32[6,4]",
		`graph a {; t = Relu p; output t; }; graph b {; t = Relu q; output t; }
		 input p f32[n,2]; input q f32[n,3]; input c bool[]; y = If c then_branch=@a else_branch=@b`: "f32[n,?]",
		`graph body {; input i; input go; input s; t = Concat s s axis=0; output go; output t; }
		 input x f32[2,5]; input n i64[]; y = Loop n _ x body=@body`: "f32[?,5]",
		`input x f32[n,2]; weight i i64[] 1; s = SequenceConstruct x x; y = SequenceAt s i`: "f32[n,2]",
	} {
		r := infer.Run(Sketch(sketch))
		if got := strings.ReplaceAll(typeOfY(r), " ", ""); got != want || len(r.Conflicts()) > 0 {
			t.Errorf("%s\ngives %s with conflicts %v, want %s", sketch, got, r.Conflicts(), want)
		}
	}
}

func TestAContradictionIsRecordedOnceWithBothShapes(t *testing.T) {
	r := infer.Run(Sketch("input x f32[n,4]; weight w f32[5,2]; a = Relu x; b = MatMul a w; y = Add b x"))
	Equal(t, len(r.Conflicts()), 1)
	Equal(t, r.Conflicts()[0].Node.Index(), 1)
	Contains(t, r.Conflicts()[0].Message, "[n,4]", "[5,2]")
}

func TestCosts(t *testing.T) {
	m := Sketch("input x f32[n,4]; weight w f32[4,2]; y = MatMul x w")
	r := Must(infer.Options{Dims: map[string]int64{"n": 10}}.Run(t.Context(), m))
	Equal(t, r.Total(), infer.Cost{MACs: 80, Bytes: 80})
	Equal(t, infer.Run(m).Unsized(), []string{"n"})
}

func TestUnsupportedOperatorsDependOnTypes(t *testing.T) {
	m := Sketch("input h f16[2]; input c c64[2]; input b bf16[2]; x = Sin h; y = Identity h; z = Erf b; w = Odd c")
	Equal(t, infer.UnsupportedOps(m), []string{"Erf", "Odd"})
}

func TestHostileModelsEnd(t *testing.T) {
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "function F%d {; input a; b = local.F%d a; c = local.F%[2]d b; output c; };", i, i+1)
	}
	for sketch, want := range map[string]string{
		"function F {; input a; b = local.F a; output b; }; input x f32[2]; y = local.F x":   "?",
		doubling.String() + "input x f32[2]; t = local.F0 x; y = Relu x":                     "f32[2]",
		"weight s i64[2] 4611686018427387904 4; t = ConstantOfShape s; y = Flatten t axis=0": "f32[1,?]",
		"weight a i64[] 0; weight b i64[] 9000000000000; weight c i64[] 1; y = Range a b c":  "i64[9000000000000]",
		"input x f32[2]; y = Add x t; t = Relu y":                                            "f32[...]",
	} {
		r := infer.Run(Sketch(sketch))
		Equal(t, typeOfY(r), want)
		Equal(t, r.Faults(), nil)
	}
}

func standardSchemas() (all []*opset.Schema) {
	for _, domain := range []string{model.DefaultDomain, "ai.onnx.ml"} {
		for op := range opset.Names(domain) {
			all = append(all, slices.DeleteFunc(opset.Versions(domain, op), (*opset.Schema).RuntimeOnly)...)
		}
	}
	return all
}

func TestEveryStandardOperatorHasARule(t *testing.T) {
	for _, s := range standardSchemas() {
		if !infer.HasRule(s.Domain(), s.Name()) {
			t.Errorf("%s has none", s.Name())
		}
	}
}

func TestNoNodeTripsARule(t *testing.T) {
	schemas := standardSchemas()
	for op := range opset.Names("com.microsoft") {
		schemas = append(schemas, opset.Versions("com.microsoft", op)...)
	}
	const operands = `input a f32[]; input b f32[n]; input c f32[n,4]; input d f32[2,0,3]; input e f32[1,4,h,8]; input f f32; input g i64[2]
		weight h i64[] -1; weight i i64[1] 0; weight j i64[2] 3 -9; weight k i64[0]
		weight l f32[4] 1 0 -2 1e30; weight m i64[4] 9223372036854775807 1 2 0;`
	number := rapid.SampledFrom([]string{"0", "1", "-1", "2", "-7", "4", "9223372036854775807", "-9223372036854775808"})
	rapid.Check(t, func(t *rapid.T) {
		for range 40 {
			s := rapid.SampledFrom(schemas).Draw(t, "schema")
			words := []string{rapid.SampledFrom([]string{"y", "y,z", "y,z,_,w", "_"}).Draw(t, "outputs"), "=", s.Domain() + "." + s.Name()}
			words = append(words, rapid.SliceOfN(rapid.SampledFrom(strings.Split("abcdefghijklm_", "")), 0, 8).Draw(t, "inputs")...)
			for a := range s.Attributes() {
				if a.Kind == onnxpb.AttributeProto_INT && rapid.Bool().Draw(t, "given") {
					words = append(words, a.Name+"="+number.Draw(t, "int"))
				} else if a.Kind == onnxpb.AttributeProto_INTS && rapid.Bool().Draw(t, "given") {
					words = append(words, a.Name+"="+strings.Join(rapid.SliceOfN(number, 1, 4).Draw(t, "ints"), ",")+",")
				}
			}
			node := fmt.Sprintf("opset %s %d; %s", s.Domain(), s.Since(), strings.Join(words, " "))
			if faults := infer.Run(Sketch(operands + node)).Faults(); len(faults) > 0 {
				t.Fatal(node, faults)
			}
		}
	})
}

func TestAFloatRangeSubtractsInItsOwnType(t *testing.T) {
	m := Sketch("weight start f32[] 0.1; weight limit f32[] 1.1; weight delta f32[] 0.5; y = Range start limit delta")
	Equal(t, typeOfY(infer.Run(m)), "f32[2]")
}

func TestAUint64BeyondInt64IsUnknown(t *testing.T) {
	b := model.NewBuilder("g", 18)
	b.Input("x", model.TensorOf(model.Float32))
	b.Constant(model.NewTensor([]uint64{7, 1 << 63}, 2)).Cast(model.Int64).As("y")
	m := Must(b.Output("y", model.UnrankedTensorOf(model.Int64)).Build())
	y, _ := m.Graph().Value("y")
	Equal(t, infer.Run(m).Elements(y), []string{"7", "?"})
}
