package codec

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A source is what a model was read from. Every snapshot made from that model
// refers to it, whatever has been saved since, so that an undo past a save
// still has the original bytes.
type source struct {
	content io.ReaderAt
	size    int64
	root    *onnxpb.ModelProto // as it was read

	file     *openedFile // nil for bytes in memory
	salvaged bool

	// If the file holds text, content is the same model in binary.
	format    Format
	commented bool

	mu         sync.Mutex
	data       []*dataFile // in order of first use
	byLocation map[string]*dataFile

	// known holds the files that we opened or wrote, as we last saw them.
	known map[string]fs.FileInfo
}

func newFileSource(file *openedFile) *source {
	known := map[string]fs.FileInfo{}
	for _, path := range linkChain(file.path) {
		known[path] = file.info
	}
	return &source{content: file, size: file.info.Size(), file: file, format: Binary, byLocation: map[string]*dataFile{}, known: known}
}

// sourceOf returns an empty source for a model that was not read.
func sourceOf(m *model.Model) *source {
	if src, ok := raw.Of(m).Source.(*source); ok {
		return src
	}
	return &source{}
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) { return s.content.ReadAt(p, offset) }

func (s *source) Folder() string {
	if s.file == nil {
		return ""
	}
	return filepath.Dir(s.file.path)
}

func (s *source) Path(location string) string {
	f := s.file
	if location != "" && f != nil {
		f = s.dataFile(location).file
	}
	if f == nil || location == "" && s.format != Binary {
		return ""
	}
	path, _ := filepath.EvalSymlinks(f.path) // if it fails, so does Stat
	if now, err := os.Stat(path); err != nil || !sameContent(f.info, now) {
		return ""
	}
	return path
}

func (s *source) files() []*openedFile {
	var files []*openedFile
	if s.file != nil {
		files = append(files, s.file)
	}
	for _, d := range s.dataFiles() {
		if d.file != nil {
			files = append(files, d.file)
		}
	}
	return files
}

func (s *source) close() error {
	var errs []error
	for _, f := range s.files() {
		errs = append(errs, f.handle.Close())
	}
	return errors.Join(errs...)
}

// Verify returns [ErrChanged] if saving m to path would fail for that reason:
// if a file that m reads from has been written to, or if someone else has
// replaced a data file, or the file at path, since we opened or saved it.
func Verify(m *model.Model, path string) error {
	target, err := canonical(path)
	if err != nil {
		return err
	}
	return sourceOf(m).verify(target)
}

func (s *source) verify(target string) error {
	if s.salvaged {
		return errors.New("only part of a truncated file was loaded, which cannot be saved")
	}
	for _, f := range s.files() {
		if err := f.check(); err != nil {
			return err
		}
		// A model file that was replaced whole is intact behind our handle, and
		// may still be saved elsewhere. Its data files are found by name.
		now, err := os.Stat(f.path)
		if err == nil && (f != s.file || os.SameFile(now, f.info)) && s.differs(f.path, now) {
			return changedError(f.path)
		}
	}
	if now, err := os.Stat(target); err == nil && s.differs(target, now) {
		return changedError(target)
	}
	return nil
}

// differs reports whether we know the file at path, and as something else.
func (s *source) differs(path string, now fs.FileInfo) bool {
	before, ok := s.recall(path)
	return ok && !untouched(before, now)
}

func (s *source) recall(path string) (fs.FileInfo, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, ok := s.known[path]
	return info, ok
}

// remember notes the file that we have just put at path. The file that it
// replaced lost a name, which counts as a touch under its other names.
func (s *source) remember(path string, replaced fs.FileInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[string]fs.FileInfo{}
	}
	saved, _ := os.Stat(path)
	s.known[path] = saved
	for name, before := range s.known {
		if name != path && (replaced == nil || !os.SameFile(before, replaced)) {
			continue
		}
		switch now, err := os.Stat(name); {
		case err != nil:
			delete(s.known, name)
		case os.SameFile(now, before) || os.SameFile(now, saved):
			s.known[name] = now
		}
	}
}
