package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"onnxtui/model"
)

// An Array is the content of a .npy file: row-major and little-endian.
type Array struct {
	Elem model.Elem
	Dims []int64
	data []byte
}

var (
	typeEntry  = regexp.MustCompile(`'descr':\s*'([<>|=]?)(\w+)'`)
	orderEntry = regexp.MustCompile(`'fortran_order':\s*True`)
	shapeEntry = regexp.MustCompile(`'shape':\s*\(([\d\sL,]*)\)`)
	number     = regexp.MustCompile(`\d+`)
)

func splitHeader(file []byte) (header, data []byte, err error) {
	rest, isNpy := bytes.CutPrefix(file, []byte(magic))
	switch {
	case bytes.HasPrefix(file, []byte("PK")):
		return nil, nil, errors.New("this is a .npz archive or another zip file; save one array with numpy.save")
	case !isNpy || len(rest) < 6:
		return nil, nil, errors.New("this is not a .npy file; write one with numpy.save")
	}
	size, start := int64(binary.LittleEndian.Uint16(rest[2:])), int64(4)
	if rest[0] > 1 {
		size, start = int64(binary.LittleEndian.Uint32(rest[2:])), 6
	}
	if start+size > int64(len(rest)) {
		return nil, nil, errors.New("the file is truncated; save or copy it again")
	}
	return rest[start : start+size], rest[start+size:], nil
}

// Parse reads a file's content, which the array may share.
func Parse(file []byte) (a Array, err error) {
	header, data, err := splitHeader(file)
	if err != nil {
		return a, err
	}
	code, shape := typeEntry.FindSubmatch(header), shapeEntry.FindSubmatch(header)
	for elem, own := range codes {
		if code != nil && own == string(code[2]) {
			a.Elem = elem
		}
	}
	if a.Elem == model.Undefined || shape == nil {
		return a, errors.New("it does not hold plain numbers; convert the array with astype, and save it again")
	}
	for _, digits := range number.FindAll(shape[1], -1) {
		size, _ := strconv.ParseInt(string(digits), 10, 64) // too large a one fits no data
		a.Dims = append(a.Dims, size)
	}
	if t := model.NewRawTensor(a.Elem, nil, a.Dims...); t.Size() != int64(len(data)) {
		return a, fmt.Errorf("it has %d bytes of data, and %s needs %d; save or copy it again", len(data), t.Type(), t.Size())
	}
	width := a.Elem.Bits() / 8
	if a.data = data; orderEntry.Match(header) {
		a.data = rowMajor(data, a.Dims, width)
	}
	if string(code[1]) == ">" {
		if a.data = slices.Clone(a.data); a.Elem.IsComplex() {
			width /= 2
		}
		for word := range slices.Chunk(a.data, width) {
			slices.Reverse(word)
		}
	}
	return a, nil
}

// rowMajor reorders data in which the first axis varies fastest.
func rowMajor(data []byte, dims []int64, width int) []byte {
	out := make([]byte, len(data))
	for i := range int64(len(data) / width) {
		index, rest := int64(0), i
		for _, d := range dims {
			index, rest = index*d+rest%d, rest/d
		}
		copy(out[index*int64(width):], data[i*int64(width):][:width])
	}
	return out
}

// As returns the array's data as elements of a type.
func (a Array) As(elem model.Elem) (data []byte, err error) {
	if elem == a.Elem {
		return a.data, nil
	}
	if a.Elem.IsComplex() {
		return nil, fmt.Errorf("%s values do not fit %s", a.Elem, elem)
	}
	const block = 1 << 16 // elements, which fill whole bytes in any type
	width := a.Elem.Bits() / 8
	for part := range slices.Chunk(a.data, block*width) {
		values, err := model.NewRawTensor(a.Elem, part, int64(len(part)/width)).Floats(math.MaxInt)
		if err == nil && a.Elem.IsInteger() && elem.IsInteger() && slices.ContainsFunc(values, func(v float64) bool { return math.Abs(v) >= 1<<53 }) {
			err = fmt.Errorf("its %s values are too large to convert; save them as %s", a.Elem, elem)
		}
		if err == nil {
			part, err = elem.Encode(values)
		}
		if err != nil {
			return nil, err
		}
		data = append(data, part...)
	}
	return data, nil
}
