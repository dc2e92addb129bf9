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

// A source is the file or bytes that a model was read from. All snapshots of the model keep the same source, even after a
// save, so that undoing past a save still finds the original bytes.
type source struct {
	content io.ReaderAt
	size    int64
	root    *onnxpb.ModelProto // as it was read

	file     *openedFile // nil for bytes in memory
	salvaged bool

	// If the file holds text, content is the same model in binary.
	format      Format
	hasComments bool

	mu         sync.Mutex
	data       []*dataFile // in order of first use
	byLocation map[string]*dataFile

	// seen holds the last known state of each file that was opened or written, by path.
	seen map[string]fs.FileInfo
}

func newFileSource(file *openedFile) *source {
	known := map[string]fs.FileInfo{}
	for _, path := range linkChain(file.path) {
		known[path] = file.info
	}
	return &source{content: file, size: file.info.Size(), file: file, format: Binary, byLocation: map[string]*dataFile{}, seen: known}
}

// sourceOf returns the source of m. It is empty for a model that was built in memory.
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

// Verify returns [ErrChanged] if saving m to path would fail with that error. This happens if a file that m reads from was
// written to, or if another program has replaced a data file or the file at path since it was opened or saved.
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
		if err := f.checkUnmodified(); err != nil {
			return err
		}
		// If the model file was replaced by a rename, the open handle still reads the old content, so the model can be
		// saved elsewhere. Data files are found by name, so they must not be replaced.
		now, err := os.Stat(f.path)
		if err == nil && (f != s.file || os.SameFile(now, f.info)) && s.hasChanged(f.path, now) {
			return changedError(f.path)
		}
	}
	if now, err := os.Stat(target); err == nil && s.hasChanged(target, now) {
		return changedError(target)
	}
	return nil
}

// hasChanged reports whether the file at path was seen before and has changed since.
func (s *source) hasChanged(path string, now fs.FileInfo) bool {
	before, ok := s.lastSeen(path)
	return ok && !sameContentAndCtime(before, now)
}

func (s *source) lastSeen(path string) (fs.FileInfo, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, ok := s.seen[path]
	return info, ok
}

// recordSaved records the file just saved at path. Replacing a file changes its ctime, so the entries for other links to
// the replaced file are updated too.
func (s *source) recordSaved(path string, replaced fs.FileInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[string]fs.FileInfo{}
	}
	saved, _ := os.Stat(path)
	s.seen[path] = saved
	for name, before := range s.seen {
		if name != path && (replaced == nil || !os.SameFile(before, replaced)) {
			continue
		}
		switch now, err := os.Stat(name); {
		case err != nil:
			delete(s.seen, name)
		case os.SameFile(now, before) || os.SameFile(now, saved):
			s.seen[name] = now
		}
	}
}
