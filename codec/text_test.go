package codec_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/diff"
	"onnxtui/model/edit"
)

var textExtensions = []string{".json", ".txtpb", ".onnxtxt"}

func savedAs(t *testing.T, m *model.Model, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	OK(t, codec.Save(m, path))
	return path
}

func TestTextAsEditorsSaveItReadsTheSame(t *testing.T) {
	m := Must(edit.OnModel(Must(codec.Load(Path("outer_scope.onnx")))).SetMetadata("lines", "one\ntwo é"))
	for _, extension := range textExtensions {
		clean := savedAs(t, m, "model"+extension)
		want, windows := Must(codec.Marshal(Must(codec.Load(clean)))), bytes.ReplaceAll(Read(clean), []byte("\n"), []byte("\r\n"))
		utf16 := Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(windows))
		for _, text := range [][]byte{windows, append([]byte("\ufeff"), windows...), utf16} {
			saved := Must(codec.Load(Write(t, "MODEL"+extension, text)))
			Equal(t, Must(codec.Marshal(saved)), want)
			Equal(t, Read(savedAs(t, saved, "untouched"+extension)), text)
		}
	}
}

func TestExtremeNumbersSurviveEveryForm(t *testing.T) {
	b := model.NewBuilder("extremes", 18)
	floats := []float32{math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32, float32(math.Inf(-1)), 0.1}
	b.Initializer("longs", model.NewTensor([]int64{math.MinInt64, math.MaxInt64}, 2))
	b.Op("Custom", []model.Wire{b.Input("x", model.TensorOf(model.Float32)), b.Initializer("w", model.NewTensor(floats, 5))},
		model.FloatsAttr("f", floats...)).As("y")
	m := Must(b.Output("y", model.TensorOf(model.Float32)).Build())
	for _, extension := range textExtensions {
		Equal(t, len(Must(diff.Compare(t.Context(), m, Must(codec.Load(savedAs(t, m, "model"+extension)))))), 0)
	}
}

func TestALossNeedsConsent(t *testing.T) {
	for name, mention := range map[string]string{
		"wire_unknown.json":          "unknown fields",
		"training_info.onnxtxt":      "the model's training_info",
		"sparse_initializer.onnxtxt": "sparse_initializer",
	} {
		m, path := Must(codec.Load(Path(name[:len(name)-len(filepath.Ext(name))]+".onnx"))), filepath.Join(t.TempDir(), name)
		err := codec.Save(m, path)
		Refused(t, err, mention)
		if _, absent := os.Stat(path); !errors.Is(err, codec.ErrLossy) || absent == nil {
			t.Errorf("%s: got %v, want ErrLossy and no file", name, err)
		}
		Contains(t, Must(codec.SaveOptions{AllowLoss: true}.Save(t.Context(), m, path)).Warnings[0], mention)
		Must(codec.Load(path))
	}
}

func TestACommentAtTheEndOfALineCountsAndAHashInAStringDoesNot(t *testing.T) {
	save := func(text string) error {
		path := Write(t, "m.textproto", []byte(text))
		return codec.Save(Must(edit.OnModel(Must(codec.Load(path))).SetMetadata("a", "b")), path)
	}
	const plain = `ir_version: 10 doc_string: 'a "#1' graph { name: "\"#2" }`
	OK(t, save(plain))
	Refused(t, save(plain+" # why"), "comments")
}

func TestSavingOverCommentsNeedsConsent(t *testing.T) {
	path := Write(t, "by_hand.onnxtxt",
		[]byte("# mine\n<ir_version: 8, opset_import: [\"\": 17]> g (float x) => (float y) { y = Relu (x) }"))
	Refused(t, codec.Save(Must(edit.OnModel(Must(codec.Load(path))).SetMetadata("a", "b")), path), "comments")
}

func TestAFileInAnotherFormSaysWhichFlagReadsIt(t *testing.T) {
	m := Must(codec.Load(Path("mlp_ts.onnx")))
	for mention, path := range map[string]string{
		"--format protobuf":  Write(t, "a.json", Read(Path("mlp_ts.onnx"))),
		"--format json":      Write(t, "a.onnx", Read(savedAs(t, m, "a.json"))),
		"--format textproto": Write(t, "a.onnx", Read(savedAs(t, m, "a.txtpb"))),
		"--format onnxtxt":   Write(t, "a.onnx", Read(savedAs(t, m, "a.onnxtxt"))),
		"empty":              Write(t, "a.json", []byte(" \n")),
		"line 2":             Write(t, "a.json", []byte("{\n\"irEdition\": 8}")),
	} {
		_, err := codec.Load(path)
		Refused(t, err, mention)
	}
}

func TestLineEndingsInsideAStringAreKept(t *testing.T) {
	const graph = "g (float x) => (float y) { y = Relu (x) }"
	for _, ending := range []string{" ", "\n", "\r\n"} {
		text := "<ir_version: 8," + ending + "doc_string: \"a\r\nb\nc\">" + ending + graph
		Equal(t, Must(codec.Load(Write(t, "m.onnxtxt", []byte(text)))).Header().DocString, "a\r\nb\nc")
	}
}

func TestAStringSurvivesAChangeOfLineEndings(t *testing.T) {
	const value = "a\r\nb\nc\rd\\\r\ne\\\n"
	m := Must(edit.OnModel(scaleModel(1)).SetMetadata("k", value))
	for _, extension := range textExtensions {
		unix := bytes.ReplaceAll(Read(savedAs(t, m, "m"+extension)), []byte("\r\n"), []byte("\n"))
		for _, text := range [][]byte{unix, bytes.ReplaceAll(unix, []byte("\n"), []byte("\r\n"))} {
			Equal(t, Must(codec.Load(Write(t, "m"+extension, text))).Metadata()[0].Value, value)
		}
	}
}
