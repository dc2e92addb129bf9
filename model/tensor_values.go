package model

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/x448/float16"
)

// Floats returns the first limit elements of a numeric or bool tensor, or all
// if it has fewer. A complex element gives two numbers. It fails if the tensor
// holds less data than those need.
func (t Tensor) Floats(limit int) ([]float64, error) {
	words, err := t.words(limit)
	return convert(words, t.Elem().float), err
}

// Ints is like [Tensor.Floats] for integer and bool tensors, and is exact.
// A uint64 keeps its bits.
func (t Tensor) Ints(limit int) ([]int64, error) {
	if !t.Elem().IsInteger() && t.Elem() != Bool {
		return nil, fmt.Errorf("a tensor of type %s does not hold integers", t.Elem())
	}
	words, err := t.words(limit)
	return convert(words, t.Elem().integer), err
}

// Texts returns up to limit elements of a string tensor.
func (t Tensor) Texts(limit int) ([]string, error) {
	if t.Elem() != String {
		return nil, fmt.Errorf("a tensor of type %s does not hold strings", t.Elem())
	}
	records, err := t.typedRecords()
	var texts []string
	for err == nil && len(texts) < limit {
		var size int64
		if size, err = records.next(); err == nil {
			var text []byte
			text, err = io.ReadAll(io.LimitReader(records, size))
			texts = append(texts, string(text))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return texts, err
}

// words returns the bits of each of the first numbers.
func (t Tensor) words(limit int) ([]uint64, error) {
	count, bits := min(int64(max(limit, 0)), t.Len(), math.MaxInt64/256), int64(t.Elem().Bits())
	if bits == 0 {
		return nil, fmt.Errorf("a tensor of type %s does not hold numbers", t.Elem())
	}
	if t.Elem().IsComplex() {
		count, bits = 2*count, bits/2
	}
	r, err := t.Reader()
	if err != nil {
		return nil, err
	}
	size := (count*bits + 7) / 8
	data, err := io.ReadAll(io.LimitReader(r, size))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) < size {
		return nil, fmt.Errorf("it has %d bytes of data, and %s needs %d", len(data), t.Type(), t.Size())
	}
	words := make([]uint64, count)
	for i := range words {
		var word [8]byte
		start := int64(i) * bits
		copy(word[:], data[start/8:])
		words[i] = binary.LittleEndian.Uint64(word[:]) >> (start % 8) << (64 - bits) >> (64 - bits)
	}
	return words, nil
}

func (e Elem) integer(word uint64) int64 {
	if e.info().class != signedClass {
		return int64(word)
	}
	unused := 64 - e.Bits()
	return int64(word<<unused) >> unused
}

func (e Elem) float(word uint64) float64 {
	switch e {
	case Float32, Complex64:
		return float64(math.Float32frombits(uint32(word)))
	case Float64, Complex128:
		return math.Float64frombits(word)
	case Float16:
		return float64(float16.Frombits(uint16(word)).Float32())
	case BFloat16:
		return Float32.float(word << 16)
	case Float8E5M2:
		return Float16.float(word << 8)
	case Float8E4M3FN:
		return unlessNaN(word&0x7f == 0x7f, minifloat(word, 4, 3, 7))
	case Float8E4M3FNUZ:
		return unlessNaN(word == 0x80, minifloat(word, 4, 3, 8))
	case Float8E5M2FNUZ:
		return unlessNaN(word == 0x80, minifloat(word, 5, 2, 16))
	case Float8E8M0:
		return unlessNaN(word == 0xff, math.Ldexp(1, int(word)-127))
	case Float4E2M1:
		return minifloat(word, 2, 1, 1)
	case Uint64:
		return float64(word)
	default:
		return float64(e.integer(word))
	}
}

// minifloat decodes a sign, an exponent and a mantissa, with subnormals.
func minifloat(word uint64, exponentBits, mantissaBits, bias int) float64 {
	mantissa := int(word) & (1<<mantissaBits - 1)
	exponent := int(word) >> mantissaBits & (1<<exponentBits - 1)
	if exponent > 0 {
		mantissa |= 1 << mantissaBits
	}
	magnitude := math.Ldexp(float64(mantissa), max(exponent, 1)-bias-mantissaBits)
	if word>>(exponentBits+mantissaBits) != 0 {
		return -magnitude
	}
	return magnitude
}

func unlessNaN(isNaN bool, value float64) float64 {
	if isNaN {
		return math.NaN()
	}
	return value
}
