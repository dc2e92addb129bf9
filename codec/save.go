package codec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"onnxtui/internal/display"
	"onnxtui/model"
)

// SaveOptions configures saving. The zero value works.
type SaveOptions struct {
	// ReplaceData consents to what [ErrDataExists] otherwise prevents.
	ReplaceData bool

	Progress Progress
}

// A Report tells what a save did.
type Report struct {
	Size      int64    // of the model file
	DataFiles []string // the locations of the data files written beside it
	Warnings  []string // about data that is referred to but could not be brought along
}

// Save writes m to path, with its data files if path is in another folder.
//
// The save is atomic: whatever happens, path holds the old file or the new one.
// An existing file keeps its mode, and a link is replaced rather than written
// through. It fails with [ErrChanged] where [Verify] does.
func Save(m *model.Model, path string) error {
	_, err := SaveOptions{}.Save(context.Background(), m, path)
	return err
}

// Save is like the function [Save], and leaves nothing behind if ctx is done first.
func (o SaveOptions) Save(ctx context.Context, m *model.Model, path string) (Report, error) {
	s := saver{SaveOptions: o, model: m, src: sourceOf(m), meter: meter{ctx: ctx, progress: o.Progress}}
	err := s.save(path)
	for _, out := range s.outputs {
		out.discard()
	}
	if err != nil {
		return Report{}, fmt.Errorf("%s was not saved: %w", path, err)
	}
	return s.report, nil
}

type saver struct {
	SaveOptions
	model   *model.Model
	src     *source
	target  string
	outputs []*output // data files first, so that the model never refers to a file to come
	meter   meter
	report  Report
}

func (s *saver) save(path string) (err error) {
	if s.target, err = checkTarget(path); err != nil {
		return err
	}
	if err := s.src.verify(s.target); err != nil {
		return err
	}
	if err := s.plan(); err != nil {
		return err
	}
	for _, out := range s.outputs {
		if err := out.stage(&s.meter); err != nil {
			return err
		}
	}
	if err := s.checkAgain(); err != nil {
		return err
	}
	for _, out := range s.outputs {
		if err := out.commit(); err != nil {
			return err
		}
		s.src.remember(out.path, out.existing)
	}
	return nil
}

func (s *saver) plan() error {
	if err := s.planDataFiles(); err != nil {
		return err
	}
	moved, err := s.planComputedData()
	if err != nil {
		return err
	}
	content, err := encode(s.model, moved)
	s.add(s.target, content, s.src.file)
	s.report.Size = content.size
	return err
}

// add plans a file. A new one is no more readable than the file it is made from.
func (s *saver) add(path string, content rope, from *openedFile) {
	out := &output{path: path, content: content, mode: 0o666}
	if from != nil {
		out.mode = from.info.Mode().Perm()&0o666 | 0o200
	}
	out.existing, _ = os.Stat(path)
	s.outputs = append(s.outputs, out)
	s.meter.total += content.size
}

func (s *saver) checkAgain() error {
	for _, out := range s.outputs {
		if now, err := os.Stat(out.path); err == nil && (out.existing == nil || !untouched(out.existing, now)) {
			return changedError(out.path)
		}
	}
	if err := s.src.verify(s.target); err != nil {
		return err
	}
	return s.meter.ctx.Err()
}

// checkTarget returns the canonical form of a path that a model may be put at.
func checkTarget(path string) (string, error) {
	target, err := canonical(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("its folder does not exist; make it first")
	}
	if err != nil {
		return "", err
	}
	info, err := os.Stat(target)
	switch {
	case err == nil && info.IsDir():
		return "", errors.New("it is a folder; add a file name")
	case err == nil && !info.Mode().IsRegular(), filepath.Dir(target) == "/dev":
		return "", errors.New("it is a pipe or a device; name a file")
	}
	return target, nil
}

func errResultTooLarge(size int64) error {
	return fmt.Errorf("it would be %s, and nothing can load more than 2 GiB; keep the weights in external data, or undo the edits that added so much",
		display.Bytes(size))
}
