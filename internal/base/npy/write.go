// Package npy reads and writes numpy's .npy and .npz formats.
package npy

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/newfile"
	"onnxtui/model"
)

const magic = "\x93NUMPY"

// dtypeCodes holds the types that numpy has, without their byte order.
var dtypeCodes = map[model.Elem]string{
	model.Bool: "b1", model.Int8: "i1", model.Int16: "i2", model.Int32: "i4", model.Int64: "i8",
	model.Uint8: "u1", model.Uint16: "u2", model.Uint32: "u4", model.Uint64: "u8",
	model.Float16: "f2", model.Float32: "f4", model.Float64: "f8", model.Complex64: "c8", model.Complex128: "c16",
}

// Widened returns the element type to write: elem itself, or if numpy lacks elem, a wider type that holds every value exactly.
func Widened(elem model.Elem) model.Elem {
	if dtypeCodes[elem] != "" {
		return elem
	}
	return array.StoredAs(elem)
}

// Save writes a tensor to a new file, and leaves none if it fails.
func Save(ctx context.Context, t model.Tensor, path string, progress elements.Progress) error {
	return newfile.Write(path, func(w io.Writer) error { return write(ctx, w, t, progress) })
}

func write(ctx context.Context, w io.Writer, t model.Tensor, progress elements.Progress) error {
	if t.Elem() == model.String {
		return writeTexts(w, t)
	}
	wide := Widened(t.Elem())
	if err := writeHeader(w, dtypeCodes[wide], t.Dims()); err != nil {
		return err
	}
	return elements.Dense(ctx, t, progress, func(part model.Tensor) error {
		a, err := array.Read(ctx, part)
		if err == nil {
			_, err = w.Write(a.As(wide).Raw())
		}
		return err
	})
}

func writeHeader(w io.Writer, code string, dims []int64) error {
	var shape strings.Builder
	for _, d := range dims {
		fmt.Fprint(&shape, d, ",")
	}
	// The data starts at a multiple of 64 bytes.
	const before = len(magic) + 4
	header := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", code, &shape)
	header += strings.Repeat(" ", 63-(before+len(header))%64) + "\n"
	if len(header) > math.MaxUint16 {
		return errors.New("it has more axes than numpy takes")
	}
	_, err := w.Write(append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header))), header...))
	return err
}

// writeTexts writes strings as numpy's: UTF-32 padded to the longest, or bytes if one is not UTF-8.
func writeTexts(w io.Writer, t model.Tensor) error {
	if _, _, sparse := t.Sparse(); sparse {
		return errors.New("a sparse tensor of strings has no dense form")
	}
	texts, err := t.Texts(math.MaxInt)
	kind, length := "U", utf8.RuneCountInString
	if slices.ContainsFunc(texts, func(s string) bool { return !utf8.ValidString(s) }) {
		kind, length = "S", func(s string) int { return len(s) }
	}
	maxLength := 1
	for _, s := range texts {
		maxLength = max(maxLength, length(s))
	}
	if err = errors.Join(err, t.CheckData()); err == nil {
		err = writeHeader(w, fmt.Sprint(kind, maxLength), t.Dims())
	}
	for i := 0; i < len(texts) && err == nil; i++ {
		if padded := texts[i] + strings.Repeat("\x00", maxLength-length(texts[i])); kind == "U" {
			err = binary.Write(w, binary.LittleEndian, []rune(padded))
		} else {
			_, err = io.WriteString(w, padded)
		}
	}
	return err
}
