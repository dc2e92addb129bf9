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

// The bits of the least magnitude that float16 holds, and how many more there are.
const leastOrdinary, ordinarySpan = 0x33000001, 0x477ff000 - 0x33000001

// addFloat32s is the inner loop for most models. Deviations are taken from a
// value of the block, which is near enough to the mean.
func (t *tally) addFloat32s(block []byte) {
	var origin, sum, squares float64
	if first := float64(math.Float32frombits(binary.LittleEndian.Uint32(block))); first-first == 0 {
		origin = first
	}
	count := int64(len(block)/4) + t.NaN + t.Inf
	for len(block) > 0 {
		// Four values that are not all plain are taken one by one.
		rest, runSum, runSquares := sumPlain(block, origin, t.Min, t.Max)
		sum, squares, block = sum+runSum, squares+runSquares, rest[min(16, len(rest)):]
		for rest = rest[:len(rest)-len(block)]; len(rest) > 0; rest = rest[4:] {
			if v := float64(math.Float32frombits(binary.LittleEndian.Uint32(rest))); t.classify(v, 1) {
				t.Min, t.Max = min(t.Min, v), max(t.Max, v)
				sum, squares = sum+(v-origin), squares+(v-origin)*(v-origin)
			}
		}
	}
	count -= t.NaN + t.Inf
	t.merge(count, origin+sum/float64(count), squares-sum*sum/float64(count))
}

// sumPlain sums deviations while the values are ordinary and set no new limit. It
// takes four at a time, which keeps the additions from waiting for each other.
func sumPlain(block []byte, origin, low, high float64) (rest []byte, sum, squares float64) {
	for ; len(block) >= 16; block = block[16:] {
		p, q := binary.LittleEndian.Uint64(block), binary.LittleEndian.Uint64(block[8:])
		if isOdd(uint32(p)) || isOdd(uint32(p>>32)) || isOdd(uint32(q)) || isOdd(uint32(q>>32)) {
			break
		}
		a, b, c, d := widen(uint32(p)), widen(uint32(p>>32)), widen(uint32(q)), widen(uint32(q>>32))
		if a < low || a > high || b < low || b > high || c < low || c > high || d < low || d > high {
			break
		}
		a, b, c, d = a-origin, b-origin, c-origin, d-origin
		sum, squares = sum+((a+b)+(c+d)), squares+((a*a+b*b)+(c*c+d*d))
	}
	return block, sum, squares
}

func isOdd(bits uint32) bool { return bits<<1-leastOrdinary<<1 >= ordinarySpan<<1 }

func widen(bits uint32) float64 { return float64(math.Float32frombits(bits)) }
