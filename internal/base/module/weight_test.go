package module_test

import (
	"fmt"
	"strings"
	"testing"

	"onnxtui/internal/base/module"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/train"
)

const head = "input x f32[2,2]; weight w f32[2,2]; weight enc.fc.bias f32[2]; output y f32[2,2]; "

func TestAWeightBelongsToTheModuleThatReadsIt(t *testing.T) {
	var shared strings.Builder
	for i := range 65 {
		fmt.Fprintf(&shared, "y%d = Mul x w name=/enc/Mul_%d; ", i, i)
	}
	for nodes, want := range map[string]string{
		"y = MatMul x w name=/enc/layer.0/q/MatMul":                               "enc.layer.0.q",
		"y = MatMul x w name=/layer1/layer1.0/conv/MatMul":                        "layer1.0.conv",
		"a = MatMul x w name=/enc/q/MatMul; y = MatMul a w name=/enc/qk/MatMul":   "enc",
		"a = MatMul x w name=/enc/q/MatMul; y = MatMul a w name=/MatMul":          "",
		"c = Cast w to=1; t = Transpose c; y = MatMul x t name=/enc/q/MatMul":     "enc.q",
		"a = MatMul x w; y = Add enc.fc.bias a":                                   "enc.fc",
		"y = Gemm x w enc.fc.bias":                                                "enc.fc",
		"a = Mul x w; y = Add enc.fc.bias a":                                      "",
		"y = MatMul x w name=/w/MatMul":                                           "",
		"y = Relu x":                                                              "",
		"a = Reshape w b; b = Identity a":                                         "",
		"graph g {; a = Neg w name=/in/Neg; output a; }; y = If x then_branch=@g": "in",
		shared.String(): "",
	} {
		if got := module.OfName(Sketch(head+nodes).Graph(), "w"); got != want {
			t.Errorf("%s: got %q, want %q", nodes, got, want)
		}
	}
}

func TestOnlyWeightsWithoutAPathShowAModule(t *testing.T) {
	g := Sketch(head + "k = Constant value_float=2.0; a = Gemm x k enc.fc.bias name=/head/Gemm; y = Relu a name=/head/Relu").Graph()
	for name, want := range map[string]string{"k": "head", "enc.fc.bias": "", "a": "", "x": "", "absent": ""} {
		Equal(t, module.OfName(g, name), want)
	}
}

func TestADynamoNamespaceGivesTheModule(t *testing.T) {
	p := SketchProto(head + "y = MatMul x w name=node_MatMul_1")
	p.Graph.Node[0].MetadataProps = []*onnxpb.StringStringEntryProto{
		{Key: new("namespace"), Value: new(": Net/enc: Encoder/enc.layers.0: Block/enc.layers.0.q: Linear/linear: aten.linear.default")},
	}
	Equal(t, module.OfName(model.FromProto(p).Graph(), "w"), "enc.layers.0.q")
}

func TestTrainingNodesAreNoReaders(t *testing.T) {
	m := Must(train.AddOptimizer(Sketch(head+"y = Gemm x w enc.fc.bias name=/head/Gemm"), train.Optimizers()[0])).Model
	Equal(t, module.OfName(Must(train.AddLoss(m, train.Losses()[0], "y")).Model.Graph(), "w"), "head")
}
