package model_test

import (
	"slices"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func branch(name string, apply func(model.Wire) model.Wire) model.Attribute {
	b := model.NewBuilder(name, 18)
	apply(b.Ref("hidden")).As(name + "_out")
	return model.GraphAttr(name, Must(b.Output(name+"_out", vector).BuildSubgraph()))
}

func TestSubgraphsSeeOuterValues(t *testing.T) {
	b := model.NewBuilder("outer", 18)
	b.Input("x", vector).Relu().As("hidden")
	b.Op("If", []model.Wire{b.Input("flag", model.TensorOf(model.Bool))}, branch("then_branch", model.Wire.Tanh),
		branch("else_branch", model.Wire.Sigmoid)).As("y")
	g := Must(b.Output("y", vector).Build()).Graph()

	hidden, _ := g.Value("hidden")
	var readers []string
	for _, use := range hidden.Uses() {
		readers = append(readers, use.Node.Graph().Label()+" "+use.Node.OpType())
	}
	Equal(t, readers, []string{"then_branch Tanh", "else_branch Sigmoid"})
	inner, _ := g.Node(1).Subgraphs()[0].Node(0).Input(0)
	producer, _, _ := inner.Producer()
	if inner != hidden || producer != g.Node(0) {
		t.Error("the subgraph does not resolve to the outer value")
	}
	if _, visible := g.Value("then_branch_out"); visible {
		t.Error("the outer graph sees an inner value")
	}
}

func TestAnInputWithAnInitializerIsAWeight(t *testing.T) {
	b := model.NewBuilder("defaults", 18)
	b.Initializer("w", model.NewTensor([]float32{1, 2}, 2))
	b.Input("x", vector).Add(b.Input("w", vector)).As("y")
	g := Must(b.Output("y", vector).Build()).Graph()
	Equal(t, g.Inputs(), []model.Port{{Name: "x", Type: vector}})
	Equal(t, len(g.DeclaredInputs()), 2)
}

func TestRareFeaturesAreIndexed(t *testing.T) {
	load := func(name string) *model.Model { return Must(codec.Load(Path(name))) }

	var kinds []model.Kind
	g := load("non_tensor_types.onnx").Graph()
	for _, p := range slices.Concat(g.Inputs(), g.Outputs()) {
		kinds = append(kinds, p.Type.Kind)
	}
	for _, kind := range []model.Kind{model.SequenceKind, model.MapKind, model.OptionalKind} {
		if !slices.Contains(kinds, kind) {
			t.Errorf("kind %d is missing from %v", kind, kinds)
		}
	}
	if _, _, sparse := load("sparse_initializer.onnx").Graph().Initializers()[0].Sparse(); !sparse {
		t.Error("the sparse initializer is not sparse")
	}
	if info := load("training_info.onnx").TrainingInfo()[0]; info.Algorithm.NumNodes() == 0 || len(info.UpdateBindings()) == 0 {
		t.Error("the training info is empty")
	}
	if m := load("sharded.onnx"); m.Graph().Node(0).Placements()[0].Configuration != m.DeviceConfigurations()[0].Name {
		t.Error("the node is not placed on the model's configuration")
	}
	if g := load("function_overloads.onnx").Graph(); g.Node(0).Function() == g.Node(1).Function() || g.Node(1).Function() == nil {
		t.Error("overloads are not told apart")
	}
}

func TestAProtoIsNeverShared(t *testing.T) {
	p := Must(Must(codec.Load(Path("mlp_ts.onnx"))).Proto())
	m := model.FromProto(p)
	p.Graph.Node[0].OpType = new("Changed")
	Must(m.Proto()).Graph.Node[0].OpType = new("Changed")
	Equal(t, m.Graph().Node(0).OpType(), "Gemm")
}
