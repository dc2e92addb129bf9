//go:build !windows

package codec

import (
	"os"
	"path/filepath"
)

// absolute is like filepath.Abs, but keeps "link/..", which is not the folder that holds the link.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	cwd, err := os.Getwd()
	return cwd + "/" + path, err
}

func openShared(path string) (*os.File, error) { return os.Open(path) }

func replace(from, to string) error { return os.Rename(from, to) }
