package stats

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

type scanner struct {
	ctx     context.Context
	advance func(bytes int64)
	buffer  []byte
}

// ErrNotNumeric is the error for a tensor of strings, or of no known type.
var ErrNotNumeric = errors.New("it does not hold numbers")

// blocks calls visit with the raw bytes of a dense tensor, and the count of elements in them.
func (s *scanner) blocks(t model.Tensor, visit func(block []byte, count int64) error) error {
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

// numbers decodes a block.
func numbers(elem model.Elem, block []byte, count int64) ([]float64, error) {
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

func (s *scanner) stats(whole model.Tensor) Stats {
	t, sum := stored(whole), newTally()
	sum.add(0, whole.Len()-t.Len())
	if t.Elem() == model.Float32 {
		return sum.result(s.blocks(t, func(block []byte, _ int64) error {
			sum.addFloat32s(block)
			return nil
		}))
	}
	return sum.result(s.distinct(t, sum.add))
}

// distinct calls visit for the values of a dense tensor, in any order. Where
// elements are narrow it counts their patterns, and decodes each only once.
func (s *scanner) distinct(t model.Tensor, visit func(v float64, times int64)) error {
	const patterns = 1 << 16
	var counts *[patterns]int64
	if bits := t.Elem().Bits(); bits <= 16 && t.Size() >= 4*blockSize {
		counts = new([patterns]int64)
	}
	err := s.blocks(t, func(block []byte, count int64) error {
		if counts != nil && count*int64(t.Elem().Bits()) == 8*blockSize {
			for ; len(block) >= 2; block = block[2:] {
				counts[binary.LittleEndian.Uint16(block)]++
			}
			return nil
		}
		values, err := numbers(t.Elem(), block, count)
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
	values, err := numbers(t.Elem(), occurring, int64(len(occurring)/2*each))
	for i, v := range values {
		visit(v, counts[binary.LittleEndian.Uint16(occurring[i/each*2:])])
	}
	return err
}

// addFloat32s is the inner loop for most models. Deviations are taken from a
// value of the block, which is near enough to the mean.
func (t *tally) addFloat32s(block []byte) {
	const lowest, span = 0x33000001, 0x477ff000 - 0x33000001 // the bits of what float16 holds
	var origin, sum, squares float64
	if first := float64(math.Float32frombits(binary.LittleEndian.Uint32(block))); first-first == 0 {
		origin = first
	}
	low, high, skipped := float32(t.Min), float32(t.Max), t.NaN+t.Inf
	count := int64(len(block) / 4)
	for ; len(block) >= 4; block = block[4:] {
		bits := binary.LittleEndian.Uint32(block)
		v := math.Float32frombits(bits)
		if magnitude := bits &^ (1 << 31); magnitude-lowest >= span {
			switch {
			case magnitude == 0:
				t.Zeros++
			case magnitude < lowest:
				t.Vanish++
			case magnitude < 0x7f800000:
				t.Overflow++
			case magnitude == 0x7f800000:
				t.Inf++
				continue
			default:
				t.NaN++
				continue
			}
		}
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
		deviation := float64(v) - origin
		sum, squares = sum+deviation, squares+deviation*deviation
	}
	count -= t.NaN + t.Inf - skipped
	t.Min, t.Max = float64(low), float64(high)
	t.merge(count, origin+sum/float64(count), squares-sum*sum/float64(count))
}
