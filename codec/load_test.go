package codec_test

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func TestUnreadableFilesAreNamedForWhatTheyAre(t *testing.T) {
	whole := Read(Path("mlp_ts.onnx"))
	for mention, content := range map[string]string{
		"empty":         "",
		"truncated":     string(whole[:len(whole)/2]),
		"git lfs pull":  "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
		"HTML":          "\n<!DOCTYPE html><html></html>",
		"PyTorch":       "PK\x03\x04\x00\x00archive/data.pkl",
		"safetensors":   "\x10\x00\x00\x00\x00\x00\x00\x00{\"w\":{}}",
		"GGUF":          "GGUF\x03\x00\x00\x00",
		"TFLite":        "\x1c\x00\x00\x00TFL3\x00\x00",
		"protobuf text": "ir_version: 8\ngraph {\n}\n",
		"not an ONNX":   "just some words",
	} {
		_, err := codec.Load(Write(t, "file", []byte(content)))
		Refused(t, err, mention)
	}
	_, err := codec.Load(t.TempDir())
	Refused(t, err, "folder")
	_, err = codec.Load(filepath.Join(t.TempDir(), "absent.onnx"))
	Refused(t, err, "does not exist")
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAClaimedSizeAllocatesNothing(t *testing.T) {
	claim := protowire.AppendVarint(protowire.AppendTag([]byte{8, 8}, 7, protowire.BytesType), 1<<33)
	allocated := allocatedBy(func() {
		_, err := codec.Unmarshal(claim)
		Refused(t, err, "truncated")
		_, err = model.NewRawTensor(model.Float32, []byte{0, 0, 0, 0}, 1<<40).Floats(1 << 40)
		Refused(t, err, "4 bytes of data")
	})
	if allocated > 4<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestWeightsStayInTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	OK(t, codec.Save(scaleModel(8<<20), path))
	if allocated := allocatedBy(func() { OK(t, codec.Save(Must(codec.Load(path)), path)) }); allocated > 4<<20 {
		t.Errorf("loading and saving 32 MiB of weights allocated %d bytes", allocated)
	}
}

func TestNestingPastTheLimitIsRefused(t *testing.T) {
	nested := func(subgraphs int) []byte {
		var graph []byte
		for range subgraphs {
			graph = appendField(nil, 1, appendField(nil, 5, appendField(nil, 6, graph)))
		}
		return appendField([]byte{8, 8}, 7, graph)
	}
	if m := Must(codec.Unmarshal(nested(100))); len(slices.Collect(m.Graphs())) != 101 {
		t.Error("100 nested subgraphs did not all load")
	}
	for _, depth := range []int{110, 3000} {
		_, err := codec.Unmarshal(nested(depth))
		Refused(t, err, "nested more than 320")
	}
}

func TestMorePartsThanTheLimitAreRefused(t *testing.T) {
	_, err := codec.Unmarshal(appendField([]byte{8, 8}, 7, bytes.Repeat(appendField(nil, 1, nil), 10_000_001)))
	Refused(t, err, "more than 10,000,000 nodes")
}

func TestDamagedFilesLoadWholeOrFail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := Read(rapid.SampledFrom(Models()).Draw(t, "model"))
		for range rapid.IntRange(1, 4).Draw(t, "damaged bytes") {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		if m, err := codec.Unmarshal(data); err == nil {
			checkLossless(t, m, data)
		}
	})
}

// FuzzLoad compares the scanner with proto.Unmarshal: Load must reject the files that proto.Unmarshal rejects, and give
// the same model for the files that it loads.
func FuzzLoad(f *testing.F) {
	for _, path := range Models() {
		f.Add(Read(path))
	}
	f.Add(Must(codec.Marshal(scaleModel(300))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := codec.Unmarshal(data); err == nil {
			checkLossless(t, m, data)
		}
	})
}

func TestLoadCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (codec.LoadOptions{}).Load(ctx, Path("mlp_ts.onnx")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestALargeGraphParsesAsTheLibraryParsesIt(t *testing.T) {
	p := SketchProto("input x f32[1]; output x;" + strings.Repeat("a_rather_long_name = Relu x alpha=0.5; weight w f32[2] 1 2;", 10_000))
	p.GetGraph().ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 900, protowire.VarintType), 7))
	data := Must(proto.Marshal(p))
	m := Must(codec.Unmarshal(data))
	Equal(t, proto.Equal(Must(m.Proto()), p), true)
	Equal(t, bytes.Equal(Must(codec.Marshal(m)), data), true)
}

func TestEveryTruncationOfAGraphCanBeSalvaged(t *testing.T) {
	whole, nodes := Read(Path("mlp_ts.onnx")), 0
	for size := 40; size < len(whole)-10; size += 1 + size/200 {
		m := Must(codec.LoadOptions{Salvage: true}.Load(t.Context(), Write(t, "cut.onnx", whole[:size])))
		if m.Graph().NumNodes() < nodes {
			t.Fatalf("%d bytes give fewer nodes than less did", size)
		}
		nodes = m.Graph().NumNodes()
		OK(t, codec.Close(m))
	}
	Equal(t, nodes, Must(codec.Unmarshal(whole)).Graph().NumNodes())
}
