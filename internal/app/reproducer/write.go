package reproducer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"onnxtui/codec"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/model"
)

const modelName, dataName = "model.onnx", "test_data_set_0"

// CheckFolder returns the error that [Options.Save] gives for a folder that is neither new nor empty.
func CheckFolder(folder string) error {
	info, err := os.Lstat(filepath.Clean(folder))
	switch {
	case folder == "":
		return errors.New("a reproducer needs a folder; name a new one")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("%s cannot be written (%w); name another folder", folder, errors.Unwrap(err))
	}
	current, _ := os.Stat(".")
	if entries, err := os.ReadDir(folder); err != nil || !info.IsDir() || len(entries) > 0 || os.SameFile(info, current) {
		return fmt.Errorf("%s already exists, and a reproducer replaces nothing; name a new folder", folder)
	}
	return nil
}

// write fills a hidden folder, and then renames that to folder.
func write(ctx context.Context, folder string, m *model.Model, inputs []feed.Input, outputs []runner.Value) error {
	folder = filepath.Clean(folder)
	staging := filepath.Join(filepath.Dir(folder), ".onnxtui-"+rand.Text())
	if err := os.MkdirAll(staging, 0o777); err != nil {
		return fmt.Errorf("%s cannot be written (%w); name another folder", folder, errors.Unwrap(err))
	}
	defer os.RemoveAll(staging)
	empty, _ := os.Lstat(folder)
	if empty != nil && empty.IsDir() {
		_ = os.Chmod(staging, empty.Mode()) // not every file system has modes
	}
	if err := writeFiles(ctx, staging, m, inputs, outputs); err != nil {
		return fmt.Errorf("%s was not saved: %w", folder, err)
	}
	_ = syscall.Rmdir(folder) // removes only an empty folder; for anything else, Rename fails
	if err := os.Rename(staging, folder); err != nil {
		return cmp.Or(CheckFolder(folder), fmt.Errorf("%s was not saved (%w); name a new folder", folder, errors.Unwrap(err)))
	}
	return nil
}

func writeFiles(ctx context.Context, folder string, m *model.Model, inputs []feed.Input, outputs []runner.Value) error {
	if _, err := (codec.SaveOptions{}).Save(ctx, m, filepath.Join(folder, modelName)); err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without the hidden path
	}
	data := filepath.Join(folder, dataName)
	if err := os.Mkdir(data, 0o777); err != nil {
		return err
	}
	saver, err := runner.NewSaver(data, nil)
	if err != nil {
		return err
	}
	defer saver.Close()
	return cmp.Or(saver.Finish(ctx, m, inputs, outputs), ctx.Err())
}
