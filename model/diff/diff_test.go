package diff_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/diff"
	"onnxtui/model/onnxpb"
)

const base = "input x f32[2]; weight w1 f32[2] 1 2; weight w2 f32[2] 3 4; v1 = Mul x w1 name=n1; v2 = Mul v1 w2 name=n2; " +
	"y = Elu v2 alpha=0.5 name=n3; output y f32[2];"

func TestChanges(t *testing.T) {
	for _, c := range []struct {
		replace []string
		want    string
	}{
		{nil, ""},
		{[]string{"3 4", "3 4.5"}, "changed weight w2: 1 of 2 elements differ, by at most 0.5"},
		{[]string{"3 4", "3 NaN"}, "changed weight w2: 1 of 2 elements differ, some as NaN or infinity"},
		{[]string{"alpha=0.5", "alpha=0.25"}, "changed node n3: alpha: 0.5 → 0.25"},
		{[]string{"weight w1", "weight x f32[2]; weight w1"}, "changed input x: has a default now"},
		{[]string{"Elu", "LeakyRelu"}, "changed node n3: Elu → LeakyRelu"},
		{[]string{"Mul v1 w2", "Mul x w2"}, "changed node n2: input 0 reads x, not v1"},
		{[]string{"input x f32[2]", "ir 9; input x f32[n]"}, "changed header ir_version: 10 → 9|changed input x: float32[2] → float32[n]"},
		{[]string{"y = Elu v2", "t = Abs v2 name=new; y = Elu t"}, "added node new: Abs|changed node n3: input 0 reads t, not v2"},
		{[]string{"v2 = Mul v1 w2 name=n2;", "", "Elu v2", "Elu v1"}, "removed node n2: Mul|changed node n3: input 0 reads v1, not v2"},
		{
			[]string{"n1", "n2", "n2", "n3", "n3", "n4", "w1", "w2", "w2", "w3"},
			"renamed weight w2: was w1|renamed weight w3: was w2|renamed node n2: was n1|renamed node n3: was n2|renamed node n4: was n3",
		},
		{
			[]string{"n1", "n2", "n2", "n3", "n3", "n4", "v2 = Mul v1", "t = Abs v1 name=n1; v2 = Mul t"},
			"added node n1: Abs|changed node n3: input 0 reads t, not v1|" +
				"renamed node n2: was n1|renamed node n3: was n2|renamed node n4: was n3",
		},
	} {
		var got []string
		for _, change := range Must(diff.Compare(t.Context(), Sketch(base), Sketch(strings.NewReplacer(c.replace...).Replace(base)))) {
			got = append(got, fmt.Sprintf("%s %s %s: %s", change.Kind, change.Part, change.Name, change.Detail))
		}
		Equal(t, strings.Join(got, "|"), c.want)
	}
}

func TestWhatCannotAlterTheResultIsCosmetic(t *testing.T) {
	const spelt = "input x f32[2]; y = Elu x alpha=1.0 name=a; output y f32[2]"
	for other, want := range map[string]bool{
		strings.Replace(spelt, "alpha=1.0", "", 1):          true,
		strings.Replace(spelt, "name=a", "name=b", 1):       true,
		strings.Replace(spelt, "1.0", "2.0", 1):             false,
		strings.ReplaceAll(spelt, " y f32[2]", " y f32[n]"): false,
		strings.ReplaceAll(spelt, " x", " pixels"):          false,
	} {
		changes := Must(diff.Compare(t.Context(), Sketch(spelt), Sketch(other)))
		Equal(t, fmt.Sprint(other, len(changes), changes[0].Cosmetic), fmt.Sprint(other, 1, want))
	}
}

func TestFormsThatPrintAlikeStillDiffer(t *testing.T) {
	named, sparse := SketchProto(base), SketchProto(base)
	named.GetGraph().GetInput()[0].Type = model.TensorOf(model.Float32, model.Named("2")).Proto()
	g := sparse.GetGraph()
	indices := SketchProto("weight i i64[2] 0 1").GetGraph().GetInitializer()[0]
	g.SparseInitializer = []*onnxpb.SparseTensorProto{{Values: g.GetInitializer()[0], Indices: indices, Dims: []int64{2}}}
	g.Initializer = g.GetInitializer()[1:]
	for mention, p := range map[string]*onnxpb.ModelProto{"a number in one model": named, "sparse in only one": sparse} {
		Contains(t, Must(diff.Compare(t.Context(), Sketch(base), model.FromProto(p)))[0].Detail, mention)
	}
}

func TestAChangeInABranchIsFoundThere(t *testing.T) {
	const branching = "graph b {; t = Elu x alpha=0.5; output t; }; graph e {; t = Neg x; output t; }; input x f32[2]; input c bool[]; " +
		"y = If c then_branch=@b else_branch=@e; output y"
	changes := Must(diff.Compare(t.Context(), Sketch(branching), Sketch(strings.Replace(branching, "0.5", "2.0", 1))))
	Equal(t, len(changes), 1)
	Equal(t, changes[0].Node.Path(), "@0/then_branch/@0")
}

func TestOneChangeInARenumberedExportStaysWhereItIs(t *testing.T) {
	rewired := 0
	for _, name := range []string{"resnet18_quant_qdq.onnx", "bert_ts.onnx"} {
		a := Must(codec.Load(Corpus(t, "exports", name)))
		for i := 0; i < a.Graph().NumNodes(); i += 3 {
			p := Must(a.Proto())
			n := p.GetGraph().GetNode()[i]
			if len(n.GetInput()) < 2 || n.GetInput()[0] == n.GetInput()[1] {
				continue
			}
			n.Input[0], n.Input[1] = n.Input[1], n.Input[0]
			renumber(p.GetGraph())
			changes := slices.DeleteFunc(Must(diff.Compare(t.Context(), a, model.FromProto(p))), func(c diff.Change) bool {
				return c.Cosmetic
			})
			if rewired++; len(changes) > 3 { // the node, and its two inputs if they are constants
				t.Errorf("%s with the inputs of @%d swapped has %d changes", name, i, len(changes))
			}
		}
	}
	Equal(t, rewired > 50, true)
}

