package document_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	"onnxtui/internal/base/npy"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
)

func withEdits(t *testing.T, opened document.Document, lines ...command.Line) (document.Document, *document.Journal) {
	t.Helper()
	journal := &document.Journal{}
	for _, l := range lines {
		var err error
		opened, _, err = opened.Apply(t.Context(), nil, l)
		OK(t, err)
		OK(t, journal.Write(opened))
	}
	return opened, journal
}

func TestAJournalIsPrivateAndHoldsWhatWasLoaded(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	opened, array := Must(document.Open(t.Context(), Copy(t, "mlp_ts.onnx"), codec.LoadOptions{})), filepath.Join(t.TempDir(), "bias.npy")
	OK(t, npy.Save(t.Context(), model.NewTensor(make([]float64, 64), 64), array, nil))
	d, journal := withEdits(t, opened, command.New("weight load", []string{"0.bias", array}))
	journal.Release()
	OK(t, os.Remove(array))
	OK(t, filepath.Walk(filepath.Join(os.Getenv("XDG_STATE_HOME"), "onnxtui"), func(_ string, info fs.FileInfo, err error) error {
		Equal(t, info.Mode().Perm()&0o077, 0)
		return err
	}))
	recovered, _, err := document.FindRecoveries(opened)[0].Replay(t.Context(), opened, nil)
	OK(t, err)
	Equal(t, Must(codec.Marshal(recovered.Model())), Must(codec.Marshal(d.Model())))
}

func TestTwoCopiesKeepTheirOwnJournals(t *testing.T) {
	opened := Must(document.Open(t.Context(), Copy(t, "mlp_ts.onnx"), codec.LoadOptions{}))
	_, first := withEdits(t, opened, set("first"))
	_, second := withEdits(t, opened, set("second"))
	Equal(t, len(document.FindRecoveries(opened)), 0)
	first.Release()
	found := document.FindRecoveries(opened)
	Equal(t, len(found), 1)
	Contains(t, found[0].Summaries[0], "first")
	OK(t, found[0].Discard())
	second.Release()
	Contains(t, document.FindRecoveries(opened)[0].Summaries[0], "second")
}

func TestAJournalOfFormat1IsRead(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	opened := Must(document.Open(t.Context(), Copy(t, "mlp_ts.onnx"), codec.LoadOptions{}))
	_, journal := withEdits(t, opened, set("placeholder"))
	journal.Release()
	stored := Must(filepath.Glob(filepath.Join(os.Getenv("XDG_STATE_HOME"), "onnxtui", "recovery", "*", "journal.json")))[0]
	OK(t, os.WriteFile(stored, []byte(`{"format":1,"path":"m.onnx","stamp":"1 2","applied":1,"steps":[
		{"summary":"Set k","lines":[{"command":"meta set k $'a\\nb'"}],"exact":[{"command":"meta set k $'a\\nb'"}]},
		{"summary":"Undone","lines":[{"command":"meta delete k"}],"exact":[{"command":"meta delete k"}]}]}`), 0o600))
	recovery := document.FindRecoveries(opened)[0]
	recovered, _, err := recovery.Replay(t.Context(), opened, nil)
	OK(t, err)
	Equal(t, recovery.Changed, true)
	Equal(t, recovered.Model().Metadata(), []model.Entry{{Key: "k", Value: "a\nb"}})
}

func TestAnAppendedModelIsRecoveredAfterItsFilesHaveChangedOrGone(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	opened := Must(document.Open(t.Context(),
		Write(t, "first.onnx", Must(codec.Marshal(Sketch("input x f32[600]; output x f32[600]")))), codec.LoadOptions{}))
	second := Sketch("input i f32[600]; weight w f32[600]; weight b f32[600]; h = Mul i w; y = Add h b; output y f32[600]")
	second = WithWeight(second, "w", func(i int, _ float64) float64 { return float64(i) })
	for _, m := range []*model.Model{second, Must(edit.Externalize(second, 1024))} {
		path := filepath.Join(t.TempDir(), "second.onnx")
		OK(t, codec.Save(m, path))
		d, journal := withEdits(t, opened, command.New("graph append", []string{path}))
		want := Must(d.Model().Proto())
		journal.Release()
		OK(t, os.WriteFile(path, []byte("another export"), 0o600))
		OK(t, os.RemoveAll(path+".data"))

		// Each recovery journals anew and discards the old journal, so the second shows that the copy was copied.
		for range 2 {
			found := document.FindRecoveries(opened)[0]
			recovered, skipped, err := found.Replay(t.Context(), opened, nil)
			OK(t, err)
			Equal(t, skipped, nil)
			OK(t, journal.Write(recovered))
			OK(t, found.Discard())
			Equal(t, proto.Equal(Must(recovered.Model().Proto()), want), true)
			journal.Release()
		}
		OK(t, document.FindRecoveries(opened)[0].Discard())
	}
}

func TestAnAppendedModelThatWasOverwrittenIsNotSaved(t *testing.T) {
	m := Sketch("input x f32[9000]; weight w f32[9000]; y = Mul x w; output y f32[9000]")
	path := Write(t, "second.onnx", Must(codec.Marshal(m)))
	d, _, err := document.New(m).Apply(t.Context(), nil, command.New("graph append", []string{path}))
	OK(t, err)
	OK(t, os.WriteFile(path, make([]byte, 50_000), 0o600))
	_, _, err = d.Save(t.Context(), filepath.Join(t.TempDir(), "joined.onnx"), codec.SaveOptions{})
	Equal(t, errors.Is(err, codec.ErrChanged), true)
}

// The first release had no file= option, and wrote such a value as it is.
func TestAJournalledValueThatLooksLikeAFileStaysText(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	opened := Must(document.Open(t.Context(), Copy(t, "mlp_ts.onnx"), codec.LoadOptions{}))
	_, journal := withEdits(t, opened, command.New("meta set", []string{"k", "file=x"}))
	journal.Release()
	record := Must(filepath.Glob(filepath.Join(os.Getenv("XDG_STATE_HOME"), "onnxtui", "recovery", "*", "journal.json")))[0]
	OK(t, os.WriteFile(record, bytes.ReplaceAll(Read(record), []byte(` file=''`), nil), 0o600))
	Contains(t, string(Read(record)), `"meta set k file=x"`)
	recovered, _, err := document.FindRecoveries(opened)[0].Replay(t.Context(), opened, nil)
	OK(t, err)
	Equal(t, recovered.Model().Metadata(), []model.Entry{{Key: "k", Value: "file=x"}})
}
