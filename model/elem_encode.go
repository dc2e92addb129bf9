package model

import (
	"encoding/binary"
	"fmt"
	"math"

	"onnxtui/internal/base/minifloat"
)

// Encode returns real numbers as elements, in the layout of raw_data. It rounds to
// the nearest float, and fails on a number that the type cannot come near.
func (e Elem) Encode(values []float64) ([]byte, error) {
	bits := e.Bits()
	if bits == 0 || e.IsComplex() {
		return nil, fmt.Errorf("values of type %s cannot be given as real numbers", e)
	}
	encode, data := e.encoder(), make([]byte, (len(values)*bits+7)/8+8)
	for i, v := range values {
		word := encode(v) << (64 - bits) >> (64 - bits)
		if back := e.float(word); math.IsNaN(v) != math.IsNaN(back) || math.IsInf(v, 0) != math.IsInf(back, 0) || !e.IsFloat() && back != v || isClamped(v, back) {
			return nil, fmt.Errorf("%s cannot hold %g", e, v)
		}
		at := data[i*bits/8:]
		binary.LittleEndian.PutUint64(at, binary.LittleEndian.Uint64(at)|word<<(i*bits%8))
	}
	return data[:len(data)-8], nil
}

// isClamped catches the narrow floats that have no pattern for what lies beyond them.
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
