// Package elements streams the values of tensors, so that memory does not depend on
// their size. A complex value counts as its magnitude, and a bool as 0 or 1.
package elements

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"onnxtui/model"
)

// blockSize stays within a core's cache, and is a multiple of every element's size.
const blockSize = 128 << 10

// A Scanner reads tensors through one buffer.
type Scanner struct {
	ctx     context.Context
	advance func(bytes int64)
	buffer  []byte
}

// NewScanner returns a scanner that calls advance with the size of each block that it has read.
func NewScanner(ctx context.Context, advance func(bytes int64)) *Scanner {
	return &Scanner{ctx: ctx, advance: advance}
}

// A Progress is told how many bytes of a tensor are done. It may be nil.
type Progress = func(done, total int64)

func scannerOf(ctx context.Context, t model.Tensor, progress Progress) *Scanner {
	var done int64
	return NewScanner(ctx, func(bytes int64) {
		if done += bytes; progress != nil {
			progress(done, StoredValues(t).Size())
		}
	})
}

// StoredValues returns a sparse tensor's values, or else the tensor.
func StoredValues(t model.Tensor) model.Tensor {
	if values, _, sparse := t.Sparse(); sparse {
		return values
	}
	return t
}

// ErrNotNumeric is the error for a tensor of strings, or of no known type.
var ErrNotNumeric = errors.New("it does not hold numbers")

// Blocks calls visit with the raw bytes of a dense tensor, and the count of elements in them.
func (s *Scanner) Blocks(t model.Tensor, visit func(block []byte, count int64) error) error {
	bits := int64(t.Elem().Bits())
	if bits == 0 {
		return ErrNotNumeric
	}
	r, err := t.Reader()
	if s.buffer == nil {
		s.buffer = make([]byte, blockSize)
	}
	for left := t.Len(); left > 0 && err == nil; {
		count := min(left, blockSize*8/bits)
		block := s.buffer[:(count*bits+7)/8]
		if _, err = io.ReadFull(r, block); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("it has less data than %s needs", t.Type())
		}
		if err == nil {
			err = visit(block, count)
		}
		if s.advance(int64(len(block))); err == nil {
			err = s.ctx.Err()
		}
		left -= count
	}
	return err
}

// decodeBlock converts count elements in the layout of raw_data to float64. A complex element gives its magnitude.
func decodeBlock(elem model.Elem, block []byte, count int64) ([]float64, error) {
	if elem == model.Float32 {
		values := make([]float64, count)
		for i := range values {
			values[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(block[4*i:])))
		}
		return values, nil
	}
	values, err := model.NewRawTensor(elem, block, count).Floats(int(count))
	if elem.IsComplex() && err == nil {
		for i := range count {
			values[i] = math.Hypot(values[2*i], values[2*i+1])
		}
		values = values[:count]
	}
	return values, err
}

// Distinct calls visit for the values of a dense tensor, in any order. For elements of up to 16 bits, it counts the bit
// patterns and decodes each pattern only once.
func (s *Scanner) Distinct(t model.Tensor, visit func(v float64, times int64)) error {
	const patterns = 1 << 16
	var counts *[patterns]int64
	if bits := t.Elem().Bits(); bits <= 16 && t.Size() >= 4*blockSize {
		counts = new([patterns]int64)
	}
	err := s.Blocks(t, func(block []byte, count int64) error {
		if counts != nil && count*int64(t.Elem().Bits()) == 8*blockSize {
			for ; len(block) >= 2; block = block[2:] {
				counts[binary.LittleEndian.Uint16(block)]++
			}
			return nil
		}
		values, err := decodeBlock(t.Elem(), block, count)
		for _, v := range values {
			visit(v, 1)
		}
		return err
	})
	if counts == nil || err != nil {
		return err
	}
	var occurring []byte
	for pattern, times := range counts {
		if times > 0 {
			occurring = binary.LittleEndian.AppendUint16(occurring, uint16(pattern))
		}
	}
	each := 16 / t.Elem().Bits()
	values, err := decodeBlock(t.Elem(), occurring, int64(len(occurring)/2*each))
	for i, v := range values {
		visit(v, counts[binary.LittleEndian.Uint16(occurring[i/each*2:])])
	}
	return err
}
