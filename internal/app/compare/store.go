package compare

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// A store keeps the values of both runs: in memory up to a limit, and then in a temporary file.
type store struct {
	bytesLeft int64
	file      *os.File
	size      int64

	// err is the first failure of the file. Arrays that are read after it hold zeros.
	err error
}

// A storedArray is one array in a store.
type storedArray struct {
	kept   *array.Array // nil if it is in the file
	elem   model.Elem
	shape  array.Shape
	offset int64
}

// ioBlock is the number of bytes that are read or written between two checks of the context.
const ioBlock = 8 << 20

// put copies an array.
func (s *store) put(ctx context.Context, a *array.Array) storedArray {
	const smallestInFile = 256 // a system call costs more than so much memory
	at := storedArray{elem: a.Elem, shape: slices.Clone(a.Shape), offset: s.size}
	if size := a.Bytes(); size <= s.bytesLeft || size < smallestInFile || a.Elem == model.String {
		s.bytesLeft -= size
		at.kept = array.New(a.Elem, at.shape...)
		at.kept.CopyRun(0, a, 0, a.Len())
		return at
	}
	if s.file == nil && s.err == nil {
		file, err := os.CreateTemp("", "onnxtui-compare-")
		if s.file = file; s.check(err) {
			os.Remove(file.Name()) // so that no crash leaves it behind; Windows refuses, and close tries again
		}
	}
	for block := range slices.Chunk(rawBytes(a), ioBlock) {
		if s.err == nil && ctx.Err() == nil {
			written, err := s.file.WriteAt(block, s.size)
			s.size += int64(written)
			s.check(err)
		}
	}
	return at
}

func (s *store) get(ctx context.Context, at storedArray) *array.Array {
	if at.kept != nil {
		return at.kept
	}
	a := array.New(at.elem, at.shape...)
	for block := range slices.Chunk(rawBytes(a), ioBlock) {
		if s.err == nil && ctx.Err() == nil {
			read, err := s.file.ReadAt(block, at.offset)
			at.offset += int64(read)
			s.check(err)
		}
	}
	return a
}

func (s *store) check(err error) bool {
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("the values cannot be kept in a temporary file: %w; set TMPDIR to a folder with free space", err))
	}
	return err == nil
}

func (s *store) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}

// rawBytes returns the memory of an array of numbers.
func rawBytes(a *array.Array) []byte { return a.Retyped(array.StoredAs(a.Elem)).Raw() }
