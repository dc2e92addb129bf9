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

// link makes path a relative link to target.
func link(t *testing.T, target, path string) string {
	t.Helper()
	OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
	OK(t, os.Symlink(Must(filepath.Rel(filepath.Dir(path), target)), path))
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

func TestUnreadableDataIsNotSwappedForAnotherModels(t *testing.T) {
	for _, location := range []string{"m.data", "./m.data", "weights/m.data"} {
		file, data := externalModel(location)
		missing, linked, folder := Write(t, "m.onnx", file), Write(t, "m.onnx", file), t.TempDir()
		link(t, Write(t, "outside", data), filepath.Join(filepath.Dir(linked), location))
		theirs := put(t, filepath.Join(folder, location), make([]byte, len(data)))
		for _, path := range []string{missing, linked} {
			for _, options := range []codec.SaveOptions{{}, {ReplaceData: true}, {Format: codec.JSON}} {
				_, err := options.Save(t.Context(), Must(codec.Load(path)), filepath.Join(folder, "out.onnx"))
				Refused(t, err, theirs+", which already exists")
				wantOneFile(t, folder)
			}
		}
	}
}

func TestAModelIsNotSavedInThePlaceOfItsMissingData(t *testing.T) {
	file, _ := externalModel("m.data")
	Refused(t, codec.Save(Must(codec.Load(Write(t, "m.onnx", file))), filepath.Join(t.TempDir(), "m.data")), "has that name")
}

func TestAModelsOwnDataIsNotTakenForAnothers(t *testing.T) {
	file, data := externalModel("m.data")
	path, elsewhere := Write(t, "m.onnx", file), filepath.Join(t.TempDir(), "m.onnx")
	m := Must(codec.Load(path))
	OK(t, codec.Save(m, elsewhere))
	for _, target := range []string{path, path + ".copy", elsewhere} {
		put(t, filepath.Join(filepath.Dir(target), "m.data"), data)
		OK(t, codec.Save(m, target))
		OK(t, readWeight(target))
	}
	OK(t, codec.Save(Must(codec.Unmarshal(file)), path))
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

func TestProtoIncludesExternalWeights(t *testing.T) {
	m, _ := loadExternal(t, "w.bin")
	if !bytes.Equal(canonical(Must(m.Proto())), canonical(Must(scaleModel(4).Proto()))) {
		t.Error("the proto is not the model with its weight inline")
	}
}
