package runner

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/npy"
	"onnxtui/internal/base/valuepb"
	"onnxtui/model"
)

// A Saver writes a run's values to a .npz file, or to a folder in the layout of ONNX's test data. Older files are replaced only after all
// values are written.
type Saver struct {
	// Notes says what was saved or removed, and which values have another name or type in the file.
	Notes []string

	path    string
	staging string // a hidden folder beside the files
	isNew   bool   // nothing was at the path

	file    *os.File
	buffer  *bufio.Writer
	archive *npy.ArchiveWriter // nil for a folder
	saved   map[string]bool
	renamed []string
	widened []string
}

var testDataName = regexp.MustCompile(`^(input|output)_\d+\.pb$`)

// NewSaver checks the path at once, so that a mistake does not waste a long run. It refuses to replace a file that the run reads. The
// caller must call Close.
func NewSaver(path string, read []string) (*Saver, error) {
	s, folder := &Saver{path: path, saved: map[string]bool{}}, path
	extension := strings.ToLower(filepath.Ext(path))
	info, err := os.Stat(path)
	s.isNew = err != nil
	isFolder := err == nil && info.IsDir()
	isArchive := extension == ".npz" && !isFolder
	switch {
	case isArchive && (err != nil || info.Mode().IsRegular()):
		folder = filepath.Dir(path)
	case !isFolder && (err == nil || slices.Contains([]string{".npy", ".pb", ".json", ".onnx"}, extension)):
		return nil, fmt.Errorf("%s is neither a .npz file nor a folder; name one of those", path)
	}
	for _, source := range read {
		if isSameFile(source, path) || testDataName.MatchString(filepath.Base(source)) && isSameFile(filepath.Dir(source), path) {
			return nil, fmt.Errorf("saving to %s would replace what this run reads; choose another name", path)
		}
	}
	s.staging = filepath.Join(folder, ".onnxtui-"+rand.Text())
	if err := os.MkdirAll(s.staging, 0o777); err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", path, errors.Unwrap(err))
	}
	if isArchive {
		if s.file, err = os.Create(filepath.Join(s.staging, filepath.Base(path))); err != nil {
			s.Close()
			return nil, err
		}
		s.buffer = bufio.NewWriter(s.file)
		s.archive = npy.NewArchiveWriter(s.buffer)
	}
	return s, nil
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// IsArchive reports whether the target is a .npz file. A folder holds only the inputs and outputs, and no other values.
func (s *Saver) IsArchive() bool { return s.archive != nil }

// Close removes the temporary files.
func (s *Saver) Close() {
	s.file.Close()
	os.RemoveAll(s.staging)
	if s.isNew && !s.IsArchive() {
		os.Remove(s.path) // only if it is empty
	}
}

// Add writes a value to a .npz file, unless it is there already.
func (s *Saver) Add(ctx context.Context, v Value) error {
	if s.saved[v.Name] {
		return nil
	}
	s.saved[v.Name] = true
	return s.addParts(ctx, v.Name, v.Name, v.Data)
}

// addParts saves a sequence, a map or an optional as separate arrays, since numpy has no such types.
func (s *Saver) addParts(ctx context.Context, name, part string, v array.Value) error {
	switch v := v.(type) {
	case *array.Array:
		key, err := s.archive.Add(ctx, part, v)
		if key != name {
			s.renamed = append(s.renamed, fmt.Sprintf("%q", key))
		}
		change := fmt.Sprintf("%s as %s", v.Elem, npy.Widened(v.Elem))
		if npy.Widened(v.Elem) != v.Elem && !slices.Contains(s.widened, change) {
			s.widened = append(s.widened, change)
		}
		return err
	case array.Optional:
		return s.addParts(ctx, name, part, v.Value)
	case array.Map:
		return cmp.Or(s.addParts(ctx, name, part+".keys", v.Keys), s.addParts(ctx, name, part+".values", v.Values))
	case array.Sequence:
		for i, item := range v.Items {
			if err := s.addParts(ctx, name, fmt.Sprint(part, ".", i), item); err != nil {
				return err
			}
		}
	}
	return nil
}

// Finish writes the outputs, and to a folder the inputs too, and puts the files in place.
func (s *Saver) Finish(ctx context.Context, m *model.Model, inputs []feed.Input, outputs []Value) error {
	if !s.IsArchive() {
		return s.finishFolder(ctx, m, inputs, outputs)
	}
	for _, v := range outputs {
		if err := s.Add(ctx, v); err != nil {
			return err
		}
	}
	if len(s.saved) == 0 {
		s.Notes = append(s.Notes, s.path+" was not written, since no output was computed. Add --all for the earlier values.")
		return nil
	}
	if err := cmp.Or(s.archive.Close(), s.buffer.Flush(), s.file.Close(), ctx.Err()); err != nil {
		return err
	}
	if len(s.renamed) > 0 {
		s.Notes = append(s.Notes, "Some values are saved in parts or under another key: "+display.List(s.renamed, 4)+".")
	}
	if len(s.widened) > 0 {
		s.Notes = append(s.Notes, "Types that numpy lacks are saved exactly in wider ones: "+strings.Join(s.widened, ", ")+".")
	}
	s.Notes = append(s.Notes, fmt.Sprintf("Saved %s in %s", display.Plural(len(s.saved), "value"), s.path))
	return os.Rename(s.file.Name(), s.path)
}

func (s *Saver) finishFolder(ctx context.Context, m *model.Model, inputs []feed.Input, outputs []Value) error {
	files, computed := map[string]Value{}, map[string]Value{}
	for i, in := range inputs {
		files[fmt.Sprintf("input_%d.pb", i)] = Value{Name: in.Name, Data: in.Value}
	}
	for _, v := range outputs {
		computed[v.Name] = v
	}
	for i, port := range m.Graph().Outputs() {
		if v, isComputed := computed[port.Name]; isComputed {
			files[fmt.Sprintf("output_%d.pb", i)] = v
		}
	}
	for name, v := range files {
		content, err := valuepb.Marshal(v.Name, v.Data)
		if err == nil {
			err = os.WriteFile(filepath.Join(s.staging, name), content, 0o666)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	older, err := os.ReadDir(s.path)
	for name := range files {
		err = cmp.Or(err, os.Rename(filepath.Join(s.staging, name), filepath.Join(s.path, name)))
	}
	// A file of an earlier run would be mistaken for part of this run.
	for _, entry := range older {
		if _, isReplaced := files[entry.Name()]; err == nil && !isReplaced && testDataName.MatchString(entry.Name()) {
			err = os.Remove(filepath.Join(s.path, entry.Name()))
			s.Notes = append(s.Notes, fmt.Sprintf("%s, from an earlier run, was removed.", entry.Name()))
		}
	}
	counts := display.Plural(len(inputs), "input") + " and " + display.Plural(len(files)-len(inputs), "output")
	s.Notes = append(s.Notes, fmt.Sprintf("Saved %s in %s", counts, s.path))
	return err
}
