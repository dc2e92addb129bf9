package edit_test

import (
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
)

// twoConstants builds a model whose Constants "a" and "b" share one TensorProto, as two inlined calls of a function do.
func twoConstants() *model.Model {
	b, target := model.NewBuilder("g", 18), model.NewTensor([]int64{2, 3}, 2)
	for i, name := range []string{"a", "b"} {
		in := b.Input("x"+name, model.TensorOf(model.Float32, model.Dims([][]int64{{2, 3, 1}, {6}}[i]...)...))
		b.Op("Reshape", []model.Wire{in, b.Constant(target).As(name)}).As("y" + name)
		b.Output("y"+name, model.UnrankedTensorOf(model.Float32))
	}
	return Must(b.Build())
}

func valueNamed(g *model.Graph, name string) model.Value {
	v, _ := g.Value(name)
	return v
}

func TestAnEditOfAConstantLeavesItsCopyUnchanged(t *testing.T) {
	m := twoConstants()
	resized, _, err := edit.SetDim(valueNamed(m.Graph(), "xa"), 0, model.Fixed(5))
	Equal(t, err, nil)
	data := Must(model.Int64.Encode([]float64{5, 3}))
	replaced := Must(edit.SetWeights(m, edit.Weight{Value: valueNamed(m.Graph(), "a"), Dims: []int64{2}, Data: data}))
	for _, edited := range []*model.Model{resized, replaced} {
		for name, want := range map[string][]int64{"a": {5, 3}, "b": {2, 3}} {
			stored, _ := edit.Stored(valueNamed(edited.Graph(), name))
			Equal(t, Must(stored.Ints(2)), want)
		}
	}
}

func TestABypassRefusesANameThatAReturningSubgraphShadows(t *testing.T) {
	m := Sketch("input x f32[2]; input n i64[]; r = Relu x; graph g {; input i; input go; input x; output go; output r; };" +
		"y = Loop n _ x body=@g; output y")
	if _, err := edit.Bypass(m.Graph().Node(0), 0); err == nil {
		t.Error("the body now returns its own x")
	}
}

func TestAppendingDropsExpressionsOverAClashingDim(t *testing.T) {
	first := Sketch("input x f32[n]; y = Neg x; output y f32[n]")
	for i := range 50 { // the result must not depend on the order of a map
		declaration := []string{"", "declare t i64[1,n]; "}[i%2]
		second := Sketch("input i f32[m]; t = NonZero i; " + declaration + "o = Concat t t axis=1; output o i64[1,2*n]")
		merged, _, err := edit.Appending{Connections: []edit.Connection{{Output: "y", Input: "i"}}}.Apply(first, second)
		Equal(t, err, nil)
		if got := infer.Run(merged).Type(valueNamed(merged.Graph(), "o")).Short(); got != "i64[1,?]" {
			t.Fatal(got)
		}
	}
}

func TestAFunctionGetsTheImportThatApplies(t *testing.T) {
	p := SketchProto("opset ai.onnx 11; opset ai.onnx 18; function F {; input a; b = Neg a; output b; }; input x; y = local.F x")
	p.Functions[0].OpsetImport = nil
	Equal(t, edit.ShareOpsets(model.FromProto(p)).Functions()[0].Opsets(), model.Opsets{{Domain: model.DefaultDomain, Version: 18}})
}

func TestOnlyEqualDequantizedRowsAreRepeated(t *testing.T) {
	for operands, isRepeated := range map[string]bool{"one": true, "three axis=1": true, "two axis=0": false, "two axis=-2": false} {
		m := Sketch("input x f32[2,3]; weight q i8[2,3] 1 2 3 1 2 3; weight one f32[] 1; weight two f32[2] 1 5; " +
			"weight three f32[3] 1 5 7; w = DequantizeLinear q " + operands + "; y = Add x w; output y")
		_, report, err := edit.SetDim(valueNamed(m.Graph(), "x"), 0, model.Fixed(4))
		Equal(t, err, nil)
		if got := len(report.Adapted) > 0; got != isRepeated {
			t.Errorf("%s: repeated is %v", operands, got)
		}
	}
}
