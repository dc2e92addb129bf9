package codec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// ErrChanged is the error, to be tested with [errors.Is], for a model file or
// data file that someone else has changed since it was loaded or last saved.
var ErrChanged = errors.New("was changed by another program")

func changedError(path string) error { return fmt.Errorf("%s %w", path, ErrChanged) }

// An openedFile reads the file that was at a path when it was opened. It stays readable if another file is renamed over
// the path, and it detects writes to the file itself.
type openedFile struct {
	path string
	info fs.FileInfo

	seekMutex sync.Mutex // guards the seek offset of handle, which only copyTo uses
	handle    *os.File
}

func openFile(path string) (*openedFile, error) {
	// Opening a named pipe would block, so check the kind of file first.
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; check the path", fs.ErrNotExist)
	case err != nil:
		return nil, withoutPath(err)
	case info.IsDir():
		return nil, errors.New("this is a folder; name the .onnx file in it")
	case !info.Mode().IsRegular():
		return nil, errors.New("this is a pipe or a device; save the model to a file first")
	}
	f := &openedFile{}
	if f.path, err = canonical(path); err != nil {
		return nil, err
	}
	if f.handle, err = openShared(path); err != nil {
		return nil, withoutPath(err)
	}
	f.info, err = f.handle.Stat()
	return f, err
}

// canonical returns the absolute path of a directory entry. Symbolic links are resolved in the folder, but not in the last element.
func canonical(path string) (string, error) {
	folder, name := filepath.Split(path) // unlike Dir, it does not clean "link/.." away
	folder, err := absolute(folder)
	if err != nil {
		return "", err
	}
	folder, err = filepath.EvalSymlinks(folder)
	return filepath.Join(folder, name), withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// checkUnmodified returns an error if the open file has been written to.
func (f *openedFile) checkUnmodified() error {
	now, err := f.handle.Stat()
	if err == nil && !sameContent(f.info, now) {
		return changedError(f.path)
	}
	return err
}

func sameContent(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// sameContentAndCtime is stricter than sameContent: it also detects a write that restored the modification time, as `cp
// -p` does. Use it only for a file that is still at its path, because unlinking also changes the ctime.
func sameContentAndCtime(a, b fs.FileInfo) bool {
	return sameContent(a, b) && changeTime(a) == changeTime(b)
}

func (f *openedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.handle.ReadAt(p, offset)
	if changed := f.checkUnmodified(); changed != nil {
		return 0, changed
	}
	return n, err
}

// copyTo lets the kernel copy a range, or share it where the file system can.
func (f *openedFile) copyTo(w io.Writer, offset, size int64) error {
	f.seekMutex.Lock()
	defer f.seekMutex.Unlock()
	if _, err := f.handle.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(w, f.handle, size)
	if changed := f.checkUnmodified(); changed != nil {
		return changed
	}
	return err
}
