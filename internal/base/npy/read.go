package npy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// A Reader is a .npy file whose header is read, so that a caller can refuse the array before it takes any memory.
type Reader struct {
	Elem  model.Elem
	Shape array.Shape

	data           io.Reader
	width          int // of an element, in bytes
	word           int // the size in bytes of the units that are swapped for big-endian data
	isBigEndian    bool
	isFortranOrder bool
}

var (
	typeEntry  = regexp.MustCompile(`['"]descr['"]:\s*['"]([<>|=]?)(\w)(\d*)['"]`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]:\s*True`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]:\s*\(([\d\sL,]*)\)`)
	number     = regexp.MustCompile(`\d+`)

	errTruncated = errors.New("the file is truncated; save or copy it again")
)

// Open reads the header of a file of size bytes, and checks that the size of the data matches the header.
func Open(file io.Reader, size int64) (*Reader, error) {
	rest := &io.LimitedReader{R: file, N: size}
	header, err := readHeader(rest)
	if err != nil {
		return nil, err
	}
	r := &Reader{data: file, isFortranOrder: orderEntry.Match(header)}
	if err := r.parseType(header); err != nil {
		return nil, err
	}
	shape := shapeEntry.FindSubmatch(header)
	if shape == nil {
		return nil, errors.New("its header has no shape; save it again with numpy.save")
	}
	for _, digits := range number.FindAll(shape[1], -1) {
		size, _ := strconv.Atoi(string(digits)) // on overflow, the size check below fails
		r.Shape = append(r.Shape, size)
	}
	if needed := int64(min(r.Shape.Len(), math.MaxInt/max(r.width, 1)) * r.width); needed != rest.N {
		return nil, fmt.Errorf("it has %d bytes of data, and %s%s needs %d; save or copy it again", rest.N, r.Elem, r.Shape, needed)
	}
	return r, nil
}

func readHeader(file io.Reader) ([]byte, error) {
	start := make([]byte, len(magic)+2)
	n, err := io.ReadFull(file, start)
	version, isNpy := bytes.CutPrefix(start[:n], []byte(magic))
	switch {
	case bytes.HasPrefix(start, []byte("PK")):
		return nil, errors.New("this is a .npz archive or another zip file; save one array with numpy.save")
	case !isNpy || err != nil:
		return nil, errors.New("this is not a .npy file; write one with numpy.save")
	case version[0] < 1 || version[0] > 3:
		return nil, fmt.Errorf("it has version %d of the .npy format, and versions 1 to 3 can be read", version[0])
	}
	length := make([]byte, 4)
	if _, err := io.ReadFull(file, length[:min(2*version[0], 4)]); err != nil {
		return nil, errTruncated
	}
	const maxLength = 1 << 20 // numpy itself reads 10,000 bytes
	size := int64(binary.LittleEndian.Uint32(length))
	header, err := io.ReadAll(io.LimitReader(file, min(size, maxLength)))
	if err != nil || int64(len(header)) < size {
		return nil, errTruncated
	}
	return header, nil
}

func (r *Reader) parseType(header []byte) error {
	var order, kind, digits string
	if entry := typeEntry.FindSubmatch(header); entry != nil {
		order, kind, digits = string(entry[1]), string(entry[2]), string(entry[3])
	}
	count, _ := strconv.ParseInt(digits, 10, 32) // on overflow, the size check in Open fails
	r.isBigEndian, r.width, r.word = order == ">", int(count), int(count)
	for elem, code := range dtypeCodes {
		if code == kind+digits {
			r.Elem = elem
		}
	}
	switch {
	case kind == "O":
		return errors.New("it holds pickled Python objects; convert the array with astype(str) or astype(float), and save it again")
	case kind == "U":
		r.Elem, r.width, r.word = model.String, 4*r.width, 4
	case kind == "S":
		r.Elem, r.word = model.String, 1
	case r.Elem.IsComplex():
		r.word /= 2
	case r.Elem == model.Undefined:
		return errors.New("it does not hold plain numbers; convert the array with astype, and save it again")
	}
	return nil
}

// Bytes returns an upper bound on the memory that the array takes.
func (r *Reader) Bytes() int64 {
	size := array.BytesFor(r.Elem, r.Shape)
	if r.Elem == model.String {
		size += int64(r.width * r.Shape.Len())
	}
	return size
}

// Read returns the array. It may be called once.
func (r *Reader) Read(ctx context.Context) (*array.Array, error) {
	a := array.New(r.Elem, r.Shape...)
	if r.isFortranOrder {
		a.Shape = slices.Clone(a.Shape)
		slices.Reverse(a.Shape)
	}
	const blockBytes = 1 << 20
	perBlock := max(blockBytes/max(r.width, 1), 1)
	buffer := make([]byte, min(perBlock, a.Len())*r.width)
	for start := 0; start < a.Len(); start += perBlock {
		block := a.Range(start, min(start+perBlock, a.Len()))
		if err := r.readBlock(ctx, block, buffer[:block.Len()*r.width]); err != nil {
			return nil, err
		}
	}
	// An archive compares its checksum when it is read to the end.
	if _, err := io.Copy(io.Discard, r.data); err != nil {
		return nil, readError(err)
	}
	if !r.isFortranOrder || a.Rank() < 2 {
		return a, nil
	}
	view := a.Shape.Layout()
	view.Shape = r.Shape
	slices.Reverse(view.Strides)
	return a.View(view), nil
}

func readError(err error) error { return fmt.Errorf("%w; save or copy the file again", err) }

func (r *Reader) readBlock(ctx context.Context, block *array.Array, data []byte) error {
	if _, err := io.ReadFull(r.data, data); err != nil {
		return readError(err)
	}
	if r.isBigEndian {
		for word := range slices.Chunk(data, r.word) {
			slices.Reverse(word)
		}
	}
	if r.Elem != model.String {
		return block.ReadRaw(ctx, bytes.NewReader(data))
	}
	for i := range block.Len() {
		array.Data[string](block)[i] = strings.TrimRight(r.decodeText(data[i*r.width:][:r.width]), "\x00")
	}
	return ctx.Err()
}

// decodeText reads numpy's bytes or its UTF-32.
func (r *Reader) decodeText(data []byte) string {
	if r.word == 1 {
		return string(data)
	}
	runes := make([]rune, len(data)/4)
	for i := range runes {
		runes[i] = rune(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return string(runes)
}
