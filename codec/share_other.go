//go:build !windows

package codec

import "os"

func openShared(path string) (*os.File, error) { return os.Open(path) }

func replace(from, to string) error { return os.Rename(from, to) }
