package model

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"onnxtui/internal/base/minifloat"
)

// Floats returns up to limit elements of a numeric or bool tensor. A complex element gives two numbers. Floats fails if
// the tensor stores too little data for these elements.
func (t Tensor) Floats(limit int) ([]float64, error) {
	words, err := t.elementBits(limit)
	return mapSlice(words, t.Elem().decodeFloat), err
}

// Ints is like [Tensor.Floats] for integer and bool tensors, and is exact.
// A uint64 keeps its bits.
func (t Tensor) Ints(limit int) ([]int64, error) {
	if !t.Elem().IsInteger() && t.Elem() != Bool {
		return nil, fmt.Errorf("a tensor of type %s does not hold integers", t.Elem())
	}
	words, err := t.elementBits(limit)
	return mapSlice(words, t.Elem().decodeInt), err
}

// Texts returns up to limit elements of a string tensor.
func (t Tensor) Texts(limit int) ([]string, error) {
	if t.Elem() != String {
		return nil, fmt.Errorf("a tensor of type %s does not hold strings", t.Elem())
	}
	records, err := t.typedRecords()
	var texts []string
	var text bytes.Buffer
	for err == nil && len(texts) < limit {
		var size int64
		if size, err = records.next(); err == nil {
			text.Reset()
			_, err = text.ReadFrom(io.LimitReader(records, size))
			texts = append(texts, text.String())
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return texts, err
}

// elementBits returns the bit patterns of the first limit elements. A complex element gives two patterns.
func (t Tensor) elementBits(limit int) ([]uint64, error) {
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

func (e Elem) decodeInt(word uint64) int64 {
	if e.info().class != signedClass {
		return int64(word)
	}
	unused := 64 - e.Bits()
	return int64(word<<unused) >> unused
}

func (e Elem) decodeFloat(word uint64) float64 {
	switch e {
	case Float32, Complex64:
		return float64(math.Float32frombits(uint32(word)))
	case Float64, Complex128:
		return math.Float64frombits(word)
	case Uint64:
		return float64(word)
	}
	if e.IsFloat() {
		return float64(minifloat.Of(e).Values()[word])
	}
	return float64(e.decodeInt(word))
}
