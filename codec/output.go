package codec

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// An output is one file of a save. It is written under a temporary name, and renamed only after all files of the save are on disk.
type output struct {
	path     string
	content  rope
	mode     fs.FileMode // for a new file, before the umask
	existing fs.FileInfo // nil if there is none
	tempPath string
}

func createTemp(folder string, mode fs.FileMode) (*os.File, error) {
	name := filepath.Join(folder, ".onnxtui-"+rand.Text()[:10]+".tmp")
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, fmt.Errorf("folder %s cannot be written to (%w); save in another", folder, withoutPath(err))
	}
	return f, nil
}

func (o *output) stage(m *progressMeter) error {
	if err := os.MkdirAll(filepath.Dir(o.path), 0o777); err != nil {
		return err
	}
	if o.existing != nil {
		o.mode = o.existing.Mode().Perm()
	}
	f, err := createTemp(filepath.Dir(o.path), o.mode)
	if err != nil {
		return err
	}
	o.tempPath = f.Name()
	err = o.write(f, m)
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		return fmt.Errorf("there is not enough disk space (%w); free some space or save on another disk", withoutPath(err))
	}
	return err
}

func (o *output) write(f *os.File, m *progressMeter) error {
	if o.existing != nil {
		// Errors are ignored, because some file systems have no owners or modes. Only root may change the owner, so fall
		// back to keeping just the group.
		uid, gid := owner(o.existing)
		if f.Chown(uid, gid) != nil {
			_ = f.Chown(-1, gid)
		}
		_ = f.Chmod(o.existing.Mode())
	}
	if err := o.content.writeTo(f, m); err != nil {
		return err
	}
	return f.Sync()
}

func (o *output) commit() error {
	if err := replace(o.tempPath, o.path); err != nil {
		return err
	}
	o.tempPath = ""
	// Syncing the folder makes the rename durable sooner. Errors are ignored, because not every system supports this.
	if folder, err := os.Open(filepath.Dir(o.path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

func (o *output) discard() {
	if o.tempPath != "" {
		_ = os.Remove(o.tempPath)
	}
}
