package trainer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/memory"
	"onnxtui/internal/base/npy"
	"onnxtui/model/eval"
)

// Data holds arrays by key, with the samples along their first axis. It never changes.
type Data struct {
	// Name identifies the data in messages. It is usually a path.
	Name   string
	Arrays map[string]*array.Array
}

// ReadData reads a .npz file. limit is in bytes, as in [eval.Options.Memory].
func ReadData(ctx context.Context, path string, limit int64) (*Data, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file; give a .npz file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	members, err := npy.Members(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s %w; write one with numpy.savez(path, INPUT=x, target=y)", path, err)
	}
	data, bytesLeft := &Data{path, map[string]*array.Array{}}, memory.Limit(limit)
	for _, member := range members {
		if data.Arrays[member.Key] != nil {
			return nil, fmt.Errorf("%s holds %q twice; keep one", path, member.Key)
		}
		reader, err := member.Open()
		if err == nil {
			if bytesLeft -= reader.Bytes(); bytesLeft < 0 {
				return nil, tooLargeError(path, limit)
			}
			data.Arrays[member.Key], err = reader.Read(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %q: %w", path, member.Key, err)
		}
	}
	return data, nil
}

func tooLargeError(name string, limit int64) error {
	return fmt.Errorf("%s is held in memory whole, and %w of %s", name, eval.ErrMemory, display.Bytes(memory.Limit(limit)))
}
