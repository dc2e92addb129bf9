package model_test

import (
	"fmt"
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

var vector = model.TensorOf(model.Float32, model.Fixed(2))

func ExampleBuilder() {
	b := model.NewBuilder("classifier", 18)
	x := b.Input("x", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(2)))
	w := b.Initializer("w", model.NewTensor([]float32{1, 2}, 2, 1))
	x.MatMul(w).Relu().As("y")
	m, err := b.Output("y", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(1))).Build()
	if err != nil {
		panic(err)
	}
	for n := range m.Graph().Nodes() {
		fmt.Println(n.OpType(), n.Inputs(), n.Outputs())
	}
	// Output:
	// MatMul [x w] [matmul_1]
	// Relu [matmul_1] [y]
}

func TestBuildReportsEveryMistake(t *testing.T) {
	_, err := model.NewBuilder("empty", 18).Build()
	Contains(t, fmt.Sprint(err), "no inputs", "no outputs")

	b := model.NewBuilder("faulty", 18)
	b.Input("x", vector).Relu().As("x")
	b.Initializer("w", model.NewTensor([]float32{1, 2, 3}, 2, 2))
	b.Node(model.NodeSpec{Name: "twin", Inputs: []string{"ghost"}, Outputs: []string{"a"}})
	b.Node(model.NodeSpec{Name: "twin", Op: "Custom", Domain: "acme", Inputs: []string{"late"}, Outputs: []string{"b"}})
	b.Ref("a").Relu().As("late")
	_, err = b.Output("y", vector).Build()
	Contains(t, fmt.Sprint(err), `duplicate value name "x"`, `duplicate node name "twin"`, "empty op type", `undefined input "ghost"`,
		`nothing produces output "y"`, "do not fit float32[2,2]", `"acme", which is not imported`, `reads "late" before`)
}

func TestBuildingAgainLeavesTheFirstModelAlone(t *testing.T) {
	b := model.NewBuilder("twice", 18).DocString("first")
	b.Input("x", vector).Relu().As("y")
	first := Must(b.Output("y", vector).Build())
	b.Ref("y").Tanh()
	second := Must(b.DocString("second").Build())
	Equal(t, []any{first.Header().DocString, first.Graph().NumNodes(), second.Graph().NumNodes()}, []any{"first", 1, 2})
}

func TestTheBuilderKeepsNoSliceOfTheCaller(t *testing.T) {
	b, scalar := model.NewBuilder("g", 18), model.TensorOf(model.Float32)
	inputs := []model.Wire{b.Input("x", scalar)}
	inputs[0] = b.Op("Relu", inputs).As("y")
	Equal(t, Must(b.Output("y", scalar).Build()).Graph().Node(0).Inputs(), []string{"x"})
}

func TestEncodingRefusesWhatATypeCannotComeNear(t *testing.T) {
	for elem, value := range map[model.Elem]float64{model.Float4E2M1: 1000, model.Float8E8M0: -5, model.Float16: 1e6, model.Int8: 200} {
		_, err := elem.Encode([]float64{value})
		Refused(t, err, "cannot hold")
	}
}
