package codec_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/onnxpb"
)

func appendField(b []byte, number protowire.Number, body []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), body)
}

func parse(data []byte) *onnxpb.ModelProto {
	p := &onnxpb.ModelProto{}
	return Must(p, proto.Unmarshal(data, p))
}

func canonical(p *onnxpb.ModelProto) []byte { return Must(proto.Marshal(p)) }

// checkLossless holds a file to the first two points of the lossless promise.
func checkLossless(t T, m *model.Model, original []byte) {
	t.Helper()
	if !bytes.Equal(Must(codec.Marshal(m)), original) {
		t.Fatal("saving without edits changed the bytes")
	}
	const key, value = "added by the test", "1"
	entry := appendField(nil, 14, appendField(appendField(nil, 1, []byte(key)), 2, []byte(value)))
	edited := Must(codec.Marshal(Must(edit.OnModel(m).SetMetadata(key, value))))
	before, after, found := bytes.Cut(edited, entry)
	if !found || !bytes.Equal(slices.Concat(before, after), original) {
		t.Fatal("adding a metadata entry changed other bytes")
	}
	if entries := Must(codec.Unmarshal(edited)).Metadata(); entries[len(entries)-1].Key != key {
		t.Fatal("the new entry is not the model's last")
	}
}

func TestSamplesSaveLosslessly(t *testing.T) {
	for _, path := range Models() {
		t.Run(filepath.Base(path), func(t *testing.T) { checkLossless(t, Must(codec.Load(path)), Read(path)) })
	}
}

func TestCorpusSavesLosslessly(t *testing.T) {
	saved := 0
	for _, path := range CorpusModels(t) {
		original, p := Read(path), &onnxpb.ModelProto{}
		holdsGraph := proto.Unmarshal(original, p) == nil && p.GetGraph() != nil
		m, err := codec.Load(path)
		if holdsGraph != (err == nil) {
			t.Fatalf("%s: holds a graph is %v, but loading gave %v", path, holdsGraph, err)
		}
		if holdsGraph {
			checkLossless(labelled{t, path}, m, original)
			OK(t, codec.Close(m))
			saved++
		}
	}
	t.Logf("%d files saved byte for byte", saved)
}

type labelled struct {
	*testing.T
	label string
}

func (l labelled) Fatal(args ...any) { l.T.Fatal(append([]any{l.label}, args...)...) }

func drawEncoding(t *rapid.T) []byte {
	source := parse(Read(rapid.SampledFrom(Models()).Draw(t, "model")))
	// Typed and raw weights on both sides of the size that stays in the file.
	for _, n := range []int{3, 700} {
		dims := []int64{int64(n)}
		source.Graph.Initializer = append(source.Graph.Initializer,
			&onnxpb.TensorProto{Name: new("typed" + strings.Repeat("'", n%5)), DataType: new(int32(model.Float32)),
				Dims: dims, FloatData: make([]float32, n)},
			&onnxpb.TensorProto{Name: new("raw" + strings.Repeat("'", n%5)), DataType: new(int32(model.Int32)),
				Dims: dims, RawData: bytes.Repeat([]byte{1, 2, 3, 4}, n)})
	}
	return newScrambler(rapid.Uint64().Draw(t, "encoding")).message(source.ProtoReflect())
}

func TestAnyEncodingSavesLosslessly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := drawEncoding(t)
		m := Must(codec.Unmarshal(data))
		checkLossless(t, m, data)
		if !bytes.Equal(canonical(Must(m.Proto())), canonical(parse(data))) {
			t.Fatal("the loaded model is not what protobuf reads")
		}
	})
}

func drawHolder(t *rapid.T, m *model.Model) edit.Holder {
	g := rapid.SampledFrom(slices.Collect(m.Graphs())).Draw(t, "graph")
	holders := []edit.Holder{edit.OnModel(m), edit.OnGraph(g)}
	for n := range g.Nodes() {
		holders = append(holders, edit.OnNode(n))
	}
	for v := range g.Values() {
		holders = append(holders, edit.OnValue(v))
	}
	return holders[rapid.IntRange(0, len(holders)-1).Draw(t, "holder")]
}

func drawEdit(t *rapid.T, m *model.Model) (*model.Model, error) {
	key := rapid.SampledFrom([]string{"a", "b", "namespace"}).Draw(t, "key")
	text := strings.Repeat("x", rapid.SampledFrom([]int{0, 1, 127, 128, 20000}).Draw(t, "length"))
	switch rapid.IntRange(0, 6).Draw(t, "edit") {
	case 0:
		return drawHolder(t, m).DeleteMetadata(key)
	case 1:
		header := m.Header()
		header.DocString = text
		return edit.SetHeader(m, header)
	case 2:
		return edit.SetOpset(m, key, int64(len(text)))
	case 3:
		return edit.DeleteOpset(m, key)
	case 4:
		return edit.SetGraphName(m, text)
	}
	return drawHolder(t, m).SetMetadata(key, text)
}

func TestEditsSavesAndUndosKeepEverything(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	rapid.Check(t, func(t *rapid.T) {
		original := drawEncoding(t)
		OK(t, os.WriteFile(path, original, 0o644))
		history := []*model.Model{Must(codec.Load(path))}
		defer func() { OK(t, codec.Close(history[0])) }()
		for range rapid.IntRange(1, 10).Draw(t, "steps") {
			now := history[len(history)-1]
			if len(history) > 1 && rapid.IntRange(0, 3).Draw(t, "undo") == 0 {
				history = history[:len(history)-1]
			} else if next, err := drawEdit(t, now); err == nil {
				history = append(history, next)
			}
		}
		last := history[len(history)-1]
		OK(t, codec.Save(last, path))
		if !bytes.Equal(canonical(parse(Read(path))), canonical(Must(last.Proto()))) {
			t.Fatal("the saved file does not hold the edited model")
		}
		OK(t, codec.Save(history[0], path))
		if !bytes.Equal(Read(path), original) {
			t.Fatal("undoing past a save did not restore the bytes")
		}
	})
}

func TestEditingANodeKeepsTheBytesOfAllElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := drawEncoding(t)
		g := Must(codec.Unmarshal(original)).Graph()
		if g.NumNodes() == 0 {
			t.Skip("no node to edit")
		}
		index := rapid.IntRange(0, g.NumNodes()-1).Draw(t, "node")
		before := graphRecords(original)
		after := graphRecords(Must(codec.Marshal(Must(edit.OnNode(g.Node(index)).SetMetadata("new", "entry")))))
		changed := 0
		for i := range before {
			if !bytes.Equal(before[i], after[i]) {
				changed++
			}
		}
		if changed != 1 || len(before) != len(after) {
			t.Fatalf("%d of the graph's records changed, want 1", changed)
		}
	})
}

func graphRecords(file []byte) [][]byte {
	var list [][]byte
	for _, record := range splitRecords(file) {
		if number, wireType, n := protowire.ConsumeTag(record); number == 7 && wireType == protowire.BytesType {
			body, _ := protowire.ConsumeBytes(record[n:])
			list = append(list, splitRecords(body)...)
		}
	}
	return list
}

func TestAModelFromAProtoComesBackWhole(t *testing.T) {
	for _, path := range Models() {
		want := canonical(parse(Read(path)))
		m := model.FromProto(parse(want))
		if !bytes.Equal(canonical(Must(m.Proto())), want) || !bytes.Equal(canonical(parse(Must(codec.Marshal(m)))), want) {
			t.Errorf("%s changed on the way through FromProto", path)
		}
	}
}
