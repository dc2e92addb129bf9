package codec_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// externalModel returns a model whose weight is at location, and that data.
func externalModel(location string) (file, data []byte) {
	p := Must(scaleModel(4).Proto())
	w := p.GetGraph().GetInitializer()[0]
	data, w.RawData = w.GetRawData(), nil
	w.DataLocation = onnxpb.TensorProto_EXTERNAL.Enum()
	w.ExternalData = []*onnxpb.StringStringEntryProto{{Key: new("location"), Value: &location}}
	return canonical(p), data
}

func put(t *testing.T, path string, content []byte) string {
	t.Helper()
	OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
	OK(t, os.WriteFile(path, content, 0o644))
	return path
}

func loadExternal(t *testing.T, location string) (m *model.Model, dataPath string) {
	t.Helper()
	file, data := externalModel(location)
	folder := filepath.Join(t.TempDir(), "inner")
	dataPath = put(t, filepath.Join(folder, location), data)
	return Must(codec.Load(put(t, filepath.Join(folder, "model.onnx"), file))), dataPath
}

func readWeight(path string) error {
	values, err := Must(codec.Load(path)).Graph().Initializers()[0].Floats(4)
	if err == nil && values[3] != 3 {
		return errors.New("the weight has other values")
	}
	return err
}

func TestSavingElsewhereBringsTheDataAlong(t *testing.T) {
	m, _ := loadExternal(t, "weights/w.bin")
	out := filepath.Join(t.TempDir(), "out.onnx")
	OK(t, codec.Save(m, out))
	OK(t, readWeight(out))
	OK(t, codec.Save(m, out))
}

func TestADifferentDataFileIsReplacedOnlyWithConsent(t *testing.T) {
	m, _ := loadExternal(t, "w.bin")
	theirs := Write(t, "w.bin", []byte("another model's"))
	out := filepath.Join(filepath.Dir(theirs), "out.onnx")
	if err := codec.Save(m, out); !errors.Is(err, codec.ErrDataExists) || string(Read(theirs)) != "another model's" {
		t.Fatalf("got %v, or their data is gone", err)
	}
	wantOneFile(t, filepath.Dir(out))
	Must(codec.SaveOptions{ReplaceData: true}.Save(t.Context(), m, out))
	OK(t, readWeight(out))
}

func TestTheModelIsNeverSavedOverItsData(t *testing.T) {
	m, dataPath := loadExternal(t, "w.bin")
	Refused(t, codec.Save(m, dataPath), "data file")
}

func TestChangedDataStopsASave(t *testing.T) {
	m, dataPath := loadExternal(t, "w.bin")
	put(t, dataPath, []byte("exported again"))
	if err := codec.Save(m, filepath.Join(t.TempDir(), "out.onnx")); !errors.Is(err, codec.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestMissingDataWarnsAndKeepsItsReferences(t *testing.T) {
	file, _ := externalModel("gone.bin")
	path, out := Write(t, "model.onnx", file), filepath.Join(t.TempDir(), "out.onnx")
	Refused(t, readWeight(path), `"gone.bin" is missing`)
	report := Must(codec.SaveOptions{}.Save(t.Context(), Must(codec.Load(path)), out))
	if len(report.Warnings) != 1 || !bytes.Equal(Read(out), file) {
		t.Errorf("got warnings %q, or other bytes", report.Warnings)
	}
}

func TestLocationsStayInsideTheFolder(t *testing.T) {
	_, outside := loadExternal(t, "../w.bin")
	Refused(t, readWeight(filepath.Join(filepath.Dir(outside), "inner", "model.onnx")), "inside the model's folder")

	file, _ := externalModel(outside)
	Refused(t, readWeight(Write(t, "model.onnx", file)), "inside the model's folder")

	file, _ = externalModel("link.bin")
	path := Write(t, "model.onnx", file)
	OK(t, os.Symlink(outside, filepath.Join(filepath.Dir(path), "link.bin")))
	Refused(t, readWeight(path), "leads out")
}

func TestAHuggingFaceCacheOpensAndSaves(t *testing.T) {
	file, data := externalModel("model.onnx_data")
	cache := t.TempDir()
	put(t, filepath.Join(cache, "blobs", "aa"), file)
	put(t, filepath.Join(cache, "blobs", "bb"), data)
	path := filepath.Join(cache, "snapshot", "model.onnx")
	OK(t, os.Mkdir(filepath.Dir(path), 0o755))
	OK(t, os.Symlink("../blobs/aa", path))
	OK(t, os.Symlink("../blobs/bb", path+"_data"))
	OK(t, readWeight(path))
	m := Must(codec.Load(path))
	for range 2 {
		OK(t, codec.Save(m, path))
		OK(t, readWeight(path))
	}
}

func TestProtoIncludesExternalWeights(t *testing.T) {
	m, _ := loadExternal(t, "w.bin")
	if !bytes.Equal(canonical(Must(m.Proto())), canonical(Must(scaleModel(4).Proto()))) {
		t.Error("the proto is not the model with its weight inline")
	}
}
