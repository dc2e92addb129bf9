package model

import (
	"encoding/binary"
	"fmt"
	"math"

	"onnxtui/internal/base/minifloat"
)

// Encode converts real numbers to elements of type e, in the layout of raw_data. It rounds to the nearest float, and fails
// if a number is out of range or is not exact in an integer type.
func (e Elem) Encode(values []float64) ([]byte, error) {
	bits := e.Bits()
	if bits == 0 || e.IsComplex() {
		return nil, fmt.Errorf("values of type %s cannot be given as real numbers", e)
	}
	encode, data := e.encoder(), make([]byte, (len(values)*bits+7)/8+8)
	for i, v := range values {
		word := encode(v) << (64 - bits) >> (64 - bits)
		decoded := e.decodeFloat(word)
		overflows := math.IsNaN(v) != math.IsNaN(decoded) || math.IsInf(v, 0) != math.IsInf(decoded, 0)
		if overflows || !e.IsFloat() && decoded != v || isClamped(v, decoded) {
			return nil, fmt.Errorf("%s cannot hold %g", e, v)
		}
		at := data[i*bits/8:]
		binary.LittleEndian.PutUint64(at, binary.LittleEndian.Uint64(at)|word<<(i*bits%8))
	}
	return data[:len(data)-8], nil
}

// isClamped reports whether v was saturated, which happens in float types that have no infinity or NaN.
func isClamped(v, nearest float64) bool {
	return nearest != 0 && (v*nearest < 0 || math.Abs(v) > 1.5*math.Abs(nearest))
}

func (e Elem) encoder() func(float64) uint64 {
	switch {
	case e == Float64:
		return math.Float64bits
	case e == Float32:
		return func(v float64) uint64 { return uint64(math.Float32bits(float32(v))) }
	case e == Bool:
		return func(v float64) uint64 { return uint64(int64(v)) & 1 }
	case e == Uint64:
		return func(v float64) uint64 { return uint64(v) }
	case !e.IsFloat():
		return func(v float64) uint64 { return uint64(int64(v)) }
	}
	format := minifloat.Of(e)
	return func(v float64) uint64 { return uint64(format.Encode(v)) }
}
