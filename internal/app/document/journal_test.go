package document_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	"onnxtui/internal/base/npy"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func withEdits(t *testing.T, opened document.Document, lines ...command.Line) (document.Document, *document.Journal) {
	t.Helper()
	journal := &document.Journal{}
	for _, l := range lines {
		var err error
		opened, _, err = opened.Apply(t.Context(), nil, l)
		OK(t, err)
		OK(t, journal.Keep(opened))
	}
	return opened, journal
}

func TestAJournalIsPrivateAndHoldsWhatWasLoaded(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	opened, array := Must(document.Open(t.Context(), Copy(t, "mlp_ts.onnx"), codec.LoadOptions{})), filepath.Join(t.TempDir(), "bias.npy")
	OK(t, npy.Save(t.Context(), model.NewTensor(make([]float64, 64), 64), array, nil))
	d, journal := withEdits(t, opened, command.New("weight load", []string{"0.bias", array}))
	journal.Leave()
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
	first.Leave()
	found := document.FindRecoveries(opened)
	Equal(t, len(found), 1)
	Contains(t, found[0].Summaries[0], "first")
	OK(t, found[0].Discard())
	second.Leave()
	Contains(t, document.FindRecoveries(opened)[0].Summaries[0], "second")
}

func TestAJournalOfFormat1IsRead(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	opened := Must(document.Open(t.Context(), Copy(t, "mlp_ts.onnx"), codec.LoadOptions{}))
	_, journal := withEdits(t, opened, set("placeholder"))
	journal.Leave()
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
