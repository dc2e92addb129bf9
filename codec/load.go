// Package codec reads and writes ONNX files losslessly.
//
// [Load] leaves large weights in the file, which stays open, so its time and
// memory depend on the graph and not on the weights. [Save] copies every
// message that no edit touched from that file, byte for byte.
package codec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A Progress is called frequently with the number of bytes done.
type Progress func(done, total int64)

// LoadOptions configures loading. The zero value works.
type LoadOptions struct {
	Format   Format
	Progress Progress

	// Salvage loads as much of a truncated file as is there, instead of failing
	// with [ErrTruncated]. Such a model cannot be saved.
	Salvage bool
}

// Load opens the model at path, in the [Format] of its extension. The model need not be valid, and its external data may
// be missing. The files stay open until [Close], or until the model and all snapshots made from it are garbage collected.
func Load(path string) (*model.Model, error) { return LoadOptions{}.Load(context.Background(), path) }

// Load is like the function [Load], and stops when ctx is done.
func (o LoadOptions) Load(ctx context.Context, path string) (*model.Model, error) {
	format, err := ParseFormat(string(o.Format))
	if err != nil {
		return nil, err
	}
	file, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	src := newFileSource(file)
	var m *model.Model
	if format = format.orFromExtension(path); format != Binary {
		err = src.transcode(format)
	}
	if err == nil {
		m, err = o.decode(ctx, src)
	}
	if file.checkUnmodified() != nil {
		err = errors.New("the file is still being written; try again when that has finished")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Join(err, src.close()))
	}
	for _, location := range dataLocations(src.root) {
		src.dataFile(location)
	}
	return m, nil
}

// Unmarshal reads a model from data, which must not change afterwards.
func Unmarshal(data []byte) (*model.Model, error) {
	return LoadOptions{}.decode(context.Background(), &source{content: bytes.NewReader(data), size: int64(len(data))})
}

// Salvaged reports whether m comes from a file that was loaded with Salvage.
func Salvaged(m *model.Model) bool { return sourceOf(m).salvaged }

// Close releases the files of m and of every model made from it. Their large
// weights can then no longer be read, nor the models saved.
func Close(m *model.Model) error { return sourceOf(m).close() }

func (o LoadOptions) decode(ctx context.Context, src *source) (*model.Model, error) {
	s := scanner{ctx: ctx, reader: newWireReader(src.content), size: src.size, progress: o.Progress, minScanSize: largeMessageSize}
	src.root, src.salvaged = &onnxpb.ModelProto{}, o.Salvage
	if o.Salvage {
		s.reader.truncatedAt = src.size
	}
	err := s.scanFile()
	if err == nil && parse(s.skeleton, src.root) != nil {
		err = s.locateCorruption()
	}
	if corruption, ok := errors.AsType[*corruptionError](err); ok {
		err = diagnose(io.NewSectionReader(src.content, 0, src.size), corruption)
	}
	if err != nil {
		return nil, err
	}
	return model.Index(raw.NewTree(src.root, src, s.payloads), nil), nil
}
