// Package newfile writes files that must not replace another.
package newfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

// Write makes a file at path, and leaves none if it fails.
func Write(path string, content func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s already exists; choose another name", path)
	} else if err != nil {
		return err
	}
	w := bufio.NewWriter(f)
	if err = errors.Join(content(w), w.Flush(), f.Close()); err != nil {
		os.Remove(path)
	}
	return err
}
