package codec_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
)

// scaleModel multiplies its input by a weight that counts from 0.
func scaleModel(n int) *model.Model {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i)
	}
	vector := model.TensorOf(model.Float32, model.Fixed(int64(n)))
	b := model.NewBuilder("scale", 18)
	b.Input("x", vector).Mul(b.Initializer("w", model.NewTensor(values, int64(n)))).As("y")
	return Must(b.Output("y", vector).Build())
}

func savedAndEdited(t *testing.T) (path string, edited *model.Model) {
	t.Helper()
	path = Write(t, "model.onnx", Must(codec.Marshal(scaleModel(1000))))
	return path, Must(edit.OnModel(Must(codec.Load(path))).SetMetadata("k", "v"))
}

func wantOneFile(t *testing.T, folder string) {
	t.Helper()
	if entries := Must(os.ReadDir(folder)); len(entries) != 1 {
		t.Errorf("the folder holds %v, want one file", entries)
	}
}

func TestSaveKeepsTheModeAndTheOpenWeights(t *testing.T) {
	path, m := savedAndEdited(t)
	other := Write(t, "other.onnx", nil)
	OK(t, os.Chmod(other, 0o640))
	OK(t, codec.Save(m, other))
	if mode := Must(os.Stat(other)).Mode(); mode != 0o640 {
		t.Errorf("the mode became %v", mode)
	}
	OK(t, codec.Save(m, path))
	OK(t, codec.Save(m, path))
	if values := Must(m.Graph().Initializers()[0].Floats(1000)); values[999] != 999 {
		t.Error("the weights did not outlive a save over their file")
	}
	wantOneFile(t, filepath.Dir(path))
}

func TestACancelledSaveLeavesTheOldFile(t *testing.T) {
	path, m := savedAndEdited(t)
	original := Read(path)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := codec.SaveOptions{Progress: func(int64, int64) { cancel() }}.Save(ctx, m, path)
	if !errors.Is(err, context.Canceled) || !bytes.Equal(Read(path), original) {
		t.Errorf("got %v, or the file changed", err)
	}
	wantOneFile(t, filepath.Dir(path))
}

func TestNothingIsWrittenFromAChangedSource(t *testing.T) {
	theirs := Must(codec.Marshal(scaleModel(2000)))
	overwrite := func(path string) { OK(t, os.WriteFile(path, theirs, 0o644)) }
	replace := func(path string) { OK(t, os.Rename(Write(t, "new.onnx", theirs), path)) }
	for name, change := range map[string]func(string){"overwritten": overwrite, "replaced": replace} {
		for _, duringSave := range []bool{false, true} {
			path, m := savedAndEdited(t)
			options := codec.SaveOptions{Progress: func(int64, int64) { change(path) }}
			if !duringSave {
				change(path)
			}
			if _, err := options.Save(t.Context(), m, path); !errors.Is(err, codec.ErrChanged) || !bytes.Equal(Read(path), theirs) {
				t.Errorf("%s, during the save %v: got %v, or their file is gone", name, duringSave, err)
			}
			wantOneFile(t, filepath.Dir(path))
		}
	}
}

func TestAChangeAfterOurOwnSaveIsNoticed(t *testing.T) {
	path, m := savedAndEdited(t)
	OK(t, codec.Save(m, path))
	OK(t, os.WriteFile(path, []byte("theirs"), 0o644))
	if err := codec.Save(m, path); !errors.Is(err, codec.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestSavingOntoALinkReplacesTheLink(t *testing.T) {
	target, _ := savedAndEdited(t)
	original, link := Read(target), filepath.Join(t.TempDir(), "link.onnx")
	OK(t, os.Symlink(target, link))
	OK(t, codec.Save(Must(edit.OnModel(Must(codec.Load(link))).SetMetadata("k", "v")), link))
	if !Must(os.Lstat(link)).Mode().IsRegular() || !bytes.Equal(Read(target), original) {
		t.Error("the save went through the link")
	}
}

func TestUnusableTargetsAreRefused(t *testing.T) {
	_, m := savedAndEdited(t)
	Refused(t, codec.Save(m, t.TempDir()), "it is a folder")
	Refused(t, codec.Save(m, filepath.Join(t.TempDir(), "absent", "model.onnx")), "folder does not exist")
	_, err := codec.SaveOptions{Format: "yaml"}.Save(t.Context(), m, filepath.Join(t.TempDir(), "model.onnx"))
	Refused(t, err, `no format "yaml"`)
}

func TestOfSavesAtTheSameMomentOnlyOneSucceeds(t *testing.T) {
	const savers = 4
	for range 100 {
		path, _ := savedAndEdited(t)
		var staged, done sync.WaitGroup
		var results [savers]error
		staged.Add(savers)
		for i := range savers {
			m := Must(edit.OnModel(Must(codec.Load(path))).SetMetadata("saver", strconv.Itoa(i)))
			meet := sync.OnceFunc(func() { staged.Done(); staged.Wait() })
			done.Go(func() {
				defer meet()
				_, results[i] = codec.SaveOptions{Progress: func(int64, int64) { meet() }}.Save(t.Context(), m, path)
			})
		}
		done.Wait()
		winner := Must(codec.Load(path)).Metadata()[0].Value
		for i, err := range results {
			if won := strconv.Itoa(i) == winner; won && err != nil || !won && !errors.Is(err, codec.ErrChanged) {
				t.Fatalf("the file is from saver %s, and the savers got %v", winner, results)
			}
		}
		wantOneFile(t, filepath.Dir(path))
	}
}

func TestASaveWaitsForTheFoldersLockUntilItIsCancelled(t *testing.T) {
	path, m := savedAndEdited(t)
	original, lock := Read(path), flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	OK(t, lock.Lock())
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := (codec.SaveOptions{}).Save(ctx, m, path); !errors.Is(err, context.DeadlineExceeded) || !bytes.Equal(Read(path), original) {
		t.Errorf("got %v, or the file changed", err)
	}
	OK(t, lock.Close())
	OK(t, codec.Save(m, path))
	wantOneFile(t, filepath.Dir(path))
}

func TestAModelOpenedThroughALinkDoesNotReplaceANewerFile(t *testing.T) {
	path, first := savedAndEdited(t)
	link := filepath.Join(t.TempDir(), "link.onnx")
	OK(t, os.Symlink(path, link))
	second := Must(codec.Load(link))
	OK(t, codec.Save(first, path))
	if err := codec.Save(second, path); !errors.Is(err, codec.ErrChanged) {
		t.Errorf("got %v", err)
	}
	third := Must(codec.Load(link))
	for _, target := range []string{path, path, link, path, link} {
		OK(t, codec.Save(third, target))
	}
}
