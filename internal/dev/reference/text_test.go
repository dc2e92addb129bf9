package reference_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
)

func TestTextFormsGoBothWays(t *testing.T) {
	Python(t)
	type job struct{ Original, Form, Theirs, Ours, ReadByUs string }
	paths := slices.Concat(CorpusModels(t, "public", "onnx"), CorpusModels(t, "exports"), CorpusModels(t, "oddities"))
	for _, form := range []codec.Format{codec.JSON, codec.TextProto, codec.ONNXText} {
		t.Run(string(form), func(t *testing.T) {
			t.Parallel()
			var all, managed []job
			folder := t.TempDir()
			for i, path := range paths {
				all = append(all, job{Original: path, Form: string(form), Theirs: filepath.Join(folder, fmt.Sprint(i, ".", form))})
			}
			for i, roundTrips := range Ask[bool](t, "text_forms.py", all) {
				j := all[i]
				if !roundTrips {
					continue
				}
				theirs, err := codec.Load(j.Theirs)
				if err != nil {
					t.Errorf("%s: %v", j.Original, err)
					continue
				}
				j.Ours, j.ReadByUs = j.Theirs+".ours", j.Theirs+".onnx"
				OK(t, os.WriteFile(j.ReadByUs, Must(codec.Marshal(theirs)), 0o644))
				original := Must(codec.Unmarshal(Read(j.Original)))
				if _, err := (codec.SaveOptions{Format: form}).Save(t.Context(), original, j.Ours); err != nil {
					t.Errorf("%s: %v", j.Original, err)
					continue
				}
				OK(t, codec.Close(theirs))
				managed = append(managed, j)
			}
			for i, difference := range Ask[string](t, "text_forms.py", managed) {
				if difference != "" {
					t.Errorf("%s: %s", managed[i].Original, difference)
				}
			}
			t.Logf("the reference manages %d of %d", len(managed), len(all))
			if len(managed) < len(all)/2 {
				t.Error("too few files were compared")
			}
		})
	}
}
