package edit_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

func ExampleHolder_SetMetadata() {
	m, err := codec.Load("../../testdata/mlp_ts.onnx")
	if err != nil {
		panic(err)
	}
	edited, err := edit.OnModel(m).SetMetadata("license", "MIT")
	fmt.Println(m.Metadata(), edited.Metadata(), err)
	// Output: [] [{license MIT}] <nil>
}

func TestMetadataOnEveryValueComesAndGoesWithoutTrace(t *testing.T) {
	for _, name := range []string{
		"mlp_ts.onnx", "sparse_initializer.onnx", "function_overloads.onnx", "outer_scope.onnx", "training_info.onnx",
	} {
		m := Must(codec.Load(Path(name)))
		for g := range m.Graphs() {
			for v := range g.Values() {
				edited := Must(codec.Unmarshal(Must(codec.Marshal(Must(edit.OnValue(v).SetMetadata("unit", "metres"))))))
				same, _ := g.In(edited).Value(v.Name())
				Equal(t, same.Metadata(), []model.Entry{{Key: "unit", Value: "metres"}})
				if !bytes.Equal(Must(codec.Marshal(Must(edit.OnValue(same).DeleteMetadata("unit")))), Read(Path(name))) {
					t.Errorf("%s: the entry on %q left a trace", name, v.Name())
				}
			}
		}
	}
}

func TestARepeatedKeyIsSetOnceAndDeletedWhole(t *testing.T) {
	p := &onnxpb.ModelProto{}
	for _, key := range []string{"a", "b", "a"} {
		p.MetadataProps = append(p.MetadataProps, &onnxpb.StringStringEntryProto{Key: &key, Value: new("old")})
	}
	h := edit.OnModel(model.FromProto(p))
	Equal(t, Must(h.SetMetadata("a", "new")).Metadata(), []model.Entry{{Key: "a", Value: "new"}, {Key: "b", Value: "old"}})
	Equal(t, Must(h.DeleteMetadata("a")).Metadata(), []model.Entry{{Key: "b", Value: "old"}})
}

func TestAnEditThatChangesNothingGivesTheSameModel(t *testing.T) {
	m := Must(edit.OnModel(Must(codec.Load(Path("mlp_ts.onnx")))).SetMetadata("k", "v"))
	for i, same := range []*model.Model{
		Must(edit.OnModel(m).SetMetadata("k", "v")), Must(edit.SetHeader(m, m.Header())),
		Must(edit.SetGraphName(m, m.Graph().Name())), Must(edit.SetOpset(m, model.DefaultDomain, m.Opsets()[0].Version)),
	} {
		if same != m {
			t.Errorf("edit %d made a new model", i)
		}
	}
}

func TestOnlyAnUnusedImportCanBeDeleted(t *testing.T) {
	m := Must(codec.Load(Path("mlp_ts.onnx")))
	Equal(t, Must(edit.DeleteOpset(Must(edit.SetOpset(m, "acme", 3)), "acme")).Opsets(), m.Opsets())
	_, err := edit.DeleteOpset(m, model.DefaultDomain)
	Refused(t, err, "needed by Gemm")
	_, err = edit.DeleteOpset(m, "ai.onxx")
	Refused(t, err, `did you mean "ai.onnx"`)
}

func TestATensorFromAnotherFileKeepsItsValues(t *testing.T) {
	constant := func(value string) model.Node {
		sketch := "y = Constant value=f32[512]:" + strings.Repeat(value+",", 511) + value
		return Must(codec.Unmarshal(Must(codec.Marshal(Sketch(sketch))))).Graph().Node(0)
	}
	edited := Must(edit.SetAttributes(constant("1"), constant("2").Attributes()...))
	Equal(t, Must(edited.Graph().Node(0).Attributes()[0].Tensors()[0].Floats(1)), []float64{2})
}

func TestRedeclaringKeepsDenotations(t *testing.T) {
	p := SketchProto("input x f32[-1,3]; y = Relu x; output y f32[?,3]")
	declared := p.GetGraph().GetInput()[0].GetType()
	declared.Denotation, declared.GetTensorType().GetShape().GetDim()[0].Denotation = new("IMAGE"), new("DATA_BATCH")
	edited := edit.Refresh(infer.Run(model.FromProto(p)))
	Equal(t, edited.Graph().Inputs()[0].Type.String(), "float32[?,3]")
	Contains(t, string(Must(codec.Marshal(edited))), "IMAGE", "DATA_BATCH")
}

func TestDataMovesWhereverATensorStands(t *testing.T) {
	p := SketchProto("function F {; input a; b = Neg a; output b; }; weight w f32[512]")
	table := SketchProto("weight t f32[512]").GetGraph().GetInitializer()[0]
	p.GetFunctions()[0].AttributeProto = []*onnxpb.AttributeProto{{Name: new("table"), T: table}}
	m := Must(edit.Externalize(model.FromProto(p), 1024))
	w, _ := m.Graph().Value("w")
	m = Must(edit.SetWeights(m, edit.Weight{Value: w, Dims: []int64{512}, Data: make([]byte, 2048)}))
	_, err := edit.SetWeights(m, edit.Weight{Value: w, Dims: []int64{512}, Data: make([]byte, 2048)})
	Refused(t, err, "another model")

	path := filepath.Join(t.TempDir(), "model.onnx")
	OK(t, codec.Save(m, path))
	m = Must(codec.Load(path))
	Equal(t, m.Graph().Initializers()[0].Storage(), model.ExternalStorage)
	Equal(t, m.Functions()[0].AttributeDefaults()[0].Tensors()[0].Storage(), model.ExternalStorage)

	_, err = codec.SaveOptions{Format: codec.ONNXText, Elide: 4}.Save(t.Context(), m, path+".data")
	Refused(t, err, "the model's data file")
}

func TestDisconnectingKeepsTheSlotsThatALoopRequires(t *testing.T) {
	m := Sketch("input n i64[]; input c bool[]; graph g {; input i; input go; output go; output i; }; y = Loop n c body=@g")
	Equal(t, Must(edit.Connect(m.Graph().Node(0), 1, "")).Graph().Node(0).Inputs(), []string{"n", ""})
}
