package codec

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// absolute also resolves `\models` and `C:models`, which are neither absolute nor relative to the working folder.
func absolute(path string) (string, error) { return filepath.Abs(path) }

// On Windows, an open file can be replaced only if it is opened and renamed through an [os.Root].

func openShared(path string) (*os.File, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(filepath.Dir(target), filepath.Base(target))
}

// replace renames a file within its folder, in place of any file of the new name.
func replace(from, to string) error {
	folder, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer folder.Close()
	from, to = filepath.Base(from), filepath.Base(to)
	err = folder.Rename(from, to)

	// FAT, some network shares and Wine cannot replace an open file, but they can rename it. If the process dies between these
	// two renames, both files are whole under their temporary names.
	aside := from + ".old"
	if !errors.Is(err, fs.ErrPermission) || folder.Rename(to, aside) != nil {
		return err
	}
	if err := folder.Rename(from, to); err != nil {
		return errors.Join(err, folder.Rename(aside, to))
	}
	_ = os.Remove(filepath.Join(folder.Name(), aside)) // the save is complete either way
	return nil
}
