package codec

import (
	"os"
	"path/filepath"
)

// On Windows, only what goes through an [os.Root] lets an open file be replaced.

func openShared(path string) (*os.File, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(filepath.Dir(target), filepath.Base(target))
}

// replace renames within a folder.
func replace(from, to string) error {
	folder, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Rename(filepath.Base(from), filepath.Base(to))
}