// renumber drops the names of nodes, and numbers the values between them.
func renumber(g *onnxpb.GraphProto) {
	names := map[string]string{}
	for _, n := range g.GetNode() {
		n.Name = nil
		for slot, name := range n.GetInput() {
			n.Input[slot] = cmp.Or(names[name], name)
		}
		for slot, name := range n.GetOutput() {
			if !slices.ContainsFunc(g.GetOutput(), func(out *onnxpb.ValueInfoProto) bool { return out.GetName() == name }) {
				names[name] = fmt.Sprint("v", len(names))
				n.Output[slot] = names[name]
			}
		}
	}
}

func TestAnAttributeThatRestatesAShapeIsCosmetic(t *testing.T) {
	const inputs = "input x f32[1,2,8,8]; input free f32[2,2,k,k]; weight w f32[2,2,3,5];" +
		"weight h f16[2,2,3,5]; cast = Cast h to=1; output y;"
	for node, cosmetic := range map[string]bool{
		"Conv x w | kernel_shape=3,5":                             true,
		"Conv x cast | kernel_shape=3,5":                          true,
		"ConvTranspose x w | kernel_shape=3,5 output_padding=0,0": true,
		"QLinearConv x h h w | kernel_shape=3,5":                  true,
		"Conv x w | strides=1,1 dilations=1,1 pads=0,0,0,0":       true,
		"MaxPool x kernel_shape=2,2 | strides=1,1":                true,
		"Transpose x | perm=3,2,1,0":                              true,
		"Conv x w | kernel_shape=5,3":                             false,
		"Conv x free | kernel_shape=3,3":                          false,
		"Conv x | kernel_shape=3,5":                               false,
		"Conv x w | strides=1,":                                   false,
		"Conv x w | pads=0,0,1,1":                                 false,
		"MaxPool x | kernel_shape=2,2":                            false,
		"MaxPool x kernel_shape=2,2 | strides=2,2":                false,
		"Transpose x | perm=0,1,2,3":                              false,
	} {
		plain, _, _ := strings.Cut(node, "|")
		a, b := Sketch(inputs+"y = "+plain), Sketch(inputs+"y = "+strings.Replace(node, "|", "", 1))
		for _, changes := range [][]diff.Change{Must(diff.Compare(t.Context(), a, b)), Must(diff.Compare(t.Context(), b, a))} {
			if len(changes) != 1 || changes[0].Cosmetic != cosmetic {
				t.Errorf("%s: got %+v, want one change, cosmetic %v", node, changes, cosmetic)
			}
		}
	}
}

func TestWhichEditsOfTheMessagesAreCosmetic(t *testing.T) {
	build := func(value string) *onnxpb.ModelProto {
		p := SketchProto("opset ai.onnx 20; opset local 1; function F {; input v; w = Neg v; output w; };" +
			strings.ReplaceAll(base, "v2", value))
		p.Functions[0].Attribute = []string{"a", "b"}
		p.Functions[0].OpsetImport = p.GetOpsetImport()
		p.Graph.Node[2].DeviceConfigurations = []*onnxpb.NodeDeviceConfigurationProto{
			{ShardingSpec: []*onnxpb.ShardingSpecProto{{TensorName: &value}}},
		}
		scale := []*onnxpb.StringStringEntryProto{{Key: new("SCALE_TENSOR"), Value: new("w1")}}
		p.Graph.QuantizationAnnotation = []*onnxpb.TensorAnnotation{{TensorName: &value, QuantParameterTensorNames: scale}}
		p.TrainingInfo = []*onnxpb.TrainingInfoProto{{UpdateBinding: []*onnxpb.StringStringEntryProto{{Key: new("w1"), Value: new("y")}}}}
		return p
	}
	for i, c := range []struct {
		edit func(*onnxpb.ModelProto)
		want string
	}{
		{func(p *onnxpb.ModelProto) { p.Graph.Node[2].Attribute[0].DocString = new("slope") }, "changed n3 true"},
		{func(p *onnxpb.ModelProto) { slices.Reverse(p.Functions[0].Attribute) }, ""},
		{func(p *onnxpb.ModelProto) { slices.Reverse(p.Functions[0].OpsetImport) }, ""},
		{func(p *onnxpb.ModelProto) { p.Functions[0].Attribute[0] = "c" }, "changed F false"},
		{func(p *onnxpb.ModelProto) { p.Graph = build("renamed").Graph }, "renamed renamed true"},
		{func(p *onnxpb.ModelProto) {
			p.Graph.Node[2].DeviceConfigurations[0].ShardingSpec[0].TensorName = new("y")
		}, "changed n3 false"},
		{func(p *onnxpb.ModelProto) { p.Graph.QuantizationAnnotation[0].TensorName = new("y") }, "changed main false"},
		{
			func(p *onnxpb.ModelProto) {
				p.TrainingInfo[0] = &onnxpb.TrainingInfoProto{InitializationBinding: p.TrainingInfo[0].UpdateBinding}
			},
			"added initialization_binding w1 false|removed update_binding w1 false",
		},
	} {
		edited := build("v2")
		c.edit(edited)
		var got []string
		for _, change := range Must(diff.Compare(t.Context(), model.FromProto(build("v2")), model.FromProto(edited))) {
			got = append(got, fmt.Sprint(change.Kind, " ", change.Name, " ", change.Cosmetic))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}
