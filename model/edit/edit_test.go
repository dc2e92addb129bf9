package edit_test

import (
	"bytes"
	"fmt"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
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
	for _, name := range []string{"mlp_ts.onnx", "sparse_initializer.onnx", "function_overloads.onnx", "outer_scope.onnx", "training_info.onnx"} {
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
