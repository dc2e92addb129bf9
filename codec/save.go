package codec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// SaveOptions configures saving. The zero value works.
type SaveOptions struct {
	// ReplaceData allows overwriting a different data file, instead of failing with [ErrDataExists].
	ReplaceData bool

	// Format defaults to the format of the extension, or to the loaded format when saving over the source file. AllowLoss
	// allows a format that loses information, instead of failing with [ErrLossy].
	Format    Format
	AllowLoss bool

	// Elide, if positive, leaves the data of tensors with more elements out of [ONNXText]. The
	// result is for reading only, so no data file is written and no loss is reported.
	Elide int64

	Progress Progress
}

// A Report tells what a save did.
type Report struct {
	Size      int64    // of the model file
	DataFiles []string // the locations of the data files written beside it
	Warnings  []string // for example, about external data that could not be copied
}

// Save writes m to path, with its data files if path is in another folder.
//
// The save is atomic: whatever happens, path holds the old file or the new one.
// An existing file keeps its mode, and a link is replaced rather than written
// through. It fails with [ErrChanged] where [Verify] does, so of two saves over
// the file that both were loaded from, only the first succeeds.
func Save(m *model.Model, path string) error {
	_, err := SaveOptions{}.Save(context.Background(), m, path)
	return err
}

// Save is like the function [Save], and leaves nothing behind if ctx is done first.
func (o SaveOptions) Save(ctx context.Context, m *model.Model, path string) (Report, error) {
	s := saver{SaveOptions: o, model: m, src: sourceOf(m), meter: progressMeter{ctx: ctx, progress: o.Progress}}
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
	outputs []*output // data files first, so that the model file never refers to a missing file
	meter   progressMeter
	report  Report
}

func (s *saver) save(path string) (err error) {
	if s.Format, err = ParseFormat(string(s.Format)); err != nil {
		return err
	}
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
	return s.commit()
}

// commit does the final check and the renames under a lock, so that they are atomic with respect to other saves.
func (s *saver) commit() error {
	unlock, err := lockFolders(s.meter.ctx, s.outputs)
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.checkBeforeCommit(); err != nil {
		return err
	}
	for _, out := range s.outputs {
		if err := out.commit(); err != nil {
			return err
		}
		s.src.recordSaved(out.path, out.existing)
	}
	return nil
}

func (s *saver) plan() error {
	existing, _ := os.Lstat(s.target)
	for _, d := range s.src.dataFiles() {
		if d.file != nil && (d.file.path == s.target || existing != nil && os.SameFile(existing, d.file.info)) {
			return errors.New("that is the model's data file; choose another name")
		}
	}
	isSource, format := s.src.file != nil && s.target == s.src.file.path, s.Format.orFromExtension(s.target)
	if isSource {
		format = cmp.Or(s.Format, s.src.format)
	}
	if s.Elide > 0 {
		if format != ONNXText || isSource {
			return errors.New("values can be elided only in a new file of the onnxtxt form")
		}
		s.addModel(elidedText(s.model, s.Elide))
		return nil
	}
	if err := s.planDataFiles(); err != nil {
		return err
	}
	moved, err := s.planComputedData()
	if err != nil {
		return err
	}
	content, err := encode(s.model, moved)
	if err == nil && format != Binary {
		content, err = s.asText(content, format)
	}
	s.addModel(content)
	return err
}

func (s *saver) addModel(content rope) {
	existing, _ := os.Stat(s.target)
	s.add(s.target, existing, content, s.src.file)
	s.report.Size = content.size
}

// add plans to write a file at path. existing describes the file that is there now, or is nil; the save fails if that
// changes before the commit. A new file gets no wider permissions than from.
func (s *saver) add(path string, existing fs.FileInfo, content rope, from *openedFile) {
	out := &output{path: path, existing: existing, content: content, mode: 0o666}
	if from != nil {
		out.mode = from.info.Mode().Perm()&0o666 | 0o200
	}
	s.outputs = append(s.outputs, out)
	s.meter.total += content.size
}

func (s *saver) checkBeforeCommit() error {
	for _, out := range s.outputs {
		if now, err := os.Stat(out.path); err == nil && (out.existing == nil || !sameContentAndCtime(out.existing, now)) {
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
	return fmt.Errorf("it would be %s, and nothing can load more than 2 GiB; "+
		"move the weights to external data, with --external or `data external`",
		display.Bytes(size))
}
